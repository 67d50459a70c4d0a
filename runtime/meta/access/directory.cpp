#include "runtime/meta/access/directory.hpp"

#include "runtime/base/error.hpp"
#include "runtime/model/table/table_name.hpp"

namespace hh {

std::string_view role_name(ProjectRole role) {
  return role == ProjectRole::OWNER ? "owner" : "scientist";
}

std::string_view method_name(SignInMethod method) {
  constexpr std::array names{"none", "password", "ldap", "oidc"};
  return names.at(raw(method));
}

std::string StoredPage::name() const {
  return fmt::format("{}-{}-{:08x}", revision, number, stamp);
}

const Topic& Project::topic(std::string_view given) const {
  if (const auto found = topics.find(given); found != topics.end()) return found->second;
  fail(Code::not_found, "project {} has no topic {}; `hh topic ls` lists the topics",
       in_quotes(name), in_quotes(given));
}

const Ingest& Project::ingest(std::string_view given) const {
  if (const auto found = ingests.find(clean_name(given)); found != ingests.end())
    return found->second;
  fail(Code::not_found, "project {} has no ingest {}; `hh ingest ls` lists the ingests",
       in_quotes(name), in_quotes(given));
}

std::string Directory::user_named(std::string_view given) const {
  return users.contains(given) ? std::string(given) : clean_name(given);
}

std::string Directory::project_named(std::string_view given) const {
  return projects.contains(given) ? std::string(given) : clean_name(given);
}

const User& Directory::user(std::string_view name) const {
  if (const User* found = users.find(user_named(name))) return *found;
  fail(Code::not_found, "there is no user {}; an administrator adds one with `hh user add`",
       in_quotes(name));
}

const Project& Directory::project(std::string_view name) const {
  if (const Project* found = projects.find(project_named(name))) return *found;
  fail(Code::not_found,
       "there is no project {}; an administrator makes one with `hh project create`",
       in_quotes(name));
}

const ProjectJob& Directory::job(std::string_view project, std::string_view name) const {
  const ProjectJob* found = jobs.find(job_key(project, clean_name(name)));
  if (found != nullptr && found->kind != JobKind::NOTEBOOK) return *found;
  fail(Code::not_found, "project {} has no job {}; `hh job ls` lists the jobs", in_quotes(project),
       in_quotes(name));
}

std::optional<ProjectRole> Directory::role_of(std::string_view user,
                                              std::string_view project) const {
  const User* found = users.find(user);
  if (found == nullptr) return std::nullopt;
  const auto role = found->roles.find(project);
  if (role == found->roles.end()) return std::nullopt;
  return role->second;
}

ByName<ProjectRole> Directory::members_of(std::string_view project) const {
  ByName<ProjectRole> members;
  for (const User& each : users.values()) {
    if (const auto role = each.roles.find(project); role != each.roles.end())
      members[each.name] = role->second;
  }
  return members;
}

bool Directory::is_public(TableId table) const {
  const Shares* found = shares.find(table.hex());
  return found != nullptr && found->is_public();
}

}  // namespace hh
