// The directory: users, tokens, projects, shares and jobs, as values. Every node has all of it in
// memory. schema/access.capnp explains the fields.
#pragma once

#include <optional>
#include <set>

#include "runtime/base/message.hpp"
#include "runtime/meta/access/jobs.hpp"
#include "runtime/meta/access/paged_map.hpp"
#include "runtime/meta/access/streams.hpp"

namespace hh {

using ProjectRole = schema::Directory::Role;
using SignInMethod = schema::Directory::SignIn::Method;
using TokenKind = schema::Directory::Token::Kind;

std::string_view role_name(ProjectRole role);
std::string_view method_name(SignInMethod method);

struct SignIn {
  SignInMethod method = SignInMethod::NONE;
  std::string password_hash;
  std::string identity;
  std::string totp_secret;
  std::int64_t changed_ms = 0;

  bool operator==(const SignIn&) const = default;
};

struct User {
  std::string name;
  bool admin = false;
  ByName<ProjectRole> roles;  // By project.
  SignIn sign_in;
  ClusterId origin;
  std::vector<std::string> ended_tokens;
  std::uint64_t id = 0;

  bool operator==(const User&) const = default;
};

struct Token {
  std::string digest;
  std::string id;
  std::string user;
  std::string project;
  std::string label;
  std::int64_t created_ms = 0;
  std::int64_t expires_ms = 0;
  std::string made_by;
  TokenKind kind = TokenKind::STANDING;
  ClusterId origin;

  bool has_expired(std::int64_t now_ms) const { return expires_ms != 0 && expires_ms <= now_ms; }
  bool operator==(const Token&) const = default;
};

struct Project {
  std::string name;
  std::optional<std::uint64_t> quota_bytes;
  std::optional<std::uint64_t> cpu_quota_s;
  std::int64_t created_ms = 0;
  ByName<Topic> topics;
  ByName<Ingest> ingests;
  ClusterId origin;

  // These throw `not_found`.
  const Topic& topic(std::string_view given) const;
  const Ingest& ingest(std::string_view given) const;

  bool operator==(const Project&) const = default;
};

// Who may read a table, besides the members of its own project.
struct Shares {
  static constexpr const char* anyone = "";

  TableId table;
  ByName<Version> since;  // By project, or for `anyone`: the version that the share began at.

  bool is_public() const { return since.contains(anyone); }
  bool operator==(const Shares&) const = default;
};

struct PeerCluster {
  std::string name;
  std::string url;
  std::string ca;

  bool operator==(const PeerCluster&) const = default;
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

void encode(const AuditEntry& entry, schema::AuditEntry::Builder out);
AuditEntry decode(schema::AuditEntry::Reader in);

// The stored form of one page of one of the directory's maps.
struct StoredPage {
  std::uint16_t number = 0;
  std::uint32_t stamp = 0;
  std::uint64_t revision = 0;

  std::string name() const;  // It starts with the revision.
  bool operator==(const StoredPage&) const = default;
};
using StoredPages = std::map<std::uint16_t, StoredPage>;  // By number.

// Wherever it names a user or a project, it spells the name as that was first given.
struct Directory {
  std::uint64_t revision = 0;
  PagedMap<User> users;
  PagedMap<Token> tokens;  // By digest.
  PagedMap<Project> projects;
  PagedMap<Shares> shares;    // By the table's id, in hexadecimal.
  PagedMap<ProjectJob> jobs;  // By job_key().
  ByName<PeerCluster> peers;
  std::set<std::string> seeds;
  std::vector<std::uint64_t> removed_users;
  std::vector<AuditEntry> recent;
  StoredPages pages;  // Those that are not empty. There are none in format 1.

  // The name that a given one stands for: itself if that is stored, and otherwise its clean form.
  std::string user_named(std::string_view given) const;
  std::string project_named(std::string_view given) const;

  // These take a given name, and throw `not_found`.
  const User& user(std::string_view name) const;
  const Project& project(std::string_view name) const;
  const ProjectJob& job(std::string_view project, std::string_view name) const;

  std::optional<ProjectRole> role_of(std::string_view user, std::string_view project) const;
  ByName<ProjectRole> members_of(std::string_view project) const;  // This looks at every user.
  bool is_public(TableId table) const;
};

using DirectoryRef = std::shared_ptr<const Directory>;

// A map's entries in the order of their names.
template <class Value>
std::vector<const Value*> sorted_by_name(const PagedMap<Value>& map) {
  std::vector<const Value*> sorted;
  for (const Value& value : map.values()) sorted.push_back(&value);
  std::ranges::sort(sorted, NameOrder(), &Value::name);
  return sorted;
}

}  // namespace hh
