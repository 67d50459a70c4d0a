// apply_access_image(): what an image of another cluster's users and projects does to this one's.
#include "runtime/meta/access/schedule.hpp"
#include "runtime/meta/admin/access_image.hpp"
#include "runtime/meta/admin/project_edits.hpp"
#include "runtime/meta/admin/user_edits.hpp"

namespace hh {
namespace {

constexpr std::size_t most_import_notes = 20;

class AccessImport {
 public:
  AccessImport(Draft& draft, const AccessImage& image, AccessMode mode,
               const std::vector<Commit>& tables)
      : draft_(draft),
        after_(draft.after),
        image_(image),
        source_(image.directory),
        mode_(mode),
        tables_(tables) {}

  std::vector<std::string> run() {
    take_projects();
    for (const User& user : source_.users.values()) take_user(user);
    take_tokens();
    remove_former_members();
    keep_owners();
    if (mode_ == AccessMode::restore_people) return notes_;
    take_shares();
    take_jobs();
    if (restores()) after_.peers.insert(source_.peers.begin(), source_.peers.end());
    return notes_;
  }

 private:
  bool restores() const { return mode_ != AccessMode::replica; }
  // As this cluster stores it.
  ClusterId own_form(ClusterId origin) const {
    return origin == draft_.setting.cluster ? ClusterId{} : origin;
  }
  bool is_target(const std::string& project) const {
    return followed_.contains(project) && image_.projects.contains(project);
  }

  template <class... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    if (notes_.size() < most_import_notes)
      notes_.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  void take_projects() {
    std::set<std::string, NameOrder> working;
    for (const Commit& table : tables_) {
      if (!table.is_dropped() && table.origin.role == TableRole::PRIMARY)
        working.insert(table.name.project);
    }
    for (const Project& theirs : source_.projects.values()) {
      const Project* ours = after_.projects.find(theirs.name);
      const bool is_asked_for = image_.projects.contains(theirs.name);
      if (ours != nullptr && !is_asked_for && ours->origin != own_form(theirs.origin)) {
        note(
            "the destination has another project {}, so nothing is shared with it; replicate that "
            "project too if it is the same",
            in_quotes(theirs.name));
        continue;
      }
      known_.insert(theirs.name);
      if (working.contains(theirs.name) && !restores()) {
        if (is_asked_for) {
          note(
              "project {} has primary tables at the destination, so it keeps its own members, "
              "shares and jobs",
              in_quotes(theirs.name));
        }
        continue;
      }
      followed_.insert(theirs.name);
      check_name(theirs.name, "project");
      Project& project = after_.projects.edit(theirs.name);
      if (project.name.empty())
        project = {.name = theirs.name, .created_ms = draft_.setting.now_ms};
      project.origin = own_form(theirs.origin);
      if (mode_ != AccessMode::restore_all) continue;
      project.quota_bytes = theirs.quota_bytes;
      project.cpu_quota_s = theirs.cpu_quota_s;
    }
  }

  void take_user(const User& theirs) {
    const bool is_wanted = std::ranges::any_of(
        theirs.roles | std::views::keys, [&](const auto& in) { return followed_.contains(in); });
    const User* ours = after_.users.find(theirs.name);
    if (ours == nullptr ? !is_wanted && !restores()
                        : ours->origin != own_form(theirs.origin) && !(restores() && ours->admin)) {
      // Each cluster has its own first user.
      if (ours != nullptr && (is_wanted || restores()) && !ours->admin) {
        note("the destination has another user {}, who is left as they are",
             in_quotes(theirs.name));
      }
      return;
    }
    check_name(theirs.name, "user");
    User& user = after_.users.edit(theirs.name);
    if (user.name.empty()) user = {.name = theirs.name, .origin = own_form(theirs.origin)};
    for (const std::string& project : followed_in(user, theirs)) {
      if (const auto role = theirs.roles.find(project); role != theirs.roles.end()) {
        user.roles[after_.project(project).name] = role->second;
      } else if (!user.admin) {
        user.roles.erase(project);
      }
    }
    people_.insert(user.name);
    user.admin |= restores() && theirs.admin;
    // Or whoever controls the source would control this cluster too.
    if (user.admin && !restores()) return;
    signing_in_.insert(user.name);
    if (theirs.sign_in.changed_ms > user.sign_in.changed_ms) user.sign_in = theirs.sign_in;
  }

  std::vector<std::string> followed_in(const User& ours, const User& theirs) const {
    std::vector<std::string> projects;
    for (const User* user : {&ours, &theirs}) {
      std::ranges::copy_if(user->roles | std::views::keys, std::back_inserter(projects),
                           [&](const std::string& project) { return followed_.contains(project); });
    }
    return projects;
  }

  void take_tokens() {
    const auto has_ended_in = [](const Directory& directory, const Token& token) {
      const User* user = directory.users.find(token.user);
      return user != nullptr && std::ranges::count(user->ended_tokens, token.digest) > 0;
    };
    after_.tokens.erase_if([&](const Token& token) {
      if (!people_.contains(token.user) || source_.tokens.contains(token.digest)) return false;
      return token.origin == image_.cluster ||
             (signing_in_.contains(token.user) && has_ended_in(source_, token));
    });
    std::vector<std::string> added;
    for (Token token : source_.tokens.values()) {
      token.origin = own_form(token.origin);
      // One of this cluster's own that it lacks has ended here.
      if (!signing_in_.contains(token.user) || (!token.origin && !restores()) ||
          token.kind > TokenKind::SESSION || token.has_expired(draft_.setting.now_ms) ||
          after_.tokens.contains(token.digest) || has_ended_in(after_, token) ||
          (!token.project.empty() && !known_.contains(token.project)))
        continue;
      token.user = after_.user(token.user).name;
      if (!token.project.empty()) token.project = after_.project(token.project).name;
      after_.tokens.edit(token.digest) = token;
      added.push_back(token.digest);
    }
    if (!added.empty()) cut_ties_to_absent_makers(added);
  }

  // Such a token still ends with its maker at the source, and then here.
  void cut_ties_to_absent_makers(const std::vector<std::string>& added) {
    std::map<std::string_view, const User*> holders;
    const Directory seen = after_;
    for (const Token& token : seen.tokens.values()) holders[token.id] = seen.users.find(token.user);
    for (const std::string& digest : added) {
      Token& token = after_.tokens.edit(digest);
      const auto maker = holders.find(token.made_by);
      if (maker == holders.end() || (maker->second->name != token.user && !maker->second->admin))
        token.made_by.clear();
    }
  }

  // The source no longer lists them: it has removed them, or their last role in these projects.
  void remove_former_members() {
    if (restores()) return;
    for (const User& user : draft_.before.users.values()) {
      if (user.origin != image_.cluster || user.admin || people_.contains(user.name)) continue;
      const std::vector<std::string> projects = followed_in(user, {});
      if (projects.empty()) continue;
      if (projects.size() == user.roles.size()) {
        erase_user(after_, user.name);
        continue;
      }
      for (const std::string& project : projects) after_.users.edit(user.name).roles.erase(project);
    }
  }

  // A project's owners at the source may all be users who are not carried.
  void keep_owners() {
    auto ownerless = followed_;
    for (const User& user : after_.users.values()) {
      for (const auto& [project, role] : user.roles) {
        if (role == ProjectRole::OWNER) ownerless.erase(project);
      }
    }
    if (restores() || ownerless.empty()) return;
    User& caller = after_.users.edit(draft_.rights().user());
    for (const std::string& project : ownerless)
      caller.roles[after_.project(project).name] = ProjectRole::OWNER;
  }

  void take_shares() {
    for (const Commit& table : tables_) {
      if (table.is_dropped() || !is_target(table.name.project) || table.name.holds_files())
        continue;
      const Shares none;
      const auto shares_in = [&](const Directory& directory, TableId id) -> const Shares& {
        const Shares* found = directory.shares.find(id.hex());
        return found != nullptr ? *found : none;
      };
      const Shares& theirs = shares_in(source_, table.lineage());
      // A share with a project of this cluster's own was made here.
      for (const std::string& project :
           shares_in(draft_.before, table.table).since | std::views::keys) {
        const bool is_ours = project != Shares::anyone && !known_.contains(project) &&
                             !after_.project(project).origin;
        if (!is_ours && !theirs.since.contains(project)) erase_share(after_, table.table, project);
      }
      for (const std::string& project : theirs.since | std::views::keys) {
        if (project != Shares::anyone && !known_.contains(project)) continue;
        Shares& shares = after_.shares.edit(table.table.hex());
        shares.table = table.table;
        shares.since.try_emplace(project, table.version);
      }
    }
  }

  void take_jobs() {
    after_.jobs.erase_if([&](const ProjectJob& job) {
      return !restores() && is_target(job.project) && job.kind != JobKind::NOTEBOOK &&
             !job.is_active() && !source_.jobs.contains(job.key());
    });
    for (ProjectJob job : source_.jobs.values()) {
      const ProjectJob* ours = after_.jobs.find(job.key());
      if (!is_target(job.project) || (ours != nullptr && ours->is_active())) continue;
      if (!people_.contains(job.user)) {
        const bool is_trusted = source_.role_of(job.user, job.project) == ProjectRole::OWNER;
        job.user = is_trusted ? draft_.rights().user() : "";
      }
      job.project = after_.project(job.project).name;
      if (ours != nullptr && ours->schedule == job.schedule) {
        job.next_run_ms = ours->next_run_ms;
      } else if (!job.schedule.empty()) {
        job.next_run_ms = next_time_of(job.schedule, draft_.setting.now_ms);
      }
      after_.jobs.edit(job.key()) = job;
    }
  }

  Draft& draft_;
  Directory& after_;
  const AccessImage& image_;
  const Directory& source_;
  const AccessMode mode_;
  const std::vector<Commit>& tables_;
  std::set<std::string, NameOrder> known_;       // Projects that are the same in both clusters.
  std::set<std::string, NameOrder> followed_;    // Those of them that take the source's members.
  std::set<std::string, NameOrder> people_;      // Users who are the same in both.
  std::set<std::string, NameOrder> signing_in_;  // Those of them who take its tokens and passwords.
  std::vector<std::string> notes_;
};

}  // namespace

std::vector<std::string> apply_access_image(Draft& draft, const AccessImage& image, AccessMode mode,
                                            const std::vector<Commit>& tables) {
  draft.rights().require_administrator();
  std::vector<std::string> notes = AccessImport(draft, image, mode, tables).run();
  draft.new_to_old_nodes = "copying users";
  // A copy of jobs' history is only bookkeeping.
  const Directory& before = draft.before;
  if (draft.after.users != before.users || draft.after.tokens != before.tokens ||
      draft.after.projects != before.projects || draft.after.shares != before.shares) {
    draft.audit("", mode == AccessMode::replica ? "replicate" : "restore",
                "users, roles and shares from revision {} of cluster {}", image.directory.revision,
                image.cluster.hex());
  }
  return notes;
}

}  // namespace hh
