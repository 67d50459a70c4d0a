// Builds commands that send one request and print its reply.
#pragma once

#include "apps/hh/flags.hpp"
#include "apps/hh/output/console.hpp"
#include "apps/hh/output/reports.hpp"
#include "runtime/base/error.hpp"
#include "runtime/client/cluster_client.hpp"
#include "runtime/client/local_home.hpp"
#include "runtime/model/table/table_name.hpp"
#include "runtime/net/http/percent.hpp"

namespace hh::cli {

// What a command's arguments and flags have said.
struct Asked {
  std::string name;   // Of something in a project: project.name, or a name in --project.
  std::string other;  // A second argument.
  nlohmann::json body = nlohmann::json::object();
  bool json_wanted = false;
  bool needs_token = true;
  std::optional<Error> failure;  // To end with, once the reply has been printed.

  TableName qualified(const ClusterClient& cluster) const {
    return TableName::parse(name, cluster.address().project);
  }
  // "/v1/projects/PROJECT/KIND/NAME"
  std::string path(const ClusterClient& cluster, std::string_view kind) const {
    const TableName full = qualified(cluster);
    return fmt::format("/v1/projects/{}/{}/{}", http::percent_encode(full.project), kind,
                       http::percent_encode(full.table));
  }
};

class RequestCommand {
 public:
  using Send = std::function<nlohmann::json(ClusterClient&, Asked&)>;
  using Report = std::function<std::string(const nlohmann::json&, const Asked&)>;

  RequestCommand(CLI::App& family, const char* name, const char* help, const Send& send,
                 const Report& report)
      : command_(*family.add_subcommand(name, help)) {
    add_json_flag(command_, asked_->json_wanted);
    command_.callback([asked = asked_, send, report] {
      ClusterClient cluster(asked->needs_token ? ClusterAddress::from_environment()
                                               : address_without_token());
      const nlohmann::json reply = send(cluster, *asked);
      asked->json_wanted ? print_json(reply) : print_result(report(reply, *asked));
      if (asked->failure) throw *asked->failure;
    });
  }

  // A report that lays out the reply, and one that fills {0} and {1} with the two arguments.
  static Report shows(std::string (*lay_out)(const nlohmann::json&)) {
    return [lay_out](const nlohmann::json& reply, const Asked&) { return lay_out(reply); };
  }
  static Report says(const char* text) {
    return [text](const nlohmann::json&, const Asked& asked) {
      return printable(fmt::format(fmt::runtime(text), asked.name, asked.other)) + "\n";
    };
  }

  RequestCommand& name(const char* help, const char* argument = "NAME") {
    add_text_argument(command_, argument, help, asked_->name);
    return *this;
  }
  RequestCommand& other(const char* argument, const char* help) {
    add_text_argument(command_, argument, help, asked_->other);
    return *this;
  }

  // These set a field of the body, which is the flag's name with underscores for dashes.
  using Convert = std::function<nlohmann::json(FlagValue)>;
  RequestCommand& value(const std::string& flag, const char* form, const char* help,
                        const Convert& convert = as_text) {
    last_ = add_value_flag(command_, flag, form, help,
                           [asked = asked_, field = field_of(flag), convert](FlagValue given) {
                             asked->body[field] = convert(given);
                           });
    return *this;
  }
  RequestCommand& values(const std::string& flag, const char* form, const char* help) {
    const auto add = [asked = asked_, field = field_of(flag)](FlagValue given) {
      asked->body[field].push_back(given.text);
    };
    add_value_flag(command_, flag, form, help, add, Repeats::yes);
    return *this;
  }
  // The command's last arguments, of which there may be none.
  RequestCommand& rest(const char* argument, const char* field, const char* help) {
    const auto add = [asked = asked_, field](FlagValue given) {
      asked->body[field].push_back(given.text);
    };
    add_value_flag(command_, argument, "", help, add, Repeats::yes)
        ->expected(1, -1)
        ->allow_extra_args();
    return *this;
  }
  RequestCommand& flag(const std::string& flag, const char* help) {
    command_.add_flag_callback(
        flag, [asked = asked_, field = field_of(flag)] { asked->body[field] = true; }, help);
    return *this;
  }
  RequestCommand& needs_no_token() {
    asked_->needs_token = false;
    return *this;
  }
  RequestCommand& required() {
    last_->required();
    return *this;
  }

  static nlohmann::json as_text(FlagValue given) { return given.text; }
  static nlohmann::json as_names(FlagValue given) { return given.names(); }

 private:
  static std::string field_of(std::string flag) {
    flag.erase(0, flag.find_first_not_of('-'));
    std::ranges::replace(flag, '-', '_');
    return flag;
  }

  CLI::App& command_;
  CLI::Option* last_ = nullptr;
  std::shared_ptr<Asked> asked_ = std::make_shared<Asked>();
};

// Takes a field out of a body, to send it under another name or in the path.
inline nlohmann::json take_field(nlohmann::json& body, const char* field) {
  nlohmann::json value = body.value(field, nlohmann::json());
  body.erase(field);
  return value;
}

}  // namespace hh::cli
