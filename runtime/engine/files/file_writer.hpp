// Changes a project's files, each in one commit; file_reader.hpp describes their rows.
#pragma once

#include "runtime/engine/coordinator/own_rows.hpp"
#include "runtime/engine/files/file_reader.hpp"

namespace hh {

// Who changes a file, and on what condition.
struct FileTerms {
  std::string user;
  // It throws to refuse changing these files. It is asked again as the commit is made.
  std::function<void(const std::vector<FileEntry>&)> allow;
};

// Throws `forbidden` if all of the project's tables are replicas.
Future<> check_not_standby(const Node& node, std::string project);

// Whoever awaits a call must keep the writer alive. Paths must be in the form that is stored.
class FileWriter {
 public:
  FileWriter(const Node& node, Inbox<ReadBlock>& blocks, Inbox<WriteRows>& coordinator,
             std::string project)
      : node_(node), blocks_(blocks), coordinator_(coordinator), project_(std::move(project)) {}

  Future<FileEntry> put(std::string path, Bytes content, FileTerms terms) const;
  // All that is at or below `path`. Gives how many files.
  Future<std::size_t> remove(std::string path, FileTerms terms) const;

  // For a run's log, which a full quota does not refuse. Repeating it with the same tag adds
  // nothing. With `starts`, it replaces a file that is there.
  Future<> append(FileEntry by, Bytes content, bool starts) const;

 private:
  using Look = std::function<Future<std::vector<FileEntry>>(const FileReader&)>;
  using Fill =
      std::function<Future<>(const FileReader&, const std::vector<FileEntry>&, WriteRows&)>;

  // Commits what `fill` makes of the files that `look` finds, unless those change meanwhile.
  Future<> commit(const FileTerms& terms, Look look, Fill fill) const;
  Future<Transaction::Target> target_in(const FileReader& files) const;
  Future<> check_unchanged(Look look, std::vector<FileEntry> seen, FileTerms terms) const;

  const Node& node_;
  Inbox<ReadBlock>& blocks_;
  Inbox<WriteRows>& coordinator_;
  std::string project_;
};

}  // namespace hh
