// apply_access_image(): what an image of another cluster's users and projects does to this one's.
#include "runtime/meta/access/schedule.hpp"
#include "runtime/meta/admin/access_image.hpp"
#include "runtime/meta/admin/project_edits.hpp"
#include "runtime/meta/admin/user_edits.hpp"

namespace hh {
namespace {

constexpr std::size_t most_import_notes = 100;

using Names = std::set<std::string, NameOrder>;

const Shares& shares_in(const Directory& directory, TableId table) {
  static const Shares none;
  const Shares* found = directory.shares.find(table.hex());
  return found != nullptr ? *found : none;
}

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
    choose_projects();
    // A source that has been given up has no say any more.
    if (followed_.empty()) return notes_;
    take_projects();
    remove_former_users();
    for (const User& user : source_.users.values()) take_user(user);
    take_tokens();
    restores() ? check_no_stranger_gains() : keep_owners();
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
    std::string text = fmt::format(format, std::forward<Args>(args)...);
    if (notes_.size() < most_import_notes && std::ranges::count(notes_, text) == 0)
      notes_.push_back(std::move(text));
  }

  void choose_projects() {
    Names with_tables;
    Names working;
    for (const Commit& table : tables_) {
      if (table.is_dropped()) continue;
      with_tables.insert(table.name.project);
      if (table.origin.role == TableRole::PRIMARY && !restores())
        working.insert(table.name.project);
    }
    for (const std::string& name : image_.projects) {
      if (after_.projects.contains(name) && !restores()) draft_.rights().require_owner(name);
      known_.insert(name);
      if (!working.contains(name)) {
        followed_.insert(name);
        continue;
      }
      note(
          "project {} has primary tables at the destination, so it keeps its own members, shares "
          "and jobs",
          in_quotes(name));
    }
    if (followed_.empty()) return;
    for (const Project& theirs : source_.projects.values()) {
      const Project* ours = after_.projects.find(theirs.name);
      if (ours == nullptr || ours->origin != own_form(theirs.origin)) continue;
      known_.insert(theirs.name);
      // One with tables follows only together with them.
      if (theirs.origin == image_.cluster && !with_tables.contains(theirs.name))
        followed_.insert(theirs.name);
    }
    for (const Commit& table : tables_) {
      if (!table.is_dropped() && is_target(table.name.project)) choose_sharees(table, with_tables);
    }
  }

  void choose_sharees(const Commit& table, const Names& with_tables) {
    const bool fails_back = !own_form(source_.project(table.name.project).origin);
    for (const std::string& name : shares_in(source_, table.lineage()).since | std::views::keys) {
      const Project* ours = after_.projects.find(name);
      if (name == Shares::anyone) continue;
      if (ours != nullptr && !known_.contains(name)) {
        note(
            "the destination has another project {}, so nothing is shared with it; replicate that "
            "project too if it is the same",
            in_quotes(name));
      } else if (!with_tables.contains(name) && (ours == nullptr || ours->origin || fails_back)) {
        known_.insert(name);
        followed_.insert(name);
      }
    }
  }

  void take_projects() {
    for (const std::string& name : followed_) {
      const Project& theirs = source_.project(name);
      check_name(name, "project");
      Project& project = after_.projects.edit(name);
      if (project.name.empty())
        project = {.name = theirs.name, .created_ms = draft_.setting.now_ms};
      project.origin = own_form(theirs.origin);
      if (mode_ != AccessMode::restore_all) continue;
      project.quota_bytes = theirs.quota_bytes;
      project.cpu_quota_s = theirs.cpu_quota_s;
      for (const std::string& topic : theirs.topics | std::views::keys)
        note("topic {} is not restored; `hh topic create --adopt` takes it from the brokers",
             in_quotes(TableName{name, topic}.full()));
      for (const std::string& ingest : theirs.ingests | std::views::keys)
        note("ingest {} is not restored; make it again, and it goes on where its table is",
             in_quotes(TableName{name, ingest}.full()));
    }
  }

  bool is_same_person(const User& ours, const User& theirs) const {
    return person_id(ours, draft_.setting.cluster) == theirs.id ||
           (!ours.sign_in.identity.empty() && ours.sign_in.identity == theirs.sign_in.identity);
  }

  void remove_former_users() {
    if (restores()) return;
    const std::set removed(source_.removed_users.begin(), source_.removed_users.end());
    for (const User& user : draft_.before.users.values()) {
      const User* theirs = source_.users.find(user.name);
      const bool is_gone = user.origin == image_.cluster
                               ? theirs == nullptr || !is_same_person(user, *theirs)
                               : removed.contains(person_id(user, draft_.setting.cluster));
      if (!is_gone) continue;
      if (!user.admin) {
        erase_user(after_, user.name);
      } else {
        note("{} was removed at the source, but is an administrator here, and stays",
             in_quotes(user.name));
      }
    }
  }

  // Notes why not, if they would have had a role here.
  bool may_take(const User& theirs) {
    const bool is_wanted = restores() || !followed_in({}, theirs).empty();
    const User* ours = after_.users.find(theirs.name);
    if (ours == nullptr) {
      // One whom this cluster made and no longer has was removed here.
      return is_wanted && (own_form(theirs.origin) || restores()) &&
             std::ranges::count(after_.removed_users, theirs.id) == 0;
    }
    // Each cluster has its own first user.
    const bool are_administrators = ours->admin && theirs.admin;
    if (is_same_person(*ours, theirs) || (restores() && are_administrators)) return true;
    if (restores() && !ours->admin) {
      fail(Code::conflict,
           "the cluster has another user {} than the backup; restore into a new cluster",
           in_quotes(theirs.name));
    }
    if (is_wanted && !are_administrators)
      note("the destination has another user {}, who is left as they are", in_quotes(theirs.name));
    return false;
  }

  void take_user(const User& theirs) {
    if (!may_take(theirs)) return;
    check_name(theirs.name, "user");
    User& user = after_.users.edit(theirs.name);
    if (user.name.empty())
      user = {.name = theirs.name, .origin = own_form(theirs.origin), .id = theirs.id};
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
    if (theirs.sign_in.changed_ms <= user.sign_in.changed_ms) return;
    if (theirs.sign_in.password_hash != user.sign_in.password_hash)
      new_passwords_.insert(user.name);
    user.sign_in = theirs.sign_in;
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
      if (source_.tokens.contains(token.digest)) return false;
      return token.origin == image_.cluster ||
             (token.kind == TokenKind::SESSION && new_passwords_.contains(token.user)) ||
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
    std::map<std::string, const User*> holders;
    const Directory seen = after_;
    for (const Token& token : seen.tokens.values()) holders[token.id] = seen.users.find(token.user);
    for (const std::string& digest : added) {
      Token& token = after_.tokens.edit(digest);
      const std::string signed_in = token.made_by.starts_with('@') ? token.made_by.substr(1) : "";
      const User* maker =
          people_.contains(signed_in) ? seen.users.find(signed_in) : holders[token.made_by];
      if (maker == nullptr || (maker->name != token.user && !maker->admin)) token.made_by.clear();
    }
  }

  void check_no_stranger_gains() const {
    for (const User& user : draft_.before.users.values()) {
      const std::vector<std::string> projects = followed_in(user, {});
      if (user.admin || people_.contains(user.name) || projects.empty()) continue;
      fail(Code::conflict,
           "{} is a member of project {} here, and would get the backup's rows; restore into a new "
           "cluster",
           in_quotes(user.name), in_quotes(projects.front()));
    }
  }

  // A project's owners may all be users who are not carried, or who have just been removed.
  void keep_owners() {
    const auto owned_in = [](const Directory& directory) {
      Names owned;
      for (const User& user : directory.users.values()) {
        for (const auto& [project, role] : user.roles) {
          if (role == ProjectRole::OWNER) owned.insert(project);
        }
      }
      return owned;
    };
    Names wanted = owned_in(draft_.before);
    wanted.insert(followed_.begin(), followed_.end());
    const Names owned = owned_in(after_);
    for (const std::string& project : wanted) {
      if (owned.contains(project)) continue;
      after_.users.edit(draft_.rights().user()).roles[after_.project(project).name] =
          ProjectRole::OWNER;
    }
  }

  void take_shares() {
    for (const Commit& table : tables_) {
      if (table.is_dropped() || !is_target(table.name.project) || table.name.holds_files())
        continue;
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
  Names known_;       // Projects that are the same in both clusters.
  Names followed_;    // Those of them that take the source's members.
  Names people_;      // Users who are the same in both.
  Names signing_in_;  // Those of them who take its tokens and passwords.
  Names new_passwords_;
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
