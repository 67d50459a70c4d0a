// Carries users, tokens, roles, shares and jobs to another cluster, for replication and backups.
// docs/guides/backup.md gives the rules.
//
// Two clusters may each have a user or a project of one name that are not the same. So users have
// ids, and users, projects and tokens remember the cluster that made them.
#pragma once

#include "runtime/meta/admin/draft.hpp"

namespace hh {

struct AccessImage {
  ClusterId cluster;
  Directory directory;
  std::set<std::string, NameOrder> projects;
};

std::uint64_t person_id(const User& user, ClusterId own_cluster);

// It has every user, token and project, so that the other cluster can tell which have ended. With
// no `projects` it is for all of them. `tables` are all of the cluster's.
AccessImage take_access_image(const Directory& directory, ClusterId cluster,
                              const std::vector<Commit>& tables,
                              const std::optional<std::vector<std::string>>& projects);

Bytes seal(const AccessImage& image);
AccessImage unseal_access_image(const Bytes& envelope);  // Throws `invalid` if it is not sound.

enum class AccessMode : std::uint8_t {
  replica,
  restore_people,  // Before the tables. Quotas would be in their way, and jobs would miss them.
  restore_all,
};

// An administrator's. It gives notes on what it has left out.
std::vector<std::string> apply_access_image(Draft& draft, const AccessImage& image, AccessMode mode,
                                            const std::vector<Commit>& tables);

}  // namespace hh
