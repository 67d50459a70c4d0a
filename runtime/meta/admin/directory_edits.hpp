// What users can ask of the directory; docs/guides/projects.md explains each.
#pragma once

#include <functional>
#include <variant>

#include "runtime/meta/access/rights.hpp"
#include "runtime/meta/catalog/records.hpp"

namespace hh {

struct AddToken {
  std::string digest;
  std::string user;  // The caller, if it is empty.
  std::string project;
  std::string label;
  std::optional<std::uint64_t> lifetime_s;
};
struct RevokeToken {
  std::string id;
};
struct RotateToken {
  std::string digest;  // Of the new secret for the caller's token.
};
struct AddUser {
  User user;
  AddToken token;
};
struct SetAdministrator {
  User user;
};
struct RemoveUser {
  std::string name;
};
struct CreateProject {
  std::string name;
  std::optional<std::string> owner;
};
struct RemoveProject {
  std::string name;
};
struct SetMember {
  std::string project;
  std::string user;
  std::optional<ProjectRole> role;  // None removes the member.
  bool only_new = false;
};
struct SetQuota {
  std::string project;
  std::optional<std::uint64_t> bytes;
};
struct SetShare {
  TableName table;
  std::string project;
  bool shared = true;
};
// An owner's change to what a project has, such as its topics.
struct EditProject {
  std::string project;
  const char* action;  // For the audit log.
  // Gives the audit entry's detail. It may be called again, after another change has come first.
  std::function<std::string(Project&, const Rights&)> apply;
};
// From a node's admin-token-file, so there is no caller.
struct SeedToken {
  std::string digest;
};

using DirectoryEdit = std::variant<AddToken, RevokeToken, RotateToken, AddUser, SetAdministrator,
                                   RemoveUser, CreateProject, RemoveProject, SetMember, SetQuota,
                                   SetShare, EditProject, SeedToken>;

struct EditSetting {
  DirectoryRef directory;
  Bearer caller;
  std::string node;
  std::int64_t now_ms = 0;
  std::string new_token_id;
  std::vector<Commit> tables;  // If the edit needs them: all, read after the directory.
};

bool needs_tables(const DirectoryEdit& edit);

// The next revision, with its audit entry; or nothing if the directory is like that already.
// Throws if the caller may not do it.
std::optional<Directory> edited(const DirectoryEdit& edit, const EditSetting& setting);

}  // namespace hh
