// Signing in and out, passwords and TOTP. No password is ever an argument.
#include <unistd.h>

#include <iostream>

#include "apps/hh/commands.hpp"
#include "apps/hh/request_commands.hpp"

namespace hh::cli {
namespace {

using nlohmann::json;

// From the terminal, or else the next line of standard input.
std::string ask_for(const std::string& what, bool is_secret = true) {
  const bool is_terminal = isatty(STDIN_FILENO) != 0;
  if (is_terminal && is_secret) {
    const char* typed = getpass((what + ": ").c_str());
    if (typed == nullptr) fail_errno("cannot read from the terminal");
    return typed;
  }
  if (is_terminal) write_fully(STDERR_FILENO, what + ": ", "the question");
  std::string line;
  if (!std::getline(std::cin, line))
    fail(Code::invalid, "standard input has no line for: {}", what);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

std::string user_path(const std::string& name) { return "/v1/users/" + http::percent_encode(name); }

json log_in(ClusterClient& cluster, Asked& asked) {
  json request{
      {"user", asked.body.contains("USER") ? asked.body.at("USER") : json(ask_for("User", false))}};
  request["password"] = ask_for("Password");
  json reply = cluster.post("/v1/sign-in", request);
  if (!reply.contains("needs_code")) return reply;
  request["code"] = ask_for("Code", false);
  reply = cluster.post("/v1/sign-in", request);
  if (reply.contains("needs_code")) fail(Code::unauthenticated, "the code is missing");
  return reply;
}

std::string session_report(const json& token, const Asked& /*asked*/) {
  print_note(printable(fmt::format("note: set HH_TOKEN to this; it is {}'s until {}",
                                   field_text(token, "user"), field_text(token, "expires"))));
  return field_text(token, "secret") + "\n";
}

json set_password(ClusterClient& cluster, Asked& asked) {
  const json me = cluster.get("/v1/me");
  asked.name = asked.body.value("NAME", field_text(me, "name"));
  json request;
  if (asked.name == field_text(me, "name") && me.at("sign_in") == "password")
    request["current"] = ask_for("Current password");
  request["password"] = ask_for("New password");
  if (isatty(STDIN_FILENO) != 0 && request["password"] != ask_for("The same again"))
    fail(Code::invalid, "the two differ; nothing was changed");
  return cluster.put(user_path(asked.name) + "/password", request);
}

json set_totp(ClusterClient& cluster, Asked& asked) {
  const bool turns_on = FlagValue{"STATE", asked.other}.is_on();
  if (asked.body.contains("NAME")) {
    if (turns_on) throw UsageError("each user turns it on for themselves, so leave out NAME");
    return cluster.remove(user_path(asked.body.at("NAME")) + "/totp");
  }
  json request;
  if (turns_on) {
    request = cluster.post("/v1/me/totp", json::object());
    print_note(
        printable("Give your authenticator app this secret: " + field_text(request, "secret")));
    print_note(printable("or this link: " + field_text(request, "uri")));
  }
  request["password"] = ask_for("Password");
  request["code"] = ask_for("Code", false);
  return turns_on ? cluster.put("/v1/me/totp", request)
                  : cluster.change("/v1/me/totp/off", request);
}

}  // namespace

void add_sign_in_commands(CLI::App& app) {
  RequestCommand(app, "login", "Sign in with a password, and print a token for 12 hours", log_in,
                 session_report)
      .value("USER", "", "Your name; by default it asks")
      .needs_no_token();
  const RequestCommand logout(
      app, "logout", "End the token from `hh login` that is in use",
      [](ClusterClient& cluster, Asked&) { return cluster.remove("/v1/me/token"); },
      RequestCommand::says("signed out"));
  CLI::App& users = *app.get_subcommand("user");
  RequestCommand(users, "password", "Set a password, from the terminal or standard input",
                 set_password, RequestCommand::says("{0} has a new password"))
      .value("NAME", "", "For an administrator: whose (default: yours)");
  RequestCommand(users, "totp", "Turn one-time codes on or off", set_totp,
                 RequestCommand::says("TOTP is {1}"))
      .other("STATE", "on or off")
      .value("NAME", "", "For an administrator: whose to turn off (default: yours)");
}

}  // namespace hh::cli
