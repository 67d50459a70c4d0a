// Where a node keeps things. Every name is an id or a number, never a user's text.
#pragma once

#include <string>
#include <vector>

#include "runtime/base/env.hpp"
#include "runtime/base/ids.hpp"

namespace hh {

struct DataFolder {
  std::string root;  // Absolute.

  std::string identity() const { return root + "/identity"; }
  std::string ring() const { return root + "/ring"; }
  std::string directory() const { return root + "/directory"; }
  std::string directory_pages() const { return root + "/directory-pages"; }
  std::string audited_changes() const { return root + "/audit/changes"; }
  std::string audited_refusals() const { return root + "/audit/refusals"; }
  std::string removed() const { return root + "/removed"; }  // The node has left its cluster.
  std::string scratch() const { return root + "/scratch"; }  // Emptied at each start.
  // SQL workers' copies of tables: a folder for each project, and in that one for each table.
  std::string sql_copies() const { return scratch() + "/sql-copies"; }
  std::string tables() const { return root + "/tables"; }
  std::string table(TableId table) const { return tables() + "/" + table.hex(); }
  std::string commits(TableId id) const { return table(id) + "/commits"; }
  std::string checkpoints(TableId id) const { return table(id) + "/checkpoints"; }
  std::string manifests(TableId id) const { return table(id) + "/manifests"; }
  std::string parts(TableId id) const { return table(id) + "/parts"; }
  std::string parts(TableId id, TransactionId in) const { return parts(id) + "/" + in.hex(); }
  std::string part(TableId id, TransactionId in, PartId part) const {
    return parts(id, in) + "/" + part.hex() + ".parquet";
  }
  std::string manifest(TableId id, TransactionId of) const {
    return manifests(id) + "/" + of.hex();
  }
  std::string commit(TableId id, Version version) const {
    return fmt::format("{}/{:020}", commits(id), raw(version));
  }
  std::string checkpoint(TableId id, Version version) const {
    return fmt::format("{}/{:020}", checkpoints(id), raw(version));
  }
};

// These block.

// The ids that name a folder's entries. Anything else there is not ours, and is passed over.
template <class IdType>
std::vector<IdType> list_ids(Disk& disk, const std::string& folder, std::string_view suffix = "") {
  constexpr std::size_t digits = 32;
  std::vector<IdType> ids;
  for (const std::string& name : disk.list(folder)) {
    const std::string_view hex = std::string_view(name).substr(0, digits);
    if (name.size() == digits + suffix.size() && name.ends_with(suffix) &&
        hex.find_first_not_of("0123456789abcdef") == hex.npos) {
      ids.push_back(IdType::parse(hex));
    }
  }
  return ids;
}

// Syncs `path`'s entries, and those of each folder above it up to the data folder.
void sync_folders(Disk& disk, const DataFolder& folder, std::string path);

// After a crash the file is whole or as it was. Its folder has yet to be synced.
void write_whole(const Env& env, const DataFolder& folder, const std::string& path,
                 const Bytes& bytes);

// They may have rows that a vacuum is to erase.
void remove_sql_copies(Disk& disk, const DataFolder& folder, TableId table);

// A temporary file. It has no name, so a crash leaves nothing.
std::shared_ptr<File> unnamed_file(const Env& env, const DataFolder& folder);

std::optional<Bytes> read_whole(Disk& disk, const std::string& path);  // nullopt if it is missing.

}  // namespace hh
