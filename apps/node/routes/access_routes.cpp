// Users, tokens, projects and shares. The registrar checks the caller again as it makes a change.
#include <ranges>

#include "apps/node/routes/routes.hpp"
#include "runtime/engine/change/versions.hpp"
#include "runtime/meta/access/tokens.hpp"
#include "runtime/meta/catalog/permissions.hpp"

namespace hh {
namespace {

Json describe_user(const Directory& directory, std::string_view name) {
  const User& user = directory.user(name);
  Json projects = Json::array();
  for (const Project& project : directory.projects | std::views::values) {
    const auto member = project.members.find(user.name);
    if (member != project.members.end())
      projects.push_back({{"name", project.name}, {"role", role_name(member->second)}});
  }
  return {{"name", user.name}, {"admin", user.admin}, {"projects", std::move(projects)}};
}

Json describe_token(const Token& token) {
  return {{"id", token.id},
          {"user", token.user},
          {"project", text_or_null(token.project)},
          {"label", token.label},
          {"created", format_time(token.created_ms)},
          {"expires", token.expires_ms == 0 ? Json() : Json(format_time(token.expires_ms))},
          {"made_by", text_or_null(token.made_by)}};
}

// For a change that may end tokens, also those that were made with the ones that it names.
std::pair<DirectoryRef, Json> change_ending_tokens(const Exchange& x, DirectoryEdit edit) {
  const DirectoryRef before = x.api.node().access->directory();
  const DirectoryRef after = change_directory(x, std::move(edit));
  const Rights caller(before, x.state.bearer, 0);
  Json ended = Json::array();
  for (const auto& [digest, token] : before->tokens) {
    // Another's change may have come between.
    const bool may_see = caller.is_administrator() || token.user == caller.user();
    if (may_see && !after->tokens.contains(digest)) ended.push_back(describe_token(token));
  }
  return {after, {{"ended_tokens", std::move(ended)}}};
}

// `edit` makes the change that adds a token.
Json issue_token(Exchange& x, const std::function<DirectoryEdit(AddToken)>& edit) {
  const std::string secret = new_token();
  const AddToken request{.digest = token_digest(secret),
                         .lifetime_s = x.fields().count("expires_in_s")};
  Json token = describe_token(change_directory(x, edit(request))->tokens.at(request.digest));
  token["secret"] = secret;
  return token;
}

Json list_entry(const Project& project, std::optional<ProjectRole> role,
                const std::vector<Commit>& tables) {
  return {{"name", project.name},
          {"role", role ? Json(role_name(*role)) : Json()},
          {"quota_bytes", project.quota_bytes ? Json(*project.quota_bytes) : Json()},
          {"used_bytes", used_bytes(tables, project.name)}};
}

Json get_caller(Exchange& x) {
  const Rights caller = x.rights();
  Json user = describe_user(caller.directory(), caller.user());
  // As far as this token reaches.
  user["admin"] = caller.is_administrator();
  std::erase_if(user["projects"].get_ref<Json::array_t&>(), [&](const Json& project) {
    return !caller.role_in(project.at("name").get<std::string>());
  });
  user["token"] = describe_token(caller.token());
  return user;
}

Json list_users(Exchange& x) {
  const Rights caller = x.rights();
  Json users = Json::array();
  for (const std::string& name : caller.directory().users | std::views::keys)
    users.push_back(describe_user(caller.directory(), name));
  return users;
}

Json add_user(Exchange& x) {
  return issue_token(x, [&](const AddToken& token) {
    return AddUser{{x.fields().required_text("name"), x.fields().flag("admin")}, token};
  });
}

Json set_user(Exchange& x) {
  const auto admin = x.fields().choice("admin");
  if (!admin) fail(Code::invalid, "the field 'admin' is required");
  const auto [directory, ended] =
      change_ending_tokens(x, SetAdministrator{{x.segment("user"), *admin}});
  Json user = describe_user(*directory, x.segment("user"));
  user.update(ended);
  return user;
}

Json remove_user(Exchange& x) {
  return change_ending_tokens(x, RemoveUser{x.segment("user")}).second;
}

Json list_tokens(Exchange& x) {
  const Rights caller = x.rights();
  caller.require_unlimited_token();
  const std::string named = x.parameter("user").value_or(caller.user());
  if (!same_name(named, caller.user())) caller.require_administrator();
  const std::string& user = caller.directory().user(named).name;
  std::vector<Token> tokens;
  for (const Token& token : caller.directory().tokens | std::views::values) {
    if (token.user == user) tokens.push_back(token);
  }
  std::ranges::sort(tokens, {}, &Token::created_ms);
  Json listed = Json::array();
  for (const Token& token : tokens) listed.push_back(describe_token(token));
  return listed;
}

Json add_token(Exchange& x) {
  return issue_token(x, [&](AddToken token) {
    token.user = x.fields().text("user").value_or("");
    token.label = x.fields().text("label").value_or("");
    if (const auto project = x.fields().text("project")) {
      check_name(*project, "project");  // An empty one must not pass for no limit.
      token.project = *project;
    }
    return token;
  });
}

Json rotate_token(Exchange& x) {
  return issue_token(x, [](const AddToken& token) { return RotateToken{token.digest}; });
}

Json revoke_token(Exchange& x) {
  return change_ending_tokens(x, RevokeToken{x.segment("id")}).second;
}

Json list_projects(Exchange& x) {
  const std::vector<Commit> tables = x.api.tables(true);
  const Rights caller = x.rights();
  Json projects = Json::array();
  for (const Project& project : caller.directory().projects | std::views::values) {
    const auto role = caller.role_in(project.name);
    if (role || caller.is_administrator()) projects.push_back(list_entry(project, role, tables));
  }
  return projects;
}

Json create_project(Exchange& x) {
  const std::string name = x.fields().required_text("name");
  change_directory(x, CreateProject{name, x.fields().text("owner")});
  return describe_project(x, clean_name(name));
}

Json get_project(Exchange& x) { return describe_project(x, x.segment("project")); }

Json remove_project(Exchange& x) {
  change_directory(x, RemoveProject{x.segment("project")});
  return Json::object();
}

Json set_member(Exchange& x) {
  SetMember edit{x.segment("project"), x.segment("user")};
  if (x.request.method != "DELETE") {
    const std::string role = x.fields().required_text("role");
    if (role != "owner" && role != "scientist")
      fail(Code::invalid, "role is owner or scientist, not {}", in_quotes(role));
    edit.role = role == "owner" ? ProjectRole::OWNER : ProjectRole::SCIENTIST;
    edit.only_new = x.fields().flag("only_new");
  }
  const ByName<ProjectRole> before = x.rights().directory().project(edit.project).members;
  change_directory(x, edit);
  if (!edit.role) return Json::object();
  Json project = describe_project(x, edit.project);
  project["previous_role"] =
      before.contains(edit.user) ? Json(role_name(before.at(edit.user))) : Json();
  return project;
}

Json set_quota(Exchange& x) {
  if (!x.fields().has("bytes"))
    fail(Code::invalid, "the field 'bytes' is required; null lifts the quota");
  change_directory(x, SetQuota{x.segment("project"), x.fields().count("bytes")});
  return describe_project(x, x.segment("project"));
}

Json set_share(Exchange& x) {
  const SetShare edit{x.table_name(), x.segment("project"), x.request.method != "DELETE"};
  const DirectoryRef directory = change_directory(x, edit);
  if (!edit.shared) return Json::object();
  return {{"table", edit.table.full()}, {"project", directory->project(edit.project).name}};
}

}  // namespace

DirectoryRef change_directory(const Exchange& x, DirectoryEdit edit) {
  const auto has_topics = [&] {
    const DirectoryRef known = x.api.node().access->directory();
    return std::ranges::any_of(known->projects | std::views::values,
                               [](const Project& project) { return !project.topics.empty(); });
  };
  const bool had_topics = has_topics();
  DirectoryRef directory =
      x.api.wait(x.api.actors().registrar->ask(ChangeDirectory{x.state.bearer, std::move(edit)}));
  // Brokers that do not answer are brought up to date when they are back.
  if (had_topics || has_topics()) x.api.wait(failure_of(x.api.actors().broker_guard->ask({})));
  return directory;
}

Json describe_project(const Exchange& x, std::string_view name) {
  const std::vector<Commit> tables = x.api.tables(true);
  const Rights caller = x.rights();
  const Project& project = caller.directory().project(name);
  const auto own_role = caller.role_in(name);
  Json members = Json::array();
  for (const auto& [user, role] : project.members)
    members.push_back({{"user", user}, {"role", role_name(role)}});
  Json shares = Json::array();
  const auto& all = caller.directory().shares;
  for (const Commit& table : tables) {
    if (!own_role || table.is_dropped()) continue;
    for (auto it = all.lower_bound({table.table});
         it != all.end() && it->first.table == table.table; ++it) {
      const std::string& other = it->first.project;
      if (table.name.project != project.name && other != project.name) continue;
      shares.push_back({{"table", table.name.full()}, {"project", other}});
    }
  }
  Json described = list_entry(project, own_role, tables);
  described.update({{"members", members}, {"shares", shares}});
  return described;
}

Handlers access_handlers() {
  return {
      {"whoAmI", as_json<get_caller>},
      {"rotateToken", as_json<rotate_token>},
      {"listUsers", as_json<list_users>},
      {"addUser", as_json<add_user>},
      {"setUser", as_json<set_user>},
      {"removeUser", as_json<remove_user>},
      {"listTokens", as_json<list_tokens>},
      {"createToken", as_json<add_token>},
      {"revokeToken", as_json<revoke_token>},
      {"listProjects", as_json<list_projects>},
      {"createProject", as_json<create_project>},
      {"getProject", as_json<get_project>},
      {"removeProject", as_json<remove_project>},
      {"setMember", as_json<set_member>},
      {"removeMember", as_json<set_member>},
      {"setQuota", as_json<set_quota>},
      {"share", as_json<set_share>},
      {"unshare", as_json<set_share>},
  };
}

}  // namespace hh
