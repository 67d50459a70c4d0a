// What one caller may do. Every rule of docs/guides/projects.md is here.
#pragma once

#include "runtime/meta/access/directory.hpp"
#include "runtime/model/table/table_name.hpp"
#include "runtime/net/wire/peers.hpp"

namespace hh {

// What a route or a message asks of its caller.
enum class Rule : std::uint8_t {
  anyone,
  user,
  administrator,
  member,   // Of the project, or an administrator.
  worker,   // A member, who acts in the project.
  manager,  // An owner of the project, or an administrator.
  reader,   // A member of the table's project, or of one that it is shared with.
  owner,
  exporter,  // An owner, of a table that is opened as for a reader.
  writer,    // The user who opened the transaction, while still an owner.
  node,
};
std::string_view rule_name(Rule rule);

// Why a table may be read.
struct Grant {
  std::string project;              // That the caller acts in.
  std::optional<ProjectRole> role;  // In the table's own project; none if it is shared.
  Version since{};                  // Of the share.

  std::string_view access() const { return role ? role_name(*role) : "shared"; }
};

// As of one directory and one moment. Each require_*() throws `forbidden`, with a message that
// does not tell whether a table exists.
class Rights {
 public:
  // Throws `unauthenticated`; or `forbidden` if the token is limited to another project.
  Rights(DirectoryRef directory, const Bearer& bearer, std::int64_t now_ms);

  const Directory& directory() const { return *directory_; }
  const Token& token() const { return *token_; }
  const std::string& user() const { return token_->user; }
  bool is_administrator() const;

  // These ignore the project that is acted in, but not the token's limit.
  std::optional<ProjectRole> role_in(std::string_view project) const;
  void require_administrator() const;
  void require_member(std::string_view project) const;
  void require_manager(std::string_view project) const;
  void require_unlimited_token() const;

  void require_place() const;  // In the project that is acted in, if there is one.
  ProjectRole require_work_in(std::string_view project) const;  // On its files and jobs.
  bool reads_all_of(std::string_view project) const;
  std::optional<Grant> grant_for(TableId table, std::string_view project) const;
  Grant require_reader(TableId table, const TableName& name) const;
  bool reads_topic(const Project& project, const Topic& topic) const;
  const Topic& require_topic_reader(std::string_view project, std::string_view topic) const;

  void require_owner(std::string_view project) const;
  void require_writer(std::string_view opener, std::string_view project) const;
  std::vector<std::string> require_owned_projects() const;  // Those acted in; at least one.

 private:
  bool acts_in(std::string_view project) const {
    return acting_.empty() || same_name(acting_, project);
  }
  [[noreturn]] void refuse(std::string_view project, std::string_view wanted) const;

  DirectoryRef directory_;
  const Token* token_ = nullptr;
  std::string acting_;
};

}  // namespace hh
