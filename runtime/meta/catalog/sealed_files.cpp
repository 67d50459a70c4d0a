#include "runtime/meta/catalog/sealed_files.hpp"

#include "runtime/meta/catalog/envelope.hpp"

namespace hh {
namespace {

void refuse_if_newer(Disk& disk, const std::string& path) {
  constexpr std::uint64_t any_type = 0;  // The format is checked before the type.
  try {
    const auto file = disk.open(path);
    if (claims_newer_format(file->read({0, envelope_header_bytes}))) {
      unseal(any_type, file->read({0, file->size()}));
    }
  } catch (const Error& error) {
    // Any other fault is for the file's reader to deal with.
    if (error.code() == Code::unsupported) throw error.within(path);
  }
}

}  // namespace

void refuse_newer_files(Disk& disk, const DataFolder& folder) {
  for (const auto& path : {folder.identity(), folder.ring(), folder.directory()}) {
    refuse_if_newer(disk, path);
  }
  std::vector<std::string> parents{folder.audited_changes(), folder.audited_refusals()};
  for (const auto table : list_ids<TableId>(disk, folder.tables())) {
    parents.insert(parents.end(),
                   {folder.commits(table), folder.manifests(table), folder.checkpoints(table)});
  }
  for (const std::string& parent : parents) {
    for (const std::string& name : disk.list(parent)) {
      refuse_if_newer(disk, fmt::format("{}/{}", parent, name));
    }
  }
}

}  // namespace hh
