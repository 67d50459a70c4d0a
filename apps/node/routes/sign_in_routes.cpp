// Signing in and out, passwords and TOTP.
#include "apps/node/api/sign_in_service.hpp"
#include "apps/node/routes/routes.hpp"
#include "runtime/meta/access/tokens.hpp"

namespace hh {
namespace {

Json open_session(const Exchange& x, const Proof& proof) {
  const std::string secret = new_token();
  const std::string digest = token_digest(secret);
  const DirectoryRef directory = change_directory(
      x,
      {.apply = [=](Draft& draft) { start_session(draft, proof, digest); }, .only_grants = true});
  return describe_new_token(*directory, secret);
}

// What the caller has shown that they know, besides their token.
SignIn prove_again(const Exchange& x, SignInService::Attempt attempt) {
  const Rights caller = x.rights();
  caller.require_unlimited_token();
  attempt.name = caller.user();
  try {
    const auto proof = x.api.sign_in().prove(attempt);
    if (!proof) fail(Code::invalid, "the field 'code' is required");
    if (user_proved_by(caller.directory(), *proof) == caller.directory().users.find(caller.user()))
      return proof->checked;
  } catch (const Error& error) {
    // The token is good, so a client must not take this for the end of its session.
    if (error.code() != Code::unauthenticated) throw;
  }
  fail(Code::forbidden, "the password or the code is wrong");
}

Json list_methods(Exchange& x) { return x.api.sign_in().methods(); }

Json sign_in(Exchange& x) {
  const RequestFields& fields = x.fields();
  const std::string name = fields.required_text("user");
  // Any other text may be a password in the wrong field.
  if (x.api.current_directory()->users.contains(name)) x.state.claimed_user = name;
  const auto proof =
      x.api.sign_in().prove({name, fields.required_text("password"), fields.text("code")});
  return proof ? open_session(x, *proof) : Json{{"needs_code", true}};
}

Json start_oidc(Exchange& x) { return x.api.sign_in().ask({{"task", "oidc_start"}}); }

Json finish_oidc(Exchange& x) {
  const Json person = x.api.sign_in().ask({{"task", "oidc_finish"},
                                           {"flow", x.fields().required_text("flow")},
                                           {"query", x.fields().required_text("query")}});
  return open_session(x, {SignInMethod::OIDC, person.at("name"), person.at("identity")});
}

Json sign_out(Exchange& x) {
  change_directory(x, {end_session});
  return Json::object();
}

Json change_password(Exchange& x) {
  const Rights caller = x.rights();
  const bool is_own = same_name(x.segment("user"), caller.user());
  if (!is_own) caller.require_administrator();
  const User& user = caller.directory().user(x.segment("user"));
  const bool needs_current = is_own && user.sign_in.method == SignInMethod::PASSWORD;
  // Or a token that was meant to end could be turned into a password that does not.
  if (!needs_current && !caller.is_administrator())
    fail(Code::forbidden, "you have no password here; an administrator sets the first one");
  const std::string password = x.fields().required_text("password");
  std::optional<SignIn> checked;
  if (needs_current && (x.fields().text("current") || !caller.is_administrator())) {
    checked =
        prove_again(x, {.password = x.fields().required_text("current"), .needs_code = false});
  }
  const std::string hash =
      x.api.sign_in().ask({{"task", "hash"}, {"password", password}}).at("hash");
  change_directory(x, {[name = user.name, hash, checked](Draft& draft) {
                     set_password(draft, name, hash, checked);
                   }});
  x.api.sign_in().unlock(user.name);
  return Json::object();
}

void check_can_add_totp(const Rights& caller) {
  const SignIn& own = caller.directory().user(caller.user()).sign_in;
  if (own.method != SignInMethod::PASSWORD && own.method != SignInMethod::LDAP)
    fail(Code::invalid, "TOTP is for users who sign in here with a password, and you do not");
  if (!own.totp_secret.empty()) fail(Code::conflict, "TOTP is on already; turn it off first");
}

Json offer_totp(Exchange& x) {
  check_can_add_totp(x.rights());
  return x.api.sign_in().ask({{"task", "new_totp"}, {"user", x.rights().user()}});
}

Json set_own_totp(Exchange& x, const std::string& secret) {
  const SignIn checked = prove_again(x, {.password = x.fields().required_text("password"),
                                         .code = x.fields().required_text("code"),
                                         .new_totp_secret = secret});
  change_directory(x, {[user = x.rights().user(), secret, checked](Draft& draft) {
                     set_totp(draft, user, secret, checked);
                   }});
  return Json::object();
}

Json turn_totp_on(Exchange& x) {
  check_can_add_totp(x.rights());
  const std::string secret = x.fields().required_text("secret");
  if (secret.size() < 32 || secret.size() > 128 ||
      secret.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") != secret.npos)
    fail(Code::invalid, "the secret must be 32 to 128 characters of base 32");
  return set_own_totp(x, secret);
}

Json turn_totp_off(Exchange& x) { return set_own_totp(x, ""); }

Json reset_totp(Exchange& x) {
  change_directory(
      x, {[user = x.segment("user")](Draft& draft) { set_totp(draft, user, "", std::nullopt); }});
  return Json::object();
}

}  // namespace

Handlers sign_in_handlers() {
  return {{"listSignInMethods", as_json<list_methods>},
          {"signIn", as_json<sign_in>},
          {"startOidc", as_json<start_oidc>},
          {"finishOidc", as_json<finish_oidc>},
          {"signOut", as_json<sign_out>},
          {"setPassword", as_json<change_password>},
          {"offerTotp", as_json<offer_totp>},
          {"turnTotpOn", as_json<turn_totp_on>},
          {"turnTotpOff", as_json<turn_totp_off>},
          {"resetTotp", as_json<reset_totp>}};
}

}  // namespace hh
