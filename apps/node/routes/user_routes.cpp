// Users and tokens. The registrar checks the caller again as it makes a change.
#include "apps/node/api/sign_in_service.hpp"
#include "apps/node/routes/routes.hpp"
#include "runtime/meta/access/tokens.hpp"
#include "runtime/meta/admin/user_edits.hpp"
#include "runtime/model/types/times.hpp"

namespace hh {
namespace {

constexpr std::size_t most_users_a_batch = 10'000;

Json describe_user(const User& user) {
  Json projects = Json::array();
  for (const auto& [project, role] : user.roles)
    projects.push_back({{"name", project}, {"role", role_name(role)}});
  return {{"name", user.name},
          {"admin", user.admin},
          {"projects", std::move(projects)},
          {"sign_in", method_name(user.sign_in.method)},
          {"totp", !user.sign_in.totp_secret.empty()}};
}

Json describe_token(const Token& token) {
  constexpr std::array kinds{"standing", "session", "run", "backup"};
  return {{"id", token.id},
          {"user", token.user},
          {"project", text_or_null(token.project)},
          {"label", token.label},
          {"created", format_time(token.created_ms)},
          {"expires", token.expires_ms == 0 ? Json() : Json(format_time(token.expires_ms))},
          {"made_by", text_or_null(token.made_by)},
          {"kind", kinds.at(raw(token.kind))}};
}

// For a change that may end tokens, also those that were made with the ones that it names.
Json change_ending_tokens(const Exchange& x, const std::function<void(Draft&)>& edit) {
  const DirectoryRef before = x.api.node().access->directory();
  const DirectoryRef after = change_directory(x, {edit});
  const Rights caller(before, x.state.bearer, 0);
  Json ended = Json::array();
  before->tokens.compare_with(after->tokens, [&](const Token& token, const Token* now) {
    // Another's change may have come between.
    const bool may_see = caller.is_administrator() || token.user == caller.user();
    if (may_see && now == nullptr) ended.push_back(describe_token(token));
  });
  return {{"ended_tokens", std::move(ended)}};
}

Json get_caller(Exchange& x) {
  const Rights caller = x.rights();
  User seen = caller.directory().user(caller.user());
  // As far as this token reaches.
  seen.admin = caller.is_administrator();
  std::erase_if(seen.roles, [&](const auto& role) { return !caller.role_in(role.first); });
  Json user = describe_user(seen);
  user["token"] = describe_token(caller.token());
  return user;
}

Json list_users(Exchange& x) {
  const Rights caller = x.rights();
  const std::string prefix = x.parameter("prefix").value_or("");
  const std::string after = x.parameter("after").value_or("");
  std::vector<const User*> found;
  for (const User& user : caller.directory().users.values()) {
    if (same_name(std::string_view(user.name).substr(0, prefix.size()), prefix) &&
        NameOrder()(after, user.name))
      found.push_back(&user);
  }
  const std::size_t count = std::min(x.number("limit").value_or(found.size()), found.size());
  std::ranges::partial_sort(found, found.begin() + static_cast<std::ptrdiff_t>(count), NameOrder(),
                            &User::name);
  Json users = Json::array();
  for (const User* user : std::span(found).first(count)) users.push_back(describe_user(*user));
  return users;
}

// Gives their tokens.
Json add_named_users(Exchange& x, const std::vector<std::string>& names, bool admin) {
  std::vector<std::string> secrets(names.size());
  std::ranges::generate(secrets, new_token);
  std::vector<NewToken> tokens(names.size(), {.lifetime_s = x.fields().count("expires_in_s")});
  for (std::size_t i = 0; i < names.size(); ++i) {
    tokens[i].user = names[i];
    tokens[i].digest = token_digest(secrets[i]);
  }
  const DirectoryRef directory =
      change_directory(x, {[=](Draft& draft) { add_users(draft, tokens, admin); }});
  Json added = Json::array();
  for (const std::string& secret : secrets) added.push_back(describe_new_token(*directory, secret));
  return added;
}

Json add_one_user(Exchange& x) {
  return add_named_users(x, {x.fields().required_text("name")}, x.fields().flag("admin")).front();
}

Json add_many_users(Exchange& x) {
  const auto names = x.fields().texts("names");
  if (!names || names->empty() || names->size() > most_users_a_batch)
    fail(Code::invalid, "the field 'names' must have 1 to {} names",
         format_count(most_users_a_batch));
  return add_named_users(x, *names, false);
}

std::optional<SignInMethod> given_method(const RequestFields& fields) {
  const auto name = fields.text("sign_in");
  if (!name) return std::nullopt;
  for (const SignInMethod method : {SignInMethod::NONE, SignInMethod::LDAP, SignInMethod::OIDC}) {
    if (method_name(method) == *name) return method;
  }
  fail(Code::invalid, "sign_in is none, ldap or oidc, not {}; `hh user password` sets a password",
       in_quotes(*name));
}

Json set_user(Exchange& x) {
  const std::string name = x.rights().directory().user(x.segment("user")).name;
  const auto admin = x.fields().choice("admin");
  const auto method = given_method(x.fields());
  if (!admin && !method && !x.fields().flag("unlock"))
    fail(Code::invalid, "the field 'admin', 'sign_in' or 'unlock' is required");
  const Json ended = change_ending_tokens(x, [=](Draft& draft) {
    if (admin) set_administrator(draft, name, *admin);
    const std::string first = draft.entry && method ? draft.entry->detail + "; " : "";
    if (method) set_sign_in_method(draft, name, *method);
    if (draft.entry) draft.entry->detail.insert(0, first);
  });
  if (x.fields().flag("unlock")) x.api.sign_in().unlock(name);
  Json user = describe_user(x.api.node().access->directory()->user(name));
  user.update(ended);
  return user;
}

Json delete_user(Exchange& x) {
  return change_ending_tokens(
      x, [name = x.segment("user")](Draft& draft) { remove_user(draft, name); });
}

Json list_tokens(Exchange& x) {
  const Rights caller = x.rights();
  caller.require_unlimited_token();
  const std::string named = x.parameter("user").value_or(caller.user());
  if (!same_name(named, caller.user())) caller.require_administrator();
  const std::string& user = caller.directory().user(named).name;
  std::vector<Token> tokens;
  std::ranges::copy_if(caller.directory().tokens.values(), std::back_inserter(tokens),
                       [&](const Token& token) { return token.user == user; });
  std::ranges::sort(tokens, {}, &Token::created_ms);
  Json listed = Json::array();
  for (const Token& token : tokens) listed.push_back(describe_token(token));
  return listed;
}

Json create_token(Exchange& x) {
  const RequestFields& fields = x.fields();
  const std::string secret = new_token();
  const auto project = fields.text("project");
  if (project) check_name(*project, "project");  // An empty one must not pass for no limit.
  const NewToken request{token_digest(secret),         fields.text("user").value_or(""),
                         project.value_or(""),         fields.text("label").value_or(""),
                         fields.count("expires_in_s"), fields.flag("backup")};
  return describe_new_token(
      *change_directory(x, {[=](Draft& draft) { add_token(draft, request); }}), secret);
}

Json rotate_own_token(Exchange& x) {
  const std::string secret = new_token();
  const auto edit = [digest = token_digest(secret)](Draft& draft) { rotate_token(draft, digest); };
  return describe_new_token(*change_directory(x, {edit}), secret);
}

Json delete_token(Exchange& x) {
  return change_ending_tokens(x, [id = x.segment("id")](Draft& draft) { revoke_token(draft, id); });
}

}  // namespace

Json describe_new_token(const Directory& directory, const std::string& secret) {
  Json token = describe_token(*directory.tokens.find(token_digest(secret)));
  token["secret"] = secret;
  return token;
}

Handlers user_handlers() {
  return {
      {"whoAmI", as_json<get_caller>},        {"rotateToken", as_json<rotate_own_token>},
      {"listUsers", as_json<list_users>},     {"addUser", as_json<add_one_user>},
      {"addUsers", as_json<add_many_users>},  {"setUser", as_json<set_user>},
      {"removeUser", as_json<delete_user>},   {"listTokens", as_json<list_tokens>},
      {"createToken", as_json<create_token>}, {"revokeToken", as_json<delete_token>},
  };
}

}  // namespace hh
