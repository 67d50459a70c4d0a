#include "runtime/meta/admin/project_edits.hpp"

namespace hh {
namespace {

constexpr std::uint64_t most_cpu_quota_s = std::uint64_t{1} << 40;
constexpr std::size_t most_peers = 16;
constexpr std::size_t most_peer_bytes = 8 * kib;

void check_project_is_empty(const Draft& draft, const Project& project) {
  for (const Commit& table : draft.setting.tables) {
    if (!same_name(table.name.project, project.name) || table.change == Change::PURGE) continue;
    if (table.name.holds_files() && !table.is_dropped()) continue;
    fail(Code::conflict,
         "project {} still has tables; an owner must drop them, and run `hh vacuum --retain 0`",
         in_quotes(project.name));
  }
  if (!project.topics.empty()) {
    fail(Code::conflict, "project {} still has topics; an owner must drop them",
         in_quotes(project.name));
  }
  const TableName files = TableName::of_files(project.name);
  if (std::ranges::none_of(draft.setting.tables,
                           [&](const Commit& table) { return table.is_live_as(files); }))
    return;
  fail(Code::conflict,
       "project {} has had files; an owner must drop them all, as the table {}, and run "
       "`hh vacuum --retain 0`",
       in_quotes(project.name), in_quotes(files.full()));
}

void forget_shares_of_purged_tables(Draft& draft) {
  std::set<TableId> kept;
  for (const Commit& table : draft.setting.tables) {
    if (table.change != Change::PURGE) kept.insert(table.table);
  }
  draft.after.shares.erase_if([&](const Shares& shares) { return !kept.contains(shares.table); });
}

}  // namespace

void erase_share(Directory& directory, TableId table, const std::string& project) {
  const std::string key = table.hex();
  if (!directory.shares.contains(key)) return;
  ByName<Version>& since = directory.shares.edit(key).since;
  since.erase(project);
  if (since.empty()) directory.shares.erase(key);
}

void create_project(Draft& draft, const std::string& name,
                    const std::optional<std::string>& owner) {
  draft.rights().require_administrator();
  const std::string clean = draft.new_project_name(name);
  draft.after.projects.edit(clean) = {.name = clean, .created_ms = draft.setting.now_ms};
  if (!owner) return draft.audit(clean, "project create", "with no members");
  const std::string& user = draft.before.user(*owner).name;
  draft.after.users.edit(user).roles[clean] = ProjectRole::OWNER;
  draft.audit(clean, "project create", "owned by {}", in_quotes(user));
}

void remove_project(Draft& draft, const std::string& name) {
  draft.rights().require_administrator();
  const Project& project = draft.before.project(name);
  const std::string& gone = project.name;
  require_exact_name(name, gone, "project");
  if (gone == default_project) fail(Code::invalid, "the project 'default' cannot be removed");
  check_project_is_empty(draft, project);

  Directory& after = draft.after;
  after.projects.erase(gone);
  after.projects.edit_if([](const Project& other) { return !other.topics.empty(); },
                         [&](Project& other) {
                           for (auto& topic : other.topics) topic.second.shared_with.erase(gone);
                         });
  after.users.edit_if([&](const User& user) { return user.roles.contains(gone); },
                      [&](User& user) { user.roles.erase(gone); });
  for (const Shares& shares : draft.before.shares.values()) erase_share(after, shares.table, gone);
  after.tokens.erase_if([&](const Token& token) { return token.project == gone; });
  after.jobs.erase_if([&](const ProjectJob& job) { return job.project == gone; });
  draft.audit(gone, "project remove", "with its members and tokens");
}

void set_member(Draft& draft, const MemberChange& request) {
  draft.rights().require_manager(request.project);
  const std::string& project = draft.before.project(request.project).name;
  const std::string& user = draft.before.user(request.user).name;
  ByName<ProjectRole>& roles = draft.after.users.edit(user).roles;
  if (!request.role) {
    roles.erase(project);
    return draft.audit(project, "project remove-member", "{}", in_quotes(user));
  }
  if (request.only_new && roles.contains(project)) {
    fail(Code::conflict, "{} is already a member of {}, as a data {}; nothing was changed",
         in_quotes(user), in_quotes(project), role_name(roles.at(project)));
  }
  roles[project] = *request.role;
  draft.audit(project, "project add-member", "{} as {}", in_quotes(user), role_name(*request.role));
}

void set_quota(Draft& draft, const std::string& project, const QuotaChange& request) {
  draft.rights().require_administrator();
  Project& changed = draft.after.projects.edit(draft.before.project(project).name);
  std::vector<std::string> details;
  if (request.bytes) {
    changed.quota_bytes = *request.bytes;
    details.push_back(changed.quota_bytes ? format_size(*changed.quota_bytes) : "none");
  }
  if (request.cpu_s) {
    changed.cpu_quota_s = *request.cpu_s;
    if (changed.cpu_quota_s > most_cpu_quota_s) fail(Code::invalid, "the CPU quota is too large");
    details.push_back(changed.cpu_quota_s ? fmt::format("{} s of CPU", *changed.cpu_quota_s)
                                          : "none for CPU");
    draft.new_to_old_nodes = "a CPU quota";
  }
  draft.audit(changed.name, "project quota", "{}", fmt::join(details, ", "));
}

void set_share(Draft& draft, const TableName& table, const std::optional<std::string>& project,
               bool shared) {
  draft.rights().require_owner(table.project);
  table.check_not_of_files();
  const std::string& own = draft.before.project(table.project).name;
  const std::string other = project ? draft.before.project(*project).name : Shares::anyone;
  if (other == own) fail(Code::invalid, "the table is in project {} already", in_quotes(own));
  bool found = false;
  for (const Commit& head : draft.setting.tables) {
    // A dropped table's share would come back with it.
    if (shared ? !head.is_live_as(table) : !head.name.matches(table)) continue;
    found = true;
    if (!shared) {
      erase_share(draft.after, head.table, other);
      continue;
    }
    Shares& shares = draft.after.shares.edit(head.table.hex());
    shares.table = head.table;
    shares.since.try_emplace(other, head.version);
    draft.new_to_old_nodes = "a new user, token or share";
  }
  if (!found)
    fail(Code::not_found, "there is no table {}; `hh ls` lists the tables",
         in_quotes(table.full()));
  if (draft.after.shares == draft.before.shares) return;
  forget_shares_of_purged_tables(draft);
  draft.audit(own, shared ? "share" : "unshare", "{} with {}", in_quotes(table.full()),
              project ? in_quotes(other) : "the public");
}

DirectoryEdit streams_edit(std::string project, const char* action, StreamChange change) {
  return {[project = std::move(project), action, change = std::move(change)](Draft& draft) {
    const Rights caller = draft.rights();
    caller.require_owner(project);
    Project& changed = draft.after.projects.edit(draft.before.project(project).name);
    draft.audit(changed.name, action, "{}", change(changed, caller));
    draft.new_to_old_nodes = "a topic or ingest";
  }};
}

void set_peer(Draft& draft, PeerCluster peer) {
  draft.rights().require_administrator();
  peer.name = clean_name(peer.name);
  check_name(peer.name, "peer");
  if (peer.url.size() + peer.ca.size() > most_peer_bytes)
    fail(Code::invalid, "a peer's URL and CA are over the limit of {}",
         format_size(most_peer_bytes));
  draft.after.peers[peer.name] = peer;
  if (draft.after.peers.size() > most_peers)
    fail(Code::invalid, "the cluster is at its limit of {} peers", most_peers);
  draft.new_to_old_nodes = "a peer";
  draft.audit("", "peer add", "{} at {}", in_quotes(peer.name), peer.url);
}

void remove_peer(Draft& draft, const std::string& name) {
  draft.rights().require_administrator();
  if (draft.after.peers.erase(clean_name(name)) == 0)
    fail(Code::not_found, "there is no peer {}; `hh peer ls` lists them", in_quotes(name));
  draft.audit("", "peer remove", "{}", in_quotes(name));
}

}  // namespace hh
