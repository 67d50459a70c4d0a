// Checking, fetching and removing one copy of a part on this node.
#pragma once

#include "runtime/engine/read/row_scan.hpp"

namespace hh {

// The parts that this version is the history's first to have.
std::vector<StoredPart> parts_added(const History& history, Version version);
std::optional<StoredPart> find_stored(const History& history, PartId part);

// Belongs to the repairer actor. Arguments must outlive the calls.
class CopyFiles {
 public:
  // `reader` rebuilds the runs that have no copy left.
  CopyFiles(const Node& node, Inbox<ReadRanges>& reader, std::uint64_t bytes_per_second)
      : node_(node),
        reader_(reader),
        bytes_per_second_(bytes_per_second),
        access_(node, 8 * mib, false) {}

  bool exists(const StoredPart& copy) const;  // With the right size. Blocks.
  // Reads every byte. Gives what is wrong, if anything: `not_found` if there is no file.
  Future<std::optional<Error>> verify(const StoredPart& copy) const;
  Future<> sync(const StoredPart& copy) const;
  Future<> remove(const StoredPart& copy) const;

  // Makes a durable copy, each range of it from any node that has that range right. A file that is
  // here already stays until the new one is whole.
  Future<> fetch(const StoredPart& copy);

 private:
  std::string path_of(const StoredPart& copy) const;
  Future<> fetch_into(const std::string& path, const StoredPart& copy);
  Future<> copy_into(File& file, const StoredPart& copy);
  Future<> rebuild_into(File& file, const StoredPart& copy);
  Future<> pace(std::uint64_t bytes);

  const Node& node_;
  Inbox<ReadRanges>& reader_;
  const std::uint64_t bytes_per_second_;
  PartAccess access_;
  Instant busy_until_;
};

}  // namespace hh
