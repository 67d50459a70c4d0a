#include "apps/node/api/sign_in_service.hpp"

#include <fstream>

#include "apps/node/api/python_process.hpp"
#include "runtime/meta/catalog/tallies.hpp"

namespace hh {
namespace {

constexpr const char* sign_in_module = "hippos.sign_in";
constexpr Duration sign_in_patience = std::chrono::seconds(60);
constexpr std::uint64_t most_failed_attempts = 5;
constexpr std::int64_t lockout_ms = std::int64_t{15} * 60 * 1000;

// A company's names often have dots, and users' cannot. hippos.sign_in does the same.
std::string user_name_for(std::string typed) {
  std::ranges::replace(typed, '.', '_');
  return typed;
}

std::string attempts_key(const std::string& name) {
  return "attempts/" + fold_case(clean_name(user_name_for(name)));
}

// It does not say which, or it would tell who has an account.
[[noreturn]] void fail_wrong() {
  fail(Code::unauthenticated, "the name, the password or the code is wrong");
}

}  // namespace

// An attempt counts as failed from its start, so that many at once cannot pass the limit.
class SignInService::Counted {
 public:
  explicit Counted(const Api& api) : api_(api) {}

  void against(const std::string& name) {
    const std::string key = attempts_key(name);
    if (keys_.contains(key)) return;
    api_.wait(update_tally(api_.node(), key, [now_ms = api_.node().time->now_ms()](Tally& tally) {
      if (tally.count >= most_failed_attempts) {
        fail(
            Code::forbidden,
            "there have been too many failed attempts for this name; try again in {} minute(s), or "
            "have an administrator run `hh user set NAME --unlock`",
            (tally.ends_ms - now_ms + 59'999) / 60'000);
      }
      tally = {tally.count + 1, now_ms + lockout_ms};
    }));
    keys_.insert(key);
  }

  // A right password alone must not forgive wrong codes.
  void withdraw(bool with_earlier_ones) {
    for (const std::string& key : std::exchange(keys_, {})) {
      api_.wait(update_tally(api_.node(), key, [=](Tally& tally) {
        tally.count = with_earlier_ones || tally.count == 0 ? 0 : tally.count - 1;
      }));
    }
  }

 private:
  const Api& api_;
  std::set<std::string> keys_;
};

SignInService::SignInService(const Api& api, const std::string& file)
    : api_(api),
      file_(absolute_path(file)),
      methods_{{"password", true}, {"ldap", false}, {"oidc", nullptr}} {
  if (file.empty()) return;
  ask_python(sign_in_module, {{"task", "check_file"}, {"file", file_}}, "", sign_in_patience);
  const Json settings = Json::parse(std::ifstream(file_));
  methods_["ldap"] = settings.contains("ldap");
  if (settings.contains("oidc"))
    methods_["oidc"] = {{"label", settings.at("oidc").value("label", "your company")}};
}

Json SignInService::ask(Json request) {
  request["file"] = file_;
  processes_.acquire();
  const std::shared_ptr<void> turn(nullptr, [this](void*) { processes_.release(); });
  return ask_python(sign_in_module, request, api_.node().folder.scratch(), sign_in_patience,
                    [this] { api_.check_open(); });
}

Json SignInService::verify(const Attempt& attempt, const User* user, bool uses_ldap) {
  const SignIn stored = user != nullptr ? user->sign_in : SignIn{};
  return ask(
      {{"task", "verify"},
       {"user", attempt.name},
       {"password", attempt.password},
       {"hash", stored.password_hash},
       {"ldap", uses_ldap},
       {"totp", attempt.new_totp_secret.empty() ? stored.totp_secret : attempt.new_totp_secret},
       {"code", attempt.code.value_or("")}});
}

// Whoever has seen a code cannot use it again.
bool SignInService::spend_code(const std::string& user, const Json& step) const {
  if (!step.is_number_unsigned()) return false;
  bool is_new = false;
  api_.wait(update_tally(api_.node(), "totp/" + fold_case(user), [&](Tally& tally) {
    is_new = step.get<std::uint64_t>() > tally.count;
    if (is_new) tally = {step, api_.node().time->now_ms() + lockout_ms};
  }));
  return is_new;
}

std::optional<Proof> SignInService::prove(const Attempt& attempt) {
  const DirectoryRef directory = api_.current_directory();
  const User* named = directory->users.find(directory->user_named(user_name_for(attempt.name)));
  const bool has_password = named != nullptr && named->sign_in.method == SignInMethod::PASSWORD;
  const bool uses_ldap = !has_password && methods_.at("ldap").get<bool>();
  Counted counted(api_);
  counted.against(attempt.name);
  Json found;
  try {
    found = verify(attempt, named, uses_ldap);
  } catch (const Error&) {
    counted.withdraw(false);
    throw;
  }
  if (!found.at("right").get<bool>()) fail_wrong();

  Proof proof{SignInMethod::PASSWORD, user_name_for(attempt.name)};
  if (uses_ldap) proof = {SignInMethod::LDAP, found.at("name"), found.at("identity")};
  const User* user = user_proved_by(*directory, proof);
  if (user != nullptr) proof.checked = user->sign_in;
  const bool needs_code = !attempt.new_totp_secret.empty() ||
                          (attempt.needs_code && !proof.checked.totp_secret.empty());
  if (needs_code && attempt.code.value_or("").empty()) {
    counted.withdraw(false);
    return std::nullopt;
  }
  if (needs_code) {
    // LDAP may know one person by several names.
    if (user == nullptr) fail_wrong();
    counted.against(user->name);
    if (user != named) found = verify(attempt, user, uses_ldap);
    if (!spend_code(user->name, found.value("step", Json()))) fail_wrong();
  }
  counted.withdraw(needs_code || proof.checked.totp_secret.empty());
  return proof;
}

void SignInService::unlock(const std::string& name) const {
  api_.wait(update_tally(api_.node(), attempts_key(name), [](Tally& tally) { tally = {}; }));
}

}  // namespace hh
