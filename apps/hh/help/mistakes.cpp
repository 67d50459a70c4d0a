#include <fmt/format.h>

#include <map>
#include <numeric>

#include "apps/hh/help/help.hpp"
#include "runtime/base/text.hpp"

namespace hh::cli {
namespace {

// Other programs' words for our commands.
const std::map<std::string_view, std::string_view> usual_words{
    {"start", "up"},     {"stop", "down"}, {"list", "ls"}, {"tables", "ls"},
    {"load", "publish"}, {"query", "sql"}, {"rm", "drop"}};

std::size_t edits_between(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

// "; did you mean --where?", or nothing.
std::string suggestion(std::string_view typed, const std::vector<std::string>& names) {
  const auto edits = [&](const std::string& name) { return edits_between(typed, name); };
  const auto nearest = std::ranges::min_element(names, {}, edits);
  const std::size_t most = typed.size() <= 4 ? 1 : 2;
  if (nearest == names.end() || edits(*nearest) > most) return "";
  return fmt::format("; did you mean {}?", *nearest);
}

std::string explain_command(const CLI::App& family, std::string_view typed) {
  std::vector<std::string> names;
  for (const auto* member : family.get_subcommands({})) names.push_back(member->get_name());
  if (family.get_parent() != nullptr)
    return fmt::format("`{}` takes one of: {}", full_name(family), fmt::join(names, ", "));
  const auto usual = usual_words.find(typed);
  return in_quotes(typed) + " is not a command" +
         suggestion(usual == usual_words.end() ? typed : usual->second, names);
}

std::string explain_extras(const CLI::App& command, const std::vector<std::string>& extras) {
  const std::string& first = extras.front();
  if (!first.starts_with('-') || first == "-") {
    return fmt::format("{} is one argument too many; put a value that holds spaces in quotes",
                       in_quotes(first));
  }
  std::vector<std::string> flags;
  for (const auto* option : command.get_options()) {
    for (const auto& name : option->get_lnames()) flags.push_back("--" + name);
  }
  const std::string flag = first.substr(0, first.find('='));
  if (std::ranges::count(flags, flag) > 0) return flag + " goes after the command";
  return fmt::format("`{}` has no flag {}{}", full_name(command), in_quotes(flag),
                     suggestion(flag, flags));
}

}  // namespace

const CLI::App& chosen_command(const CLI::App& app) {
  const CLI::App* chosen = &app;
  while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
  return *chosen;
}

std::string explain(const CLI::App& app, const CLI::ParseError& error,
                    std::span<const std::string> words) {
  const CLI::App& command = chosen_command(app);
  if (!command.get_subcommands({}).empty()) return explain_command(command, words.front());
  // A misspelt flag is the likelier cause, even if CLI11 first misses a required one.
  auto extras = app.remaining(true);
  std::erase(extras, "--");
  if (!extras.empty()) return explain_extras(command, extras);
  if (dynamic_cast<const CLI::RequiredError*>(&error) == nullptr) return error.what();
  const std::string examples = examples_of(command);
  return fmt::format("{}, as in\n{}", error.what(), examples.substr(0, examples.find('\n')));
}

}  // namespace hh::cli
