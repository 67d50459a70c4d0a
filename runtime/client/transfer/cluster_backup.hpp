// Backups of a whole cluster; docs/guides/backup.md describes the files.
//
// Each backup is a folder with an export of every table, and an image of the users and projects.
// Parts that the last one has are hard links, so each backup is whole and any can be deleted.
#pragma once

#include <filesystem>
#include <functional>

#include "hippos/options.hpp"

namespace hh {

struct BackupSummary {
  std::filesystem::path folder;
  std::uint64_t tables = 0;  // Without those that hold projects' files.
  std::uint64_t bytes = 0;
  std::uint64_t copied_bytes = 0;
};

using TellProgress = std::function<void(const std::string&)>;

// Both need an administrator's token, and go on from where an interrupted call got to.
BackupSummary back_up_cluster(const ClusterAddress& address, const std::filesystem::path& backups,
                              const TellProgress& tell);
BackupSummary restore_cluster(const ClusterAddress& address, const std::filesystem::path& backup,
                              const TellProgress& tell);

}  // namespace hh
