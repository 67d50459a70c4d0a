#include "runtime/meta/admin/directory_edits.hpp"

#include <algorithm>

#include "runtime/meta/admin/safeguards.hpp"
#include "runtime/meta/catalog/cluster_clock.hpp"
#include "runtime/meta/catalog/zookeeper_layout.hpp"

namespace hh {
namespace {

constexpr std::size_t max_directory_bytes = 448 * kib;
constexpr std::size_t recent_changes_kept = 16;
constexpr std::ptrdiff_t max_tokens_a_user = 32;
constexpr std::size_t max_label_bytes = 128;
constexpr std::uint64_t max_lifetime_s = std::uint64_t{100} * 366 * 24 * 3600;
// Until then, its holder is told that it has expired.
constexpr std::int64_t expired_token_kept_ms = std::int64_t{7} * 24 * 3600 * 1000;
constexpr const char* first_user = "admin";

// The clean form of a name for a new user or project. `remedy` ends the error if it is taken.
template <class Value>
std::string free_name(const ByName<Value>& taken, std::string_view given, std::string_view kind,
                      std::string_view remedy = "") {
  std::string name = clean_name(given);
  check_name(name, kind);
  for (const auto& [other, value] : taken) {
    if (same_name(clean_name(other), name))
      fail(Code::conflict, "there is already a {} {}{}", kind, in_quotes(other), remedy);
  }
  return name;
}

// Or repeating the removal of a name that is not clean would remove the one that it looked like.
void require_exact_name(std::string_view given, const std::string& found, std::string_view kind) {
  if (same_name(given, found)) return;
  fail(Code::not_found, "there is no {} {}; to remove {}, give exactly that name", kind,
       in_quotes(given), in_quotes(found));
}

// Each apply() checks the caller, changes `after`, and gives what to audit, if anything changed.
class Editor {
 public:
  using Done = std::optional<AuditEntry>;

  explicit Editor(const EditSetting& setting)
      : after(*setting.directory), setting_(setting), before_(*setting.directory) {}

  Done apply(const AddToken& request) {
    const Rights caller = rights();
    caller.require_unlimited_token();
    const bool own =
        request.user.empty() || same_name(before_.user_named(request.user), caller.user());
    if (!own) caller.require_administrator();
    const Token& token = add_token(own ? caller.user() : before_.user(request.user).name, request);
    return done(token.project, "token create", "{} for {}", token.id, in_quotes(token.user));
  }

  Done apply(const RevokeToken& request) {
    const Rights caller = rights();
    caller.require_unlimited_token();
    for (const auto& [digest, token] : before_.tokens) {
      if (token.id != request.id || (token.user != caller.user() && !caller.is_administrator()))
        continue;
      after.tokens.erase(digest);
      return done(token.project, "token revoke", "{} of {}", token.id, in_quotes(token.user));
    }
    if (caller.is_administrator())
      fail(Code::not_found, "no token has that id; `hh token ls` lists them");
    fail(Code::forbidden, "no token of yours has that id; `hh token ls` lists them");
  }

  Done apply(const RotateToken& request) {
    const Token token = rights().token();
    after.tokens.erase(setting_.caller.token_digest);
    after.tokens[request.digest] = token;
    return done(token.project, "token rotate", "{} of {}", token.id, in_quotes(token.user));
  }

  Done apply(const AddUser& request) {
    rights().require_administrator();
    const bool admin = request.user.admin;
    const std::string name = free_name(before_.users, request.user.name, "user",
                                       "; `hh token create --user` makes another token");
    after.users[name] = {name, admin};
    return done("", "user add", "{}{}, with token {}", in_quotes(name),
                admin ? ", an administrator" : "", add_token(name, request.token).id);
  }

  Done apply(const SetAdministrator& request) {
    rights().require_administrator();
    const User& user = before_.user(request.user.name);
    if (user.admin == request.user.admin) return {};
    after.users.at(user.name).admin = request.user.admin;
    return done("", "user set", "{} is {} an administrator", in_quotes(user.name),
                user.admin ? "no longer" : "now");
  }

  Done apply(const RemoveUser& request) {
    rights().require_administrator();
    const std::string& name = before_.user(request.name).name;
    require_exact_name(request.name, name, "user");
    after.users.erase(name);
    std::erase_if(after.tokens, [&](const auto& token) { return token.second.user == name; });
    for (auto& project : after.projects) project.second.members.erase(name);
    return done("", "user remove", "{}", in_quotes(name));
  }

  Done apply(const CreateProject& request) {
    rights().require_administrator();
    const std::string name = free_name(before_.projects, request.name, "project");
    Project& project = after.projects[name] = {.name = name, .created_ms = setting_.now_ms};
    if (!request.owner) return done(name, "project create", "with no members");
    const std::string& owner = before_.user(*request.owner).name;
    project.members[owner] = ProjectRole::OWNER;
    return done(name, "project create", "owned by {}", in_quotes(owner));
  }

  Done apply(const RemoveProject& request) {
    rights().require_administrator();
    const std::string& name = before_.project(request.name).name;
    require_exact_name(request.name, name, "project");
    if (name == default_project) fail(Code::invalid, "the project 'default' cannot be removed");
    const auto is_kept = [&](const Commit& table) {
      return same_name(table.name.project, name) && table.change != Change::PURGE;
    };
    if (std::ranges::any_of(setting_.tables, is_kept)) {
      fail(Code::conflict,
           "project {} still has tables; an owner must drop them, and run `hh vacuum --retain 0`",
           in_quotes(name));
    }
    if (!before_.project(name).topics.empty()) {
      fail(Code::conflict, "project {} still has topics; an owner must drop them", in_quotes(name));
    }
    after.projects.erase(name);
    for (auto& [other, project] : after.projects) {
      for (auto& topic : project.topics) topic.second.shared_with.erase(name);
    }
    std::erase_if(after.shares, [&](const auto& share) { return share.first.project == name; });
    std::erase_if(after.tokens, [&](const auto& token) { return token.second.project == name; });
    return done(name, "project remove", "with its members and tokens");
  }

  Done apply(const SetMember& request) {
    rights().require_manager(request.project);
    Project& project = after.projects.at(before_.project(request.project).name);
    const std::string& user = before_.user(request.user).name;
    if (!request.role) {
      if (project.members.erase(user) == 0) return {};
      return done(project.name, "project remove-member", "{}", in_quotes(user));
    }
    const auto [member, added] = project.members.emplace(user, *request.role);
    if (!added && request.only_new) {
      fail(Code::conflict, "{} is already a member of {}, as a data {}; nothing was changed",
           in_quotes(user), in_quotes(project.name), role_name(member->second));
    }
    if (!added && std::exchange(member->second, *request.role) == *request.role) return {};
    return done(project.name, "project add-member", "{} as {}", in_quotes(user),
                role_name(*request.role));
  }

  Done apply(const SetQuota& request) {
    rights().require_administrator();
    Project& project = after.projects.at(before_.project(request.project).name);
    if (std::exchange(project.quota_bytes, request.bytes) == request.bytes) return {};
    return done(project.name, "project quota", "{}",
                request.bytes ? format_size(*request.bytes) : "none");
  }

  Done apply(const SetShare& request) {
    rights().require_owner(request.table.project);
    const std::string& own = before_.project(request.table.project).name;
    const std::string& other = before_.project(request.project).name;
    if (other == own) fail(Code::invalid, "the table is in project {} already", in_quotes(own));
    bool found = false;
    for (const Commit& table : setting_.tables) {
      // A dropped table's share would come back with it.
      if (request.shared ? !table.is_live_as(request.table) : !table.name.matches(request.table))
        continue;
      found = true;
      if (request.shared) {
        after.shares.try_emplace({table.table, other}, table.version);
      } else {
        after.shares.erase({table.table, other});
      }
    }
    if (!found)
      fail(Code::not_found, "there is no table {}; `hh ls` lists the tables",
           in_quotes(request.table.full()));
    if (after.shares == before_.shares) return {};
    forget_shares_of_purged_tables();
    return done(own, request.shared ? "share" : "unshare", "{} with {}",
                in_quotes(request.table.full()), in_quotes(other));
  }

  Done apply(const EditProject& request) {
    const Rights caller = rights();
    caller.require_owner(request.project);
    const Project& before = before_.project(request.project);
    Project& project = after.projects.at(before.name);
    const std::string detail = request.apply(project, caller);
    if (project == before) return {};
    return done(project.name, request.action, "{}", detail);
  }

  Done apply(const SeedToken& request) {
    if (!after.seeds.insert(request.digest).second) return {};
    User& user = after.users.try_emplace(first_user, User{first_user}).first->second;
    user.admin = true;
    const std::string project(default_project);
    after.projects.try_emplace(project, Project{project, {{user.name, ProjectRole::OWNER}}});
    after.tokens[request.digest] = {setting_.new_token_id, user.name, "", "admin-token-file",
                                    setting_.now_ms};
    return AuditEntry{.action = "token create",
                      .detail = fmt::format("{} for the administrator {}, from admin-token-file",
                                            setting_.new_token_id, in_quotes(user.name))};
  }

  Directory after;

 private:
  Rights rights() const { return {setting_.directory, setting_.caller, setting_.now_ms}; }

  template <class... Args>
  Done done(const std::string& project, const char* action, fmt::format_string<Args...> format,
            Args&&... args) const {
    const Token& token = before_.tokens.at(setting_.caller.token_digest);
    return AuditEntry{.user = token.user,
                      .token = token.id,
                      .project = project,
                      .action = action,
                      .detail = fmt::format(format, std::forward<Args>(args)...)};
  }

  const Token& add_token(const std::string& user, const AddToken& request) {
    if (request.label.size() > max_label_bytes)
      fail(Code::invalid, "the label is over the limit of {} bytes", max_label_bytes);
    if (request.label.find('\0') != std::string::npos)
      fail(Code::invalid, "the label has a NUL character");
    Token token{setting_.new_token_id, user, "", request.label, setting_.now_ms};
    token.made_by = rights().token().id;
    if (const auto lifetime_s = request.lifetime_s) {
      if (*lifetime_s == 0 || *lifetime_s > max_lifetime_s)
        fail(Code::invalid, "a token expires after 1 s to 100 years, or never");
      token.expires_ms = setting_.now_ms + static_cast<std::int64_t>(*lifetime_s) * 1000;
    }
    if (const auto limit = rights().token().expires_ms; limit != 0 && !token.has_expired(limit)) {
      fail(Code::forbidden,
           "your token expires, and cannot make one that outlives it; give a shorter --expires");
    }
    if (!request.project.empty()) {
      rights().require_member(before_.project_named(request.project));
      token.project = before_.project(request.project).name;
    }
    const auto count = [&] {
      return std::ranges::count(after.tokens, user,
                                [](const auto& each) { return each.second.user; });
    };
    const bool full = count() >= max_tokens_a_user;
    std::erase_if(after.tokens, [&](const auto& each) {
      return each.second.has_expired(
          setting_.now_ms - (full && each.second.user == user ? 0 : expired_token_kept_ms));
    });
    if (count() >= max_tokens_a_user) {
      fail(Code::invalid, "{} has the limit of {} tokens; `hh token revoke` ends one",
           in_quotes(user), max_tokens_a_user);
    }
    return after.tokens[request.digest] = token;
  }

  void forget_shares_of_purged_tables() {
    std::set<TableId> kept;
    for (const Commit& table : setting_.tables) {
      if (table.change != Change::PURGE) kept.insert(table.table);
    }
    std::erase_if(after.shares,
                  [&](const auto& share) { return !kept.contains(share.first.table); });
  }

  const EditSetting& setting_;
  const Directory& before_;
};

std::size_t size_without_audit(Directory directory) {
  directory.recent.clear();
  return seal_directory(directory).size();
}

}  // namespace

bool needs_tables(const DirectoryEdit& edit) {
  return std::holds_alternative<SetShare>(edit) || std::holds_alternative<RemoveProject>(edit);
}

std::optional<Directory> edited(const DirectoryEdit& edit, const EditSetting& setting) {
  Editor editor(setting);
  auto entry = std::visit([&](const auto& request) { return editor.apply(request); }, edit);
  if (!entry) return std::nullopt;
  Directory& after = editor.after;
  if (const std::size_t ended = end_orphaned_tokens(after))
    entry->detail += fmt::format("; that ended {} more token(s)", ended);
  check_no_one_is_locked_out(*setting.directory, after, setting.now_ms);
  // A full directory must not keep anyone from taking rights away, or from getting back in.
  if (const std::size_t size = size_without_audit(after);
      size > max_directory_bytes && size > size_without_audit(*setting.directory) &&
      !std::holds_alternative<SeedToken>(edit)) {
    fail(Code::invalid,
         "users, tokens, projects, shares, topics and ingests are at their limit of {} together; "
         "remove some",
         format_size(max_directory_bytes));
  }
  entry->revision = ++after.revision;
  entry->node = setting.node;
  entry->time_ms = AgreedTime{setting.now_ms, setting.now_ms}.after(
      after.recent.empty() ? 0 : after.recent.back().time_ms);
  if (after.recent.size() >= recent_changes_kept) after.recent.erase(after.recent.begin());
  after.recent.push_back(std::move(*entry));
  return std::move(after);
}

}  // namespace hh
