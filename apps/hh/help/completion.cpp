// Each shell's script only asks `hh --complete WORD...`, so it never goes out of date. That prints
// a line for each choice: its text, a tab and what it is. It exits with 1 where a file's name fits.
#include <fmt/core.h>

#include <map>

#include "apps/hh/flags.hpp"
#include "apps/hh/help/help.hpp"
#include "apps/hh/output/console.hpp"
#include "runtime/base/error.hpp"
#include "runtime/client/cluster_client.hpp"
#include "runtime/model/table/table_name.hpp"

namespace hh::cli {
namespace {

const std::map<std::string_view, std::string_view> shell_scripts{
    {"bash", R"script(_hh() {
  local choices choice words=("${COMP_WORDS[@]:1:COMP_CWORD}")
  COMPREPLY=()
  if ! choices=$("${1/#\~\//$HOME/}" --complete "${words[@]//\\/}" 2>/dev/null); then
    compopt -o default 2>/dev/null
    return
  fi
  while IFS=$'\t' read -r choice _; do
    [[ -z $choice ]] || COMPREPLY+=("$(printf %q "$choice")")
  done <<<"$choices"
  COMPREPLY=("${COMPREPLY[@]//\\,/,}")
}
complete -F _hh hh
)script"},
    {"zsh", R"script(#compdef hh
_hh() {
  local lines
  local -a choices
  lines=$(${words[1]/#\~\//$HOME/} --complete "${(@Q)words[2,CURRENT]}" 2>/dev/null) || { _files; return }
  choices=(${(f)lines})
  compadd -- "${(@)choices%%$'\t'*}"
}
if [[ $funcstack[1] == _hh ]]; then _hh; else compdef _hh hh; fi
)script"},
    {"fish", R"script(function __hh_complete
    set -l words (commandline -opc)
    set -l start (commandline -ct | string unescape)
    $words[1] --complete $words[2..] "$start" 2>/dev/null; or __fish_complete_path "$start"
end
complete -c hh -f -a '(__hh_complete)'
)script"}};

// The command line up to the word that is being typed.
struct Typed {
  const CLI::App* command;
  const CLI::Option* awaited = nullptr;  // The flag whose value comes next.
  std::vector<std::string> arguments;
  std::string project;

  void take(const std::string& word) {
    if (awaited != nullptr) {
      if (word == "=") return;  // bash makes three words of --flag=value.
      if (awaited->check_lname("project")) project = word;
      awaited = nullptr;
    } else if (word.starts_with("--")) {
      // Every command has --project, which may also stand before it.
      const auto* owner =
          command->get_parent() == nullptr ? command->get_subcommand("ls") : command;
      const auto* flag = owner->get_option_no_throw(word.substr(0, word.find('=')));
      if (flag == nullptr || flag->get_type_size() == 0) return;
      awaited = flag;
      if (const auto equals = word.find('='); equals != word.npos) take(word.substr(equals + 1));
    } else if (const auto members = command->get_subcommands(
                   [&](const CLI::App* member) { return member->check_name(word); });
               !members.empty()) {
      command = members.front();
    } else {
      arguments.push_back(word);
    }
  }

  const CLI::Option* next_argument() const {
    const auto all = command->get_options([](const auto* one) { return one->get_positional(); });
    if (arguments.size() < all.size()) return all[arguments.size()];
    return !all.empty() && all.back()->get_expected_max() > 1 ? all.back() : nullptr;
  }
};

class Completer {
 public:
  Completer(Typed typed, std::string start) : typed_(std::move(typed)), start_(std::move(start)) {
    // zsh and fish give --flag=value as one word, and replace all of it.
    const auto equals = start_.find('=');
    if (!start_.starts_with("--") || equals == std::string::npos) return;
    typed_.take(start_.substr(0, equals));
    flag_ = start_.substr(0, equals + 1);
    start_.erase(0, equals + 1);
  }

  bool print() {
    if (typed_.awaited != nullptr) return offer_values(*typed_.awaited);
    if (start_.starts_with('-')) {
      for (const auto* option : typed_.command->get_options()) {
        for (const auto& name : option->get_lnames()) offer("--" + name, option->get_description());
      }
      return true;
    }
    for (const auto* member : typed_.command->get_subcommands({}))
      offer(member->get_name(), member->get_description());
    const auto* argument = typed_.next_argument();
    return argument == nullptr || offer_values(*argument);
  }

 private:
  void offer(const std::string& choice, const std::string& meaning = "") const {
    if (!choice.starts_with(start_) || printable(choice) != choice) return;
    print_result(fmt::format("{}{}\t{}\n", flag_, choice, meaning.substr(0, meaning.find('\n'))));
  }

  // Help and completion read the same placeholders, such as FILE and on|off.
  bool offer_values(const CLI::Option& option) {
    const std::string name = option.get_name(option.get_positional());
    const std::string form = option.get_type_name().empty() ? name : option.get_type_name();
    if (form == "FILE" || form == "DIR") return false;
    if (form.find('|') != form.npos) {
      for (const auto& choice : CLI::detail::split(form, '|')) offer(choice);
    } else if (form == "TABLE") {
      offer_tables();
    } else if (form == "PROJECT" || name == "--project") {
      offer_names(cluster().get("/v1/projects"));
    } else if (form == "NAME" && full_name(*typed_.command).starts_with("hh node ")) {
      offer_names(cluster().get("/v1/cluster").at("nodes"));
    } else if (std::ranges::count(column_flags, name) > 0 && !typed_.arguments.empty()) {
      const auto table = cluster().get(cluster().table_path(typed_.arguments.front()));
      offer_names(table.at("columns"), start_.substr(0, start_.rfind(',') + 1));
    }
    return true;
  }

  void offer_tables() {
    const std::string here = TableName::parse("any", cluster().address().project).project + ".";
    const bool dropped = typed_.command->get_name() == "undrop";
    for (const auto& table : cluster().get(dropped ? "/v1/tables?dropped=true" : "/v1/tables")) {
      const std::string name = table.at("name");
      const bool shorten = name.starts_with(here) && !start_.starts_with(here);
      offer(shorten ? name.substr(here.size()) : name);
    }
  }

  void offer_names(const nlohmann::json& items, const std::string& before = "") const {
    for (const auto& item : items) offer(before + item.at("name").get<std::string>());
  }

  ClusterClient& cluster() {
    if (!cluster_) {
      auto address = ClusterAddress::from_environment();
      if (!typed_.project.empty()) address.project = typed_.project;
      constexpr http::Millis keystroke(500);
      cluster_.emplace(address, http::Patience{keystroke, keystroke, keystroke, keystroke});
    }
    return *cluster_;
  }

  static constexpr std::array<std::string_view, 8> column_flags{
      "--by",           "--column",      "--columns",  "--drop",
      "--order-column", "--primary-key", "--shard-by", "--sort-by"};
  Typed typed_;
  std::string flag_;
  std::string start_;
  std::optional<ClusterClient> cluster_;
};

}  // namespace

void add_completion_command(CLI::App& app) {
  auto& command =
      *app.add_subcommand("completion", "Print the script that makes a shell's Tab work");
  const auto print_script = [](FlagValue shell) {
    if (!shell_scripts.contains(shell.text)) shell.refuse("bash, zsh or fish");
    print_result(shell_scripts.at(shell.text));
  };
  add_value_flag(command, "SHELL", "bash|zsh|fish", "The shell", print_script)->required();
}

bool print_completions(const CLI::App& app, std::vector<std::string> words) {
  if (words.empty() || words.back() == "=") words.emplace_back();
  Typed typed{&app};
  for (const auto& word : std::span(words).first(words.size() - 1)) typed.take(word);
  try {
    return Completer(std::move(typed), words.back()).print();
  } catch (const Error&) {
    return true;  // With no cluster, it has no names to offer.
  }
}

}  // namespace hh::cli
