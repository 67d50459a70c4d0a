// Telling a node's damaged files, which it replaces, from a newer release's, which it must not
// touch. All calls block.
#pragma once

#include "runtime/base/error.hpp"
#include "runtime/meta/catalog/data_folder.hpp"

namespace hh {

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

}  // namespace hh
