#include "runtime/meta/admin/user_edits.hpp"

#include "runtime/meta/admin/safeguards.hpp"

namespace hh {
namespace {

constexpr std::size_t max_tokens_a_user = 32;  // Of each kind.
constexpr std::size_t removed_users_kept = 4096;
constexpr std::size_t max_label_bytes = 128;
constexpr std::uint64_t max_lifetime_s = std::uint64_t{100} * 366 * 24 * 3600;
constexpr std::int64_t company_token_ms = std::int64_t{90} * 24 * 3600 * 1000;
constexpr std::int64_t backup_token_ms = std::int64_t{7} * 24 * 3600 * 1000;
// Until then, its holder is told that it has expired.
constexpr std::int64_t expired_token_kept_ms = std::int64_t{7} * 24 * 3600 * 1000;
constexpr std::int64_t expired_session_kept_ms = std::int64_t{24} * 3600 * 1000;
constexpr const char* first_user = "admin";

const Token& issue_token(Draft& draft, const Rights& caller, const std::string& user,
                         const NewToken& request) {
  if (request.label.size() > max_label_bytes)
    fail(Code::invalid, "the label is over the limit of {} bytes", max_label_bytes);
  if (request.label.find('\0') != std::string::npos)
    fail(Code::invalid, "the label has a NUL character");
  const std::int64_t now_ms = draft.setting.now_ms;
  const bool is_signed_in = caller.token().kind == TokenKind::SESSION;
  const std::int64_t limit_ms = is_signed_in ? 0 : caller.token().expires_ms;
  Token token{request.digest, draft.new_token_id(), user, "", request.label, now_ms};
  token.made_by = is_signed_in ? maker_who_signed_in(caller.user()) : caller.token().id;
  if (const auto lifetime_s = request.lifetime_s) {
    if (*lifetime_s == 0 || *lifetime_s > max_lifetime_s)
      fail(Code::invalid, "a token expires after 1 s to 100 years, or never");
    token.expires_ms = now_ms + static_cast<std::int64_t>(*lifetime_s) * 1000;
  } else if (request.is_for_backup) {
    token.expires_ms = std::min(now_ms + backup_token_ms, limit_ms == 0 ? INT64_MAX : limit_ms);
  }
  if (limit_ms != 0 && !token.has_expired(limit_ms)) {
    fail(Code::forbidden,
         "your token expires, and cannot make one that outlives it; give a shorter --expires");
  }
  // Nothing tells this cluster when someone leaves their company.
  if (is_signed_in && user == caller.user() &&
      draft.before.user(user).sign_in.method != SignInMethod::PASSWORD) {
    if (token.expires_ms == 0) token.expires_ms = now_ms + company_token_ms;
    if (!token.has_expired(now_ms + company_token_ms))
      fail(Code::forbidden,
           "a token that you make lasts at most 90 days; give a shorter --expires");
  }
  if (request.is_for_backup) token.kind = TokenKind::BACKUP;
  if (!request.project.empty()) {
    caller.require_member(draft.before.project_named(request.project));
    token.project = draft.before.project(request.project).name;
  }
  draft.new_to_old_nodes = "a new user, token or share";
  return draft.after.tokens.edit(request.digest) = token;
}

}  // namespace

void make_room_for_token(Draft& draft, const std::string& user, TokenKind kind) {
  const std::int64_t now_ms = draft.setting.now_ms;
  std::vector<Token> own;
  draft.after.tokens.erase_if([&](const Token& token) {
    const bool is_standing = token.kind == TokenKind::STANDING;
    if (token.has_expired(now_ms - (is_standing ? expired_token_kept_ms : expired_session_kept_ms)))
      return true;
    if (token.kind == kind && token.user == user) own.push_back(token);
    return false;
  });
  if (own.size() < max_tokens_a_user) return;
  const Token& oldest = *std::ranges::min_element(own, {}, [&](const Token& token) {
    return std::pair(!token.has_expired(now_ms), token.created_ms);
  });
  if (kind == TokenKind::STANDING && !oldest.has_expired(now_ms)) {
    fail(Code::invalid, "{} has the limit of {} tokens; `hh token revoke` ends one",
         in_quotes(user), max_tokens_a_user);
  }
  draft.after.tokens.erase(oldest.digest);
}

void add_token(Draft& draft, const NewToken& request) {
  const Rights caller = draft.rights();
  caller.require_unlimited_token();
  const bool own =
      request.user.empty() || same_name(draft.before.user_named(request.user), caller.user());
  if (!own || request.is_for_backup) caller.require_administrator();
  if (request.is_for_backup && (!own || !request.project.empty()))
    fail(Code::invalid, "a token for backups is your own, and is for every project");
  const std::string& user = own ? caller.user() : draft.before.user(request.user).name;
  make_room_for_token(draft, user, request.is_for_backup ? TokenKind::BACKUP : TokenKind::STANDING);
  const Token& token = issue_token(draft, caller, user, request);
  draft.audit(token.project, "token create", "{} for {}{}", token.id, in_quotes(user),
              request.is_for_backup ? ", as an owner of every project" : "");
}

void revoke_token(Draft& draft, const std::string& id) {
  const Rights caller = draft.rights();
  caller.require_unlimited_token();
  for (const Token& token : draft.before.tokens.values()) {
    if (token.id != id || (token.user != caller.user() && !caller.is_administrator())) continue;
    draft.after.tokens.erase(token.digest);
    return draft.audit(token.project, "token revoke", "{} of {}", id, in_quotes(token.user));
  }
  if (caller.is_administrator())
    fail(Code::not_found, "no token has that id; `hh token ls` lists them");
  fail(Code::forbidden, "no token of yours has that id; `hh token ls` lists them");
}

void rotate_token(Draft& draft, const std::string& new_digest) {
  Token token = draft.rights().token();
  if (token.kind == TokenKind::RUN) fail(Code::forbidden, "a job's token cannot be rotated");
  draft.after.tokens.erase(std::exchange(token.digest, new_digest));
  token.origin = {};
  draft.after.tokens.edit(new_digest) = token;
  draft.audit(token.project, "token rotate", "{} of {}", token.id, in_quotes(token.user));
}

void seed_token(Draft& draft, const std::string& digest) {
  Directory& after = draft.after;
  if (!after.seeds.insert(digest).second) return;
  User& user = after.users.edit(first_user);
  if (user.name.empty()) user.name = first_user;
  user.admin = true;
  if (const std::string project(default_project); !after.projects.contains(project)) {
    after.projects.edit(project).name = project;
    user.roles[project] = ProjectRole::OWNER;
  }
  const Token& token = after.tokens.edit(digest) = {
      digest, draft.new_token_id(), user.name, "", "admin-token-file", draft.setting.now_ms};
  draft.audit("", "token create", "{} for the administrator {}, from admin-token-file", token.id,
              in_quotes(user.name));
}

void add_users(Draft& draft, const std::vector<NewToken>& tokens, bool admin) {
  const Rights caller = draft.rights();
  caller.require_administrator();
  for (const NewToken& request : tokens) {
    const std::string name = draft.new_user_name(request.user);
    draft.after.users.edit(name) = {.name = name, .admin = admin, .id = draft.new_id()};
    const Token& token = issue_token(draft, caller, name, request);
    draft.audit("", "user add", "{}{}, with token {}", in_quotes(name),
                admin ? ", an administrator" : "", token.id);
  }
  if (tokens.size() > 1)
    draft.entry->detail += fmt::format(", as the last of {} users", format_count(tokens.size()));
}

void set_administrator(Draft& draft, const std::string& user, bool admin) {
  draft.rights().require_administrator();
  const std::string& name = draft.before.user(user).name;
  draft.after.users.edit(name).admin = admin;
  draft.audit("", "user set", "{} is {} an administrator", in_quotes(name),
              admin ? "now" : "no longer");
}

void erase_user(Directory& directory, const std::string& name) {
  directory.users.erase(name);
  directory.tokens.erase_if([&](const Token& token) { return token.user == name; });
  directory.jobs.erase_if(
      [&](const ProjectJob& job) { return job.user == name && job.kind == JobKind::NOTEBOOK; });
  // Or they would run as the next user of this name.
  const auto is_waiting = [&](const JobRun& run) {
    return run.state == RunState::QUEUED && run.user == name;
  };
  directory.jobs.edit_if(
      [&](const ProjectJob& job) {
        return job.user == name || std::ranges::any_of(job.runs, is_waiting);
      },
      [&](ProjectJob& job) {
        if (job.user == name) job.user.clear();
        for (JobRun& run : job.runs) {
          if (is_waiting(run)) run.user.clear();
        }
      });
}

void remove_user(Draft& draft, const std::string& name) {
  draft.rights().require_administrator();
  const std::string& stored = draft.before.user(name).name;
  require_exact_name(name, stored, "user");
  erase_user(draft.after, stored);
  // So that replication removes them from other clusters too, and does not bring them back.
  if (const User& user = draft.before.user(stored); user.origin) {
    std::vector<std::uint64_t>& removed = draft.after.removed_users;
    if (removed.size() == removed_users_kept) removed.erase(removed.begin());
    removed.push_back(user.id);
  }
  draft.audit("", "user remove", "{}", in_quotes(stored));
}

}  // namespace hh
