// Users, tokens, projects, shares and the audit log. Each command is one request.
#include "apps/hh/commands.hpp"
#include "apps/hh/flag_values.hpp"
#include "apps/hh/flags.hpp"
#include "apps/hh/local/home_files.hpp"
#include "apps/hh/output/access_reports.hpp"
#include "apps/hh/output/console.hpp"
#include "apps/hh/output/reports.hpp"
#include "runtime/base/text.hpp"
#include "runtime/client/cluster_client.hpp"
#include "runtime/client/local_home.hpp"
#include "runtime/model/table/table_name.hpp"
#include "runtime/net/http/percent.hpp"

namespace hh::cli {
namespace {

using nlohmann::json;

struct AccessFlags {
  std::string user;
  std::string project;
  std::string table;
  std::string token_id;
  json request = json::object();
  std::string query;
  bool is_public = false;
  bool json_wanted = false;

  // {0} is the user, {1} the project, {2} the table and {3} the token's id.
  std::string path(const char* form, const ClusterClient& cluster) const {
    using http::percent_encode;
    return fmt::format(fmt::runtime(form), percent_encode(user), percent_encode(project),
                       std::string_view(form).starts_with("{2}") ? cluster.table_path(table) : "",
                       percent_encode(token_id));
  }
};

using AccessReport = std::function<std::string(const json&)>;

// What a change did besides what its command says.
void note_side_effects(const json& reply, const AccessFlags& flags) {
  if (!reply.is_object()) return;
  for (const json& token : reply.value("ended_tokens", json::array())) {
    if (token.at("id") == flags.token_id) continue;
    print_note(printable(fmt::format("note: token {} of {} has ended too", field_text(token, "id"),
                                     name_text(token, "user"))));
  }
  if (const json before = reply.value("previous_role", json());
      !before.is_null() && before != flags.request.at("role")) {
    print_note(
        printable(fmt::format("note: {} was a data {}, and is now a data {}", flags.user,
                              before.get<std::string>(), field_text(flags.request, "role"))));
  }
}

json rotate_token(ClusterClient& cluster, const AccessFlags& flags) {
  json token = cluster.change("/v1/me/rotate", flags.request);
  // Or the local cluster's file would hold a secret that has just ended.
  if (environment_variable("HH_TOKEN").find_first_not_of(" \t\r\n") == std::string::npos)
    write_home_file(local_home() / "token", field_text(token, "secret") + "\n");
  return token;
}

json add_users(ClusterClient& cluster, const AccessFlags& flags) {
  json request = flags.request;
  if (request.contains("name")) return cluster.change("/v1/users", request);
  if (!request.contains("from")) throw UsageError("NAME is required, or --from");
  if (request.contains("admin")) throw UsageError("--admin is for one user");
  std::istringstream lines(FlagValue{"--from", field_text(request, "from")}.file_content());
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (!clean_name(line).empty()) request["names"].push_back(line);
  }
  return cluster.change("/v1/user-batches", request);
}

std::string secrets_report(const json& tokens) {
  std::string text;
  for (const json& token : tokens)
    text +=
        fmt::format("{}\t{}\n", printable(field_text(token, "user")), field_text(token, "secret"));
  return text;
}

std::string share_path(const ClusterClient& cluster, const AccessFlags& flags) {
  if (flags.project.empty() != flags.is_public)
    throw UsageError("name a PROJECT, or pass --public");
  return flags.path(flags.is_public ? "{2}/public" : "{2}/shares/{1}", cluster);
}

class AccessCommands {
 public:
  explicit AccessCommands(CLI::App& app) {
    add(app, "whoami", "Show your user, token and projects", get("/v1/me"), caller_report);
    add_user_commands(*app.add_subcommand("user", "Manage users")->require_subcommand(1));
    add_token_commands(*app.add_subcommand("token", "Make, list, rotate and revoke tokens")
                            ->require_subcommand(1));
    auto& projects = *app.add_subcommand("project", "Manage projects, members and quotas")
                          ->require_subcommand(1);
    add_project_commands(projects);
    add_member_commands(projects);
    add_share_commands(app);
    add_audit_command(app);
  }

 private:
  // The callbacks keep the flags alive, so these may refer to them, but not to this object.
  using Ask = std::function<json(ClusterClient&, const AccessFlags&)>;

  CLI::App& add(CLI::App& parent, const char* name, const char* help, const Ask& ask,
                const AccessReport& report) {
    auto& command = *parent.add_subcommand(name, help);
    add_json_flag(command, flags_->json_wanted);
    return *command.callback([flags = flags_, ask, report] {
      ClusterClient cluster(ClusterAddress::from_environment());
      const json reply = ask(cluster, *flags);
      note_side_effects(reply, *flags);
      flags->json_wanted ? print_json(reply) : print_result(report(reply));
    });
  }

  static Ask get(const char* path) {
    return [path](ClusterClient& cluster, const AccessFlags& f) {
      return cluster.get(f.path(path, cluster) + f.query);
    };
  }
  static Ask post(const char* path) {
    return [path](ClusterClient& cluster, const AccessFlags& f) {
      return cluster.change(path, f.request);
    };
  }
  // `needed` names the flags of which it must have one.
  static Ask put(const char* path, const char* needed = nullptr) {
    return [path, needed](auto& cluster, auto& f) {
      if (needed != nullptr && f.request.empty())
        throw UsageError(fmt::format("{} is required", needed));
      return cluster.put(f.path(path, cluster), f.request);
    };
  }
  static Ask remove(const char* path) {
    return [path](auto& cluster, auto& f) { return cluster.remove(f.path(path, cluster)); };
  }
  static std::string secret_report(const json& token) {
    print_note(fmt::format("note: this is token {} of {}, and is not shown again",
                           field_text(token, "id"), printable(field_text(token, "user"))));
    return field_text(token, "secret") + "\n";
  }
  // With the same places as AccessFlags::path().
  AccessReport says(const char* text) const {
    return [&f = *flags_, text](const json&) {
      return printable(fmt::format(fmt::runtime(text), f.user, f.project, f.table, f.token_id)) +
             "\n";
    };
  }

  CLI::Option* add_field(CLI::App& command, const char* flag, const char* form, const char* help,
                         const char* field) {
    return add_value_flag(command, flag, form, help, [&f = *flags_, field](FlagValue value) {
      f.request[field] = value.text;
    });
  }
  void add_parameter(CLI::App& command, const char* name, const char* form, const char* help) {
    add_value_flag(command, std::string("--") + name, form, help,
                   [&f = *flags_, name](FlagValue value) {
                     f.query += fmt::format("{}{}={}", f.query.empty() ? '?' : '&', name,
                                            http::percent_encode(value.text));
                   });
  }
  void add_expiry(CLI::App& command) {
    add_value_flag(
        command, "--expires", "DURATION",
        "How long the token lasts, such as 12h or 90d (default: for ever)",
        [&f = *flags_](FlagValue value) { f.request["expires_in_s"] = seconds_in(value); });
  }

  void add_user_commands(CLI::App& family) {
    auto& adding =
        add(family, "add", "Add a user, and print its token", add_users, [](const json& reply) {
          return reply.is_array() ? secrets_report(reply) : secret_report(reply);
        });
    auto* name = add_field(adding, "NAME", "", "The new user's name", "name");
    add_field(adding, "--from", "FILE", "Add up to 10,000, whose names are its lines", "from")
        ->excludes(name);
    adding.add_flag_callback(
        "--admin", [&f = *flags_] { f.request["admin"] = true; }, "Make it an administrator");
    add_expiry(adding);
    add(family, "ls", "List the users", get("/v1/users"), users_report);
    auto& setting = add(family, "set", "Change what a user is, or how they sign in",
                        put("/v1/users/{0}", "--admin, --sign-in or --unlock"),
                        [](const json& user) { return users_report(json::array({user})); });
    add_text_argument(setting, "NAME", "The user", flags_->user);
    add_value_flag(setting, "--admin", "on|off", "Whether it is an administrator",
                   [&f = *flags_](FlagValue value) { f.request["admin"] = value.is_on(); });
    add_field(setting, "--sign-in", "none|ldap|oidc",
              "Link it to the next such sign-in by this name", "sign_in");
    setting.add_flag_callback(
        "--unlock", [&f = *flags_] { f.request["unlock"] = true; }, "Forget its failed attempts");
    auto& removing = add(family, "remove", "Remove a user, with its tokens and memberships",
                         remove("/v1/users/{0}"), says("removed user {0}"));
    add_text_argument(removing, "NAME", "The user", flags_->user);
  }

  void add_token_commands(CLI::App& family) {
    auto& creating = add(family, "create", "Print a new token", post("/v1/tokens"), secret_report);
    add_field(creating, "--project", "NAME", "Limit it to this project", "project");
    add_field(creating, "--user", "NAME", "For an administrator: whose it is (default: yours)",
              "user");
    add_field(creating, "--label", "TEXT", "What it is for", "label");
    add_expiry(creating);
    add_parameter(add(family, "ls", "List tokens", get("/v1/tokens"), tokens_report), "user",
                  "NAME", "For an administrator: whose (default: yours)");
    add(family, "rotate", "Print a new secret for the token in use, and end its old one",
        rotate_token, secret_report);
    auto& revoking = add(family, "revoke", "End a token and all that were made with it, at once",
                         remove("/v1/tokens/{3}"), says("revoked token {3}"));
    add_value_flag(
        revoking, "ID", "", "As `hh token ls` lists it",
        [&f = *flags_](FlagValue value) {
          // Not refuse(), which would repeat what may be the token itself.
          if (value.text.size() != 16)
            throw UsageError(
                "ID is the 16 characters that `hh token ls` or `hh whoami` shows, not the token");
          f.token_id = value.text;
        })
        ->required();
  }

  void add_project_commands(CLI::App& family) {
    auto& creating =
        add(family, "create", "Make a project", post("/v1/projects"), [](const json& project) {
          if (project.at("members").empty())
            print_note("note: it has no members; `hh project add-member` adds one");
          return "created project " + printable(field_text(project, "name")) + "\n";
        });
    add_field(creating, "NAME", "", "Its name", "name")->required();
    add_field(creating, "--owner", "USER", "Its first data owner", "owner");
    add(family, "ls", "List your projects, or for an administrator all", get("/v1/projects"),
        projects_report);
    auto& showing = add(family, "show", "Show a project's members, shares and storage",
                        get("/v1/projects/{1}"), project_report);
    auto& removing = add(family, "remove", "Remove a project that has no tables",
                         remove("/v1/projects/{1}"), says("removed project {1}"));
    auto& limiting = add(family, "quota", "Limit a project's storage and CPU time",
                         put("/v1/projects/{1}/quota", "SIZE or --cpu"), [](const json& project) {
                           return projects_report(json::array({project}));
                         });
    for (auto* command : {&showing, &removing, &limiting})
      add_text_argument(*command, "PROJECT", "The project", flags_->project);
    add_value_flag(limiting, "SIZE", "", "Of one replica, such as 500GiB; or none",
                   [&f = *flags_](FlagValue value) {
                     f.request["bytes"] =
                         value.text == "none" ? json() : json(value.text == "0" ? 0 : value.size());
                   });
    add_value_flag(limiting, "--cpu", "DURATION", "For each month, such as 500h; or none",
                   [&f = *flags_](FlagValue value) {
                     f.request["cpu_s"] = value.text == "none" ? json() : json(seconds_in(value));
                   });
  }

  void add_member_commands(CLI::App& family) {
    auto& adding = add(family, "add-member", "Add a user to a project, or change its role",
                       put("/v1/projects/{1}/members/{0}"), project_report);
    auto& removing =
        add(family, "remove-member", "Remove a user from a project",
            remove("/v1/projects/{1}/members/{0}"), says("{0} is not a member of {1} now"));
    for (auto* command : {&adding, &removing}) {
      add_text_argument(*command, "PROJECT", "The project", flags_->project);
      add_text_argument(*command, "USER", "The user", flags_->user);
    }
    add_value_flag(adding, "--role", "owner|scientist",
                   "An owner changes and shares; a scientist only reads",
                   [&f = *flags_](FlagValue value) {
                     if (value.text != "owner" && value.text != "scientist")
                       value.refuse("owner or scientist");
                     f.request["role"] = value.text;
                   })
        ->required();
  }

  void add_share_commands(CLI::App& app) {
    const auto says_either = [this](const char* of_project, const char* of_public) {
      return [&f = *flags_, one = says(of_project), other = says(of_public)](const json& reply) {
        return f.is_public ? other(reply) : one(reply);
      };
    };
    auto& sharing = add(
        app, "share", "Let another project, or anyone, read a table",
        [](auto& cluster, auto& f) { return cluster.put(share_path(cluster, f), f.request); },
        says_either("{2} is shared with {1}",
                    "{2} is public: anyone who reaches the cluster can read it"));
    auto& unsharing = add(
        app, "unshare", "End a share, at once",
        [](auto& cluster, auto& f) { return cluster.remove(share_path(cluster, f)); },
        says_either("{2} is not shared with {1} now", "{2} is not public now"));
    for (auto* command : {&sharing, &unsharing}) {
      add_table_argument(*command, flags_->table);
      add_value_flag(*command, "PROJECT", "", "The other project",
                     [&f = *flags_](FlagValue value) { f.project = value.text; });
      command->add_flag("--public", flags_->is_public, "Anyone, even with no token");
    }
  }

  void add_audit_command(CLI::App& app) {
    auto& command = add(app, "audit", "List changes of permissions, and refusals", get("/v1/audit"),
                        [](const json& log) {
                          for (const json& node : log.at("unreachable"))
                            print_note(printable("note: " + node.get<std::string>() +
                                                 " did not answer, so its refusals are missing"));
                          return audit_report(log);
                        });
    add_parameter(command, "project", "NAME", "Only this project's");
    add_parameter(command, "limit", "N", "How many of the newest (default: 100)");
    add_parameter(command, "before", "TIME", "Only earlier ones");
  }

  std::shared_ptr<AccessFlags> flags_ = std::make_shared<AccessFlags>();
};

}  // namespace

void add_access_commands(CLI::App& app) { const AccessCommands commands(app); }

}  // namespace hh::cli
