// A project's files are the rows of one of its tables, so they are copied, checksummed, repaired,
// counted and replicated as any rows are.
//
// The primary key is (path, until). The row whose `until` is 0 describes the file. Each other one
// has a piece of it, which ends at byte `until`. So a log grows by adding a row.
#pragma once

#include "runtime/engine/read/row_scan.hpp"

namespace hh {

struct FileEntry {
  std::string path;
  std::uint64_t bytes = 0;
  std::int64_t modified_ms = 0;
  std::string user;
  std::string tag;  // Random, and new with each write.

  bool operator==(const FileEntry&) const = default;
};

struct FileRowKey {
  std::string path;
  std::int64_t until = 0;
};

constexpr std::size_t file_piece_bytes = 256 * kib;
Schema files_schema();

// The files as they were when it was opened. Paths must be in the form that is stored.
class FileReader {
 public:
  static Future<FileReader> open(const Node& node, Inbox<ReadBlock>& blocks, std::string project);

  const Snapshot* table() const { return table_.snapshot.get(); }  // Null before the first file.

  // These are in the order of their paths.
  Future<std::vector<FileEntry>> list(
      const std::string& path) const;  // At or below it; all if empty.
  Future<std::vector<FileEntry>> list_with_folders_above(const std::string& path) const;
  Future<std::optional<FileEntry>> find(std::string path) const;
  Future<FileEntry> require(std::string path) const;  // Throws `not_found`.

  Future<Bytes> read(FileEntry file, ByteRange range) const;        // It must lie within the file.
  Future<std::vector<FileRowKey>> rows_of(std::string path) const;  // At or below it.

 private:
  FileReader(const Node& node, Inbox<ReadBlock>& blocks, std::string project)
      : node_(&node), blocks_(&blocks), project_(std::move(project)) {}

  Future<> scan(std::string where, std::vector<std::string> columns,
                std::function<void(const arrow::RecordBatch&)> use) const;
  Future<std::vector<FileEntry>> entries_where(std::string where) const;

  const Node* node_;
  Inbox<ReadBlock>* blocks_;
  std::string project_;
  TableVersion table_;
};

}  // namespace hh
