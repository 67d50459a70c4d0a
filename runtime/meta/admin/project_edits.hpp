// Changes to projects, their members and shares; docs/guides/projects.md explains each.
#pragma once

#include "runtime/meta/admin/draft.hpp"

namespace hh {

void create_project(Draft& draft, const std::string& name, const std::optional<std::string>& owner);
void remove_project(Draft& draft, const std::string& name);  // It needs the tables.

struct MemberChange {
  std::string project;
  std::string user;
  std::optional<ProjectRole> role;  // None removes the member.
  bool only_new = false;
};
void set_member(Draft& draft, const MemberChange& request);

struct QuotaChange {
  // Each is left as it is unless it is set. Set to nothing, it is lifted.
  std::optional<std::optional<std::uint64_t>> bytes;
  std::optional<std::optional<std::uint64_t>> cpu_s;
};
void set_quota(Draft& draft, const std::string& project, const QuotaChange& request);

// With no project, it is shared with anyone. It needs the tables.
void set_share(Draft& draft, const TableName& table, const std::optional<std::string>& project,
               bool shared);

// An owner's change to a project's topics or ingests. It gives the audit entry's detail.
using StreamChange = std::function<std::string(Project&, const Rights&)>;
DirectoryEdit streams_edit(std::string project, const char* action, StreamChange change);

void set_peer(Draft& draft, PeerCluster peer);
void remove_peer(Draft& draft, const std::string& name);

// Takes one project, or `anyone`, from a table's shares. It checks no one's rights.
void erase_share(Directory& directory, TableId table, const std::string& project);

}  // namespace hh
