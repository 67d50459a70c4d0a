// The Python package runs these commands and parses their arguments. Their flags stand here too,
// for --help and completion.
#include <unistd.h>

#include "apps/hh/commands.hpp"
#include "apps/hh/flags.hpp"
#include "runtime/base/error.hpp"
#include "runtime/client/python_command.hpp"

namespace hh::cli {
namespace {

[[noreturn]] void run_python(const char* module, std::span<const std::string> rest) {
  std::vector<std::string> arguments = python_command(module);
  const std::string python = arguments.front();
  arguments.insert(arguments.end(), rest.begin(), rest.end());
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(), [](auto& text) { return text.data(); });

  execvp(python.c_str(), pointers.data());
  fail(Code::io, "cannot run {}: {}; set HH_PYTHON to a Python that has the hippos package", python,
       std::generic_category().message(errno));
}

}  // namespace

void add_python_commands(CLI::App& app) {
  const auto unused = [](FlagValue) {};
  auto& sql = *app.add_subcommand("sql", "Run a SQL statement over tables");
  add_value_flag(sql, "QUERY", "", "A statement; without it, a prompt, or statements on stdin",
                 unused);
  add_value_flag(sql, "--format", row_formats, row_formats_help, unused);
  sql.add_flag("--json")->description("The same as --format jsonl");
  add_value_flag(sql, "--output", "FILE", "Write here; replaced only if the query succeeds",
                 unused);
  sql.add_flag("--local")->description("Run it on this machine, and not on a node");
  sql.add_flag("--stats")->description("End stderr with a JSON line of what was read");

  app.add_subcommand("spark-conf", "Print the settings that connect Spark, without any token")
      ->add_flag("--json")
      ->description("Print JSON, and not the format of spark-defaults.conf");
}

void run_if_python_command(std::span<const std::string> words) {
  const auto flags_end = std::ranges::find(words, "--");
  const auto asks_help = [](const std::string& word) { return word == "--help" || word == "-h"; };
  if (words.empty() || std::any_of(words.begin(), flags_end, asks_help)) return;
  if (words.front() == "sql") run_python("hippos.sql", words.subspan(1));
  if (words.front() == "spark-conf") run_python("hippos.spark", words.subspan(1));
}

}  // namespace hh::cli
