#include "runtime/meta/admin/sign_in_edits.hpp"

#include "runtime/meta/admin/user_edits.hpp"

namespace hh {
namespace {

constexpr std::int64_t session_ms = std::int64_t{12} * 3600 * 1000;
constexpr std::size_t most_identity_bytes = 1024;

void check_unchanged(const SignIn& now, const SignIn& checked) {
  if (now.password_hash != checked.password_hash || now.totp_secret != checked.totp_secret)
    fail(Code::conflict, "the password or the second factor has just been changed; try again");
}

// For an administrator, or for the user who has proved `checked`.
SignIn& sign_in_to_change(Draft& draft, const std::string& user,
                          const std::optional<SignIn>& checked) {
  const Rights caller = draft.rights();
  caller.require_unlimited_token();
  if (!checked || !same_name(user, caller.user())) caller.require_administrator();
  if (!checked && caller.token().expires_ms != 0 && caller.token().kind != TokenKind::SESSION) {
    fail(
        Code::forbidden,
        "your token expires, and cannot give anyone a way to sign in, since that would outlive it");
  }
  SignIn& sign_in = draft.after.users.edit(draft.before.user(user).name).sign_in;
  if (checked) check_unchanged(sign_in, *checked);
  sign_in.changed_ms = std::max(draft.setting.now_ms, sign_in.changed_ms + 1);
  draft.new_to_old_nodes = "signing in";
  return sign_in;
}

// Whoever had the old password may have one.
void end_other_sessions(Draft& draft, const std::string& user) {
  draft.after.tokens.erase_if([&](const Token& token) {
    return token.kind == TokenKind::SESSION && same_name(token.user, user) &&
           token.digest != draft.setting.caller.token_digest;
  });
}

}  // namespace

const User* user_proved_by(const Directory& directory, const Proof& proof) {
  const User* named = directory.users.find(directory.user_named(proof.name));
  if (proof.method == SignInMethod::PASSWORD && named != nullptr &&
      named->sign_in.method == proof.method)
    return named;
  if (proof.identity.empty() || proof.identity.size() > most_identity_bytes)
    fail(Code::forbidden, "nothing says who {} is", in_quotes(proof.name));
  // People's names change.
  for (const User& user : directory.users.values()) {
    if (user.sign_in.method == proof.method && user.sign_in.identity == proof.identity)
      return &user;
  }
  if (named == nullptr ||
      (named->sign_in.method == proof.method && named->sign_in.identity.empty()))
    return named;
  fail(Code::forbidden,
       "there is already a user {}, who may be someone else; an administrator can allow this with "
       "`hh user set NAME --sign-in {}`",
       in_quotes(named->name), method_name(proof.method));
}

void start_session(Draft& draft, const Proof& proof, const std::string& digest) {
  const User* known = user_proved_by(draft.before, proof);
  if (known != nullptr && proof.method != SignInMethod::OIDC)
    check_unchanged(known->sign_in, proof.checked);
  const std::string name = known != nullptr ? known->name : draft.new_user_name(proof.name);
  const std::int64_t now_ms = draft.setting.now_ms;
  if (known == nullptr || known->sign_in.identity != proof.identity) {
    User& user = draft.after.users.edit(name);
    if (known == nullptr) user = {.name = name, .id = draft.new_id()};
    user.sign_in.method = proof.method;
    user.sign_in.identity = proof.identity;
    user.sign_in.changed_ms = now_ms;
  }
  make_room_for_token(draft, name, TokenKind::SESSION);
  const Token& token = draft.after.tokens.edit(digest) = {.digest = digest,
                                                          .id = draft.new_token_id(),
                                                          .user = name,
                                                          .label = "sign-in",
                                                          .created_ms = now_ms,
                                                          .expires_ms = now_ms + session_ms,
                                                          .kind = TokenKind::SESSION};
  draft.new_to_old_nodes = "signing in";
  draft.entry = {.user = name,
                 .token = token.id,
                 .action = "sign-in",
                 .detail = fmt::format("by {}{}", method_name(proof.method),
                                       known == nullptr ? ", as a new user" : "")};
}

void end_session(Draft& draft) {
  const Token token = draft.rights().token();
  if (token.kind != TokenKind::SESSION)
    fail(Code::invalid, "this token is not from signing in; `hh token revoke` ends it");
  draft.after.tokens.erase(token.digest);
  draft.audit("", "sign-out", "{}", token.id);
}

void set_password(Draft& draft, const std::string& user, const std::string& hash,
                  const std::optional<SignIn>& checked) {
  SignIn& sign_in = sign_in_to_change(draft, user, checked);
  sign_in.method = SignInMethod::PASSWORD;
  sign_in.password_hash = hash;
  sign_in.identity.clear();
  end_other_sessions(draft, user);
  draft.audit("", "user password", "of {}", in_quotes(user));
}

void set_totp(Draft& draft, const std::string& user, const std::string& secret,
              const std::optional<SignIn>& checked) {
  sign_in_to_change(draft, user, checked).totp_secret = secret;
  draft.audit("", "user totp", "{} for {}", secret.empty() ? "off" : "on", in_quotes(user));
}

void set_sign_in_method(Draft& draft, const std::string& user, SignInMethod method) {
  SignIn& sign_in = sign_in_to_change(draft, user, std::nullopt);
  // An OIDC provider asks for its own second factor.
  sign_in = {.method = method,
             .totp_secret = method == SignInMethod::LDAP ? sign_in.totp_secret : "",
             .changed_ms = sign_in.changed_ms};
  end_other_sessions(draft, user);
  draft.audit("", "user set", "{} signs in by {}", in_quotes(user), method_name(method));
}

}  // namespace hh
