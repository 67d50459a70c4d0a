#pragma once

#include <optional>

#include "runtime/base/error.hpp"
#include "runtime/meta/catalog/data_folder.hpp"
#include "runtime/meta/catalog/history.hpp"

namespace hh {

// Telling a node's damaged files, which it replaces, from a newer release's, which it must not
// touch. All calls block.
// Throws `unsupported` if any envelope in the folder has a newer format. Only the node itself
// writes there, so none can come while it runs.
void refuse_newer_files(Disk& disk, const DataFolder& folder);

// What `unseal` makes of the file, unless that is missing or damaged.
template <class Value>
std::optional<Value> read_unless_damaged(Disk& disk, const std::string& path,
                                         Value (*unseal)(const Bytes&)) {
  try {
    if (const auto envelope = read_whole(disk, path)) return unseal(*envelope);
  } catch (const Error& error) {
    if (error.code() != Code::corrupt) throw error.within(path);
  }
  return std::nullopt;
}

// Manifests, commit records and checkpoints on this node's disk. A damaged one counts as missing,
// so that it is fetched again. All calls block, and are thread-safe.
class MetadataStore {
 public:
  MetadataStore(const Env& env, DataFolder folder) : env_(env), folder_(std::move(folder)) {}

  // Verifies, writes and syncs. Gives the commits among them.
  std::vector<Commit> save(TableId table, const Metadata& metadata) const;

  // Versions from `first` on, up to the first that is incomplete here.
  std::vector<Entry> entries(TableId table, Version first, Version last) const;

  // For a peer: whatever is here of those versions, up to a few megabytes.
  Metadata envelopes(TableId table, Version first, Version last,
                     TransactionId first_transaction) const;

  // Verifies, writes and syncs it, and its commit's record.
  void save_checkpoint(TableId table, const Bytes& envelope) const;
  // The newest sound one, if it is of a version after `after`.
  std::optional<Checkpoint> checkpoint(TableId table, Version after = {}) const;
  Version newest_checkpoint(TableId table) const;  // Sound or not; 0 if there is none.
  // The records and checkpoints that the checkpoint of `version` stands in for.
  void remove_records_before(TableId table, Version version) const;

  std::optional<Commit> commit(TableId table, Version version) const;
  std::vector<Version> versions(TableId table) const;  // Those with a record, newest first.
  std::vector<Commit> newest_commits() const;          // One a table.

 private:
  std::vector<Version> numbers_in(const std::string& folder) const;  // Highest first.
  std::optional<Bytes> read_sound(std::uint64_t type_id, const std::string& path) const;
  std::optional<Bytes> read_manifest(TableId table, TransactionId transaction) const;
  void save_one(const std::string& path, const Bytes& envelope, std::uint64_t type_id) const;

  const Env& env_;
  DataFolder folder_;
};

}  // namespace hh
