// Users, tokens, projects and shares as values; schema/access.capnp explains the fields.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/base/message.hpp"
#include "runtime/base/text.hpp"
#include "runtime/meta/access/streams.hpp"

namespace hh {

struct NameOrder {
  using is_transparent = void;
  bool operator()(std::string_view a, std::string_view b) const {
    return fold_case(a) < fold_case(b);
  }
};
template <class Value>
using ByName = std::map<std::string, Value, NameOrder>;

inline bool same_name(std::string_view a, std::string_view b) {
  return fold_case(a) == fold_case(b);
}

using ProjectRole = schema::Directory::Role;
std::string_view role_name(ProjectRole role);

struct User {
  std::string name;
  bool admin = false;
};

struct Token {
  std::string id;
  std::string user;
  std::string project;
  std::string label;
  std::int64_t created_ms = 0;
  std::int64_t expires_ms = 0;
  std::string made_by;

  bool has_expired(std::int64_t now_ms) const { return expires_ms != 0 && expires_ms <= now_ms; }
};

struct Project {
  std::string name;
  ByName<ProjectRole> members;
  std::optional<std::uint64_t> quota_bytes;
  std::int64_t created_ms = 0;
  ByName<Topic> topics;
  ByName<Ingest> ingests;

  // These throw `not_found`.
  const Topic& topic(std::string_view given) const;
  const Ingest& ingest(std::string_view given) const;

  bool operator==(const Project&) const = default;
};

struct Share {
  TableId table;
  std::string project;

  auto operator<=>(const Share&) const = default;
};

struct AuditEntry {
  std::int64_t time_ms = 0;
  std::string node;
  std::string user;
  std::string token;
  std::string project;
  std::string action;
  std::string detail;
  std::uint64_t revision = 0;
};

// Wherever it names a user or a project, it spells the name as that was first given.
struct Directory {
  std::uint64_t revision = 0;
  ByName<User> users;
  std::map<std::string, Token> tokens;  // By digest.
  ByName<Project> projects;
  std::map<Share, Version> shares;  // With the version that each began at.
  std::set<std::string> seeds;
  std::vector<AuditEntry> recent;

  // The name that a given one stands for: itself if that is stored, and otherwise its clean form.
  std::string user_named(std::string_view given) const;
  std::string project_named(std::string_view given) const;

  // These take a given name, and throw `not_found`.
  const User& user(std::string_view name) const;
  const Project& project(std::string_view name) const;

  bool has_streams() const;  // A topic or an ingest.
};

using DirectoryRef = std::shared_ptr<const Directory>;

void encode(const AuditEntry& entry, schema::AuditEntry::Builder out);
void encode(const Directory& directory, schema::Directory::Builder out);
AuditEntry decode(schema::AuditEntry::Reader in);
Directory decode(schema::Directory::Reader in);

}  // namespace hh
