#include "runtime/meta/access/rights.hpp"

#include <algorithm>
#include <array>
#include <functional>

namespace hh {

std::string_view rule_name(Rule rule) {
  constexpr std::array names{"anyone", "user",  "administrator", "member", "worker", "manager",
                             "reader", "owner", "exporter",      "writer", "node"};
  return names.at(raw(rule));
}

Rights::Rights(DirectoryRef directory, const Bearer& bearer, std::int64_t now_ms)
    : directory_(std::move(directory)),
      token_(directory_->tokens.find(bearer.token_digest)),
      acting_(directory_->project_named(bearer.project)) {
  if (token_ == nullptr) {
    fail(Code::unauthenticated,
         "the token is missing or wrong, or has been revoked; set HH_TOKEN to one of this "
         "cluster's");
  }
  if (token_->has_expired(now_ms)) {
    if (token_->kind == TokenKind::SESSION)
      fail(Code::unauthenticated, "the session has expired; sign in again, as with `hh login`");
    fail(Code::unauthenticated,
         "the token has expired; `hh token create` makes another, as you or an administrator");
  }
  if (acting_.empty()) acting_ = bearer.project;  // A blank name must not pass for any project.
  if (token_->project.empty()) return;
  if (!acts_in(token_->project)) {
    fail(Code::forbidden,
         "the token is limited to project {}, so it cannot act in {}; pass --project, or use "
         "another token",
         in_quotes(token_->project), in_quotes(acting_));
  }
  acting_ = token_->project;
}

bool Rights::is_administrator() const {
  return token_->project.empty() && directory_->user(user()).admin;
}

std::optional<ProjectRole> Rights::role_in(std::string_view project) const {
  if (!token_->project.empty() && !same_name(token_->project, project)) return std::nullopt;
  if (token_->kind == TokenKind::BACKUP && is_administrator() &&
      directory_->projects.contains(project))
    return ProjectRole::OWNER;
  return directory_->role_of(user(), project);
}

void Rights::refuse(std::string_view project, std::string_view wanted) const {
  if (!token_->project.empty() && !same_name(token_->project, project)) {
    fail(Code::forbidden, "the token is limited to project {}, and this is in {}",
         in_quotes(token_->project), in_quotes(project));
  }
  if (is_administrator()) directory_->project(project);  // To whom its absence is no secret.
  const auto role = role_in(project);
  fail(Code::forbidden,
       "{} is {} project {}, and this needs {}; an owner or an administrator can change that with "
       "`hh project add-member`",
       in_quotes(user()), role ? "a data scientist in" : "not a member of", in_quotes(project),
       wanted);
}

void Rights::require_unlimited_token() const {
  if (token_->project.empty()) return;
  fail(Code::forbidden, "the token is limited to project {}; this needs one with no limit",
       in_quotes(token_->project));
}

void Rights::require_administrator() const {
  require_unlimited_token();
  if (!is_administrator())
    fail(Code::forbidden, "{} is not an administrator, which this needs", in_quotes(user()));
}

void Rights::require_member(std::string_view project) const {
  if (!is_administrator() && !role_in(project)) refuse(project, "a member");
}

ProjectRole Rights::require_work_in(std::string_view project) const {
  const auto role = role_in(project);
  if (!role) refuse(project, "a member");
  if (acts_in(project)) return *role;
  fail(Code::forbidden,
       "this acts in project {}, and not in {}; --project or HH_PROJECT chooses the project",
       in_quotes(acting_), in_quotes(project));
}

void Rights::require_manager(std::string_view project) const {
  if (!is_administrator() && role_in(project) != ProjectRole::OWNER)
    refuse(project, "a data owner");
}

void Rights::require_place() const {
  if (!acting_.empty() && !role_in(acting_)) refuse(acting_, "a member");
}

bool Rights::reads_all_of(std::string_view project) const {
  return acts_in(project) && role_in(project);
}

std::optional<Grant> Rights::grant_for(TableId table, std::string_view project) const {
  if (reads_all_of(project)) return Grant{directory_->project(project).name, role_in(project)};
  const Shares* shares = directory_->shares.find(table.hex());
  if (shares == nullptr) return std::nullopt;
  for (const auto& [other, since] : shares->since) {
    if (reads_all_of(other)) return Grant{other, std::nullopt, since};
  }
  if (!shares->is_public() || (!acting_.empty() && !role_in(acting_))) return std::nullopt;
  const ByName<ProjectRole>& roles = directory_->user(user()).roles;
  return Grant{acting_.empty() && !roles.empty() ? roles.begin()->first : acting_, std::nullopt,
               shares->since.at(Shares::anyone)};
}

Grant Rights::require_reader(TableId table, const TableName& name) const {
  if (auto grant = grant_for(table, name.project)) return std::move(*grant);
  require_place();
  if (acts_in(name.project)) refuse(name.project, "a member, or the table to be shared");
  fail(Code::forbidden, "this acts in project {}, and no table {} is shared with it; {}",
       in_quotes(acting_), in_quotes(name.full()),
       token_->project.empty()
           ? "`hh share` shares one, and --project or HH_PROJECT chooses the project"
           : "the token is limited to that project");
}

bool Rights::reads_topic(const Project& project, const Topic& topic) const {
  return reads_all_of(project.name) ||
         std::ranges::any_of(topic.shared_with, std::bind_front(&Rights::reads_all_of, this));
}

const Topic& Rights::require_topic_reader(std::string_view project, std::string_view topic) const {
  if (reads_all_of(project)) return directory_->project(project).topic(topic);
  if (const Project* own = directory_->projects.find(project)) {
    const auto found = own->topics.find(topic);
    if (found != own->topics.end() && reads_topic(*own, found->second)) return found->second;
  }
  require_place();
  fail(Code::forbidden,
       "no topic {} is in, or shared with, a project that you can act in here; `hh topic share` "
       "shares one, and --project or HH_PROJECT chooses the project",
       in_quotes(fmt::format("{}.{}", project, topic)));
}

void Rights::require_owner(std::string_view project) const {
  if (role_in(project) != ProjectRole::OWNER) refuse(project, "a data owner");
  if (acts_in(project)) return;
  fail(Code::forbidden,
       "this acts in project {}, so it cannot change {}; --project or HH_PROJECT chooses the "
       "project",
       in_quotes(acting_), in_quotes(project));
}

void Rights::require_writer(std::string_view opener, std::string_view project) const {
  if (opener != user())
    fail(Code::forbidden, "the transaction is not one that {} has opened", in_quotes(user()));
  require_owner(project);
}

std::vector<std::string> Rights::require_owned_projects() const {
  if (!acting_.empty()) require_owner(acting_);
  std::vector<std::string> owned;
  for (const auto& [name, role] : directory_->user(user()).roles) {
    if (acts_in(name) && role == ProjectRole::OWNER) owned.push_back(name);
  }
  if (owned.empty())
    fail(Code::forbidden, "{} is a data owner in no project, which this needs", in_quotes(user()));
  return owned;
}

}  // namespace hh
