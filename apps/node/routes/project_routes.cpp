// Projects, their members, quotas and shares. The registrar checks the caller again as it makes a
// change.
#include "apps/node/jobs/cpu_meter.hpp"
#include "apps/node/routes/routes.hpp"
#include "runtime/meta/admin/project_edits.hpp"
#include "runtime/meta/catalog/permissions.hpp"

namespace hh {
namespace {

Json count_or_null(std::optional<std::uint64_t> count) { return count ? Json(*count) : Json(); }

Json project_entries(const Exchange& x, const std::vector<const Project*>& projects,
                     const std::vector<Commit>& tables) {
  const Rights caller = x.rights();
  const std::vector<Duration> cpu = x.api.cpu().used_by(projects);
  Json entries = Json::array();
  for (const Project* project : projects) {
    const auto role = caller.role_in(project->name);
    const std::chrono::duration<double> cpu_s = cpu[entries.size()];
    entries.push_back({{"name", project->name},
                       {"role", role ? Json(role_name(*role)) : Json()},
                       {"quota_bytes", count_or_null(project->quota_bytes)},
                       {"used_bytes", used_bytes(tables, project->name)},
                       {"cpu_quota_s", count_or_null(project->cpu_quota_s)},
                       {"cpu_used_s", cpu_s.count()}});
  }
  return entries;
}

Json list_projects(Exchange& x) {
  const std::vector<Commit> tables = x.api.tables(true);
  const Rights caller = x.rights();
  std::vector<const Project*> projects = sorted_by_name(caller.directory().projects);
  std::erase_if(projects, [&](const Project* project) {
    return !caller.role_in(project->name) && !caller.is_administrator();
  });
  return project_entries(x, projects, tables);
}

Json add_project(Exchange& x) {
  const std::string name = x.fields().required_text("name");
  change_directory(x, {[name, owner = x.fields().text("owner")](Draft& draft) {
                     create_project(draft, name, owner);
                   }});
  return describe_project(x, clean_name(name));
}

Json get_project(Exchange& x) { return describe_project(x, x.segment("project")); }

// Once its files have been removed, their table is nothing that users need to know of.
void purge_empty_files_table(const Exchange& x) {
  const TableName name = TableName::of_files(x.segment("project"));
  const auto head = x.api.wait(x.api.node().catalog.find(name));
  if (!head || head->current().rows > 0 || name.project == default_project) return;
  const std::string user = x.rights().user();
  x.api.ask(ChangeTable{name, Drop{}, {{user, head->current().version}}});
  x.api.wait(
      x.api.actors().upkeep->ask(VacuumTables{{.table = name, .retain_s = 0, .user = user}}));
}

Json delete_project(Exchange& x) {
  purge_empty_files_table(x);
  change_directory(
      x, {.apply = [name = x.segment("project")](Draft& draft) { remove_project(draft, name); },
          .needs_tables = true});
  return Json::object();
}

Json change_member(Exchange& x) {
  MemberChange edit{x.segment("project"), x.segment("user")};
  if (x.request.method != "DELETE") {
    const std::string role = x.fields().required_text("role");
    if (role != "owner" && role != "scientist")
      fail(Code::invalid, "role is owner or scientist, not {}", in_quotes(role));
    edit.role = role == "owner" ? ProjectRole::OWNER : ProjectRole::SCIENTIST;
    edit.only_new = x.fields().flag("only_new");
  }
  const auto before = x.rights().directory().role_of(edit.user, edit.project);
  change_directory(x, {[edit](Draft& draft) { set_member(draft, edit); }});
  if (!edit.role) return Json::object();
  Json project = describe_project(x, edit.project);
  project["previous_role"] = before ? Json(role_name(*before)) : Json();
  return project;
}

Json change_quota(Exchange& x) {
  QuotaChange edit;
  if (x.fields().has("bytes")) edit.bytes.emplace(x.fields().count("bytes"));
  if (x.fields().has("cpu_s")) edit.cpu_s.emplace(x.fields().count("cpu_s"));
  if (!edit.bytes && !edit.cpu_s)
    fail(Code::invalid, "the field 'bytes' is required, or 'cpu_s'; null lifts the quota");
  change_directory(
      x, {[edit, name = x.segment("project")](Draft& draft) { set_quota(draft, name, edit); }});
  return describe_project(x, x.segment("project"));
}

Json change_share(Exchange& x) {
  const TableName table = x.table_name();
  const std::string& project = x.segment("project");
  const bool shared = x.request.method != "DELETE";
  const DirectoryRef directory =
      change_directory(x, {.apply = [=](Draft& draft) { set_share(draft, table, project, shared); },
                           .needs_tables = true});
  if (!shared) return Json::object();
  return {{"table", table.full()}, {"project", directory->project(project).name}};
}

}  // namespace

DirectoryRef change_directory(const Exchange& x, DirectoryEdit edit) {
  const auto has_topics = [&] {
    const DirectoryRef known = x.api.node().access->directory();
    return std::ranges::any_of(known->projects.values(),
                               [](const Project& project) { return !project.topics.empty(); });
  };
  const bool may_revoke = !edit.only_grants;
  const bool had_topics = has_topics();
  DirectoryRef directory =
      x.api.wait(x.api.actors().registrar->ask(ChangeDirectory{x.state.bearer, std::move(edit)}));
  // Brokers that do not answer are brought up to date when they are back.
  if (may_revoke && (had_topics || has_topics()))
    x.api.wait(failure_of(x.api.actors().broker_guard->ask({})));
  return directory;
}

Json describe_project(const Exchange& x, std::string_view name) {
  const std::vector<Commit> tables = x.api.tables(true);
  const Rights caller = x.rights();
  const Project& project = caller.directory().project(name);
  Json members = Json::array();
  for (const auto& [user, role] : caller.directory().members_of(project.name))
    members.push_back({{"user", user}, {"role", role_name(role)}});
  Json shares = Json::array();
  for (const Commit& table : tables) {
    const Shares* its = caller.directory().shares.find(table.table.hex());
    if (its == nullptr || !caller.role_in(name) || table.is_dropped()) continue;
    for (const std::string& other : its->since | std::views::keys) {
      if (other != Shares::anyone && (table.name.project == project.name || other == project.name))
        shares.push_back({{"table", table.name.full()}, {"project", other}});
    }
  }
  Json described = project_entries(x, {&project}, tables).front();
  described.update({{"members", members}, {"shares", shares}});
  return described;
}

Handlers project_handlers() {
  return {
      {"listProjects", as_json<list_projects>}, {"createProject", as_json<add_project>},
      {"getProject", as_json<get_project>},     {"removeProject", as_json<delete_project>},
      {"setMember", as_json<change_member>},    {"removeMember", as_json<change_member>},
      {"setQuota", as_json<change_quota>},      {"share", as_json<change_share>},
      {"unshare", as_json<change_share>},
  };
}

}  // namespace hh
