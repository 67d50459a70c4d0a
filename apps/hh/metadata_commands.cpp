#include "apps/hh/commands.hpp"
#include "apps/hh/flags.hpp"
#include "apps/hh/output/access_reports.hpp"
#include "apps/hh/output/console.hpp"
#include "apps/hh/output/reports.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/client/cluster_client.hpp"
#include "runtime/model/types/json_depth.hpp"
#include "runtime/net/http/exact_numbers.hpp"
#include "runtime/net/http/percent.hpp"

namespace hh::cli {
namespace {

struct MetadataFlags {
  std::string table;
  std::optional<std::string> column;
  nlohmann::json request = nlohmann::json::object();
  std::string words;
  std::optional<std::uint64_t> if_version;
  bool peers = false;
  bool json = false;
};

nlohmann::json parse_flags_json(std::string_view flag, const std::string& text) {
  static constexpr int max_depth = 63;
  check_json_depth(text, flag, max_depth);
  http::check_exact_numbers(text);
  try {
    return nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    fail(Code::invalid, "{} is not JSON: {}", flag, printable(error.what()));
  }
}

nlohmann::json json_in_file(std::string_view flag, std::string_view path) {
  return parse_flags_json(flag, FlagValue{flag, path}.file_content());
}

void print_metadata(const MetadataFlags& flags, nlohmann::json subject) {
  if (flags.column) {
    const nlohmann::json columns = subject.at("columns");
    const auto found =
        std::find_if(columns.begin(), columns.end(), [&](const nlohmann::json& column) {
          return fold_case(field_text(column, "name")) == fold_case(*flags.column);
        });
    if (found == columns.end())
      fail(Code::invalid, "there is no column {}; `hh describe` lists them",
           in_quotes(*flags.column));
    subject = *found;
  }
  flags.json ? print_json(subject) : print_result(metadata_report(subject));
}

void run_meta_get(const MetadataFlags& flags) {
  ClusterClient cluster(ClusterAddress::from_environment());
  print_metadata(flags, cluster.get(cluster.table_path(flags.table) + "/meta"));
}

void run_meta_set(MetadataFlags flags) {
  if (flags.request.empty()) throw UsageError("say what to set");
  if (flags.if_version) flags.request["if_version"] = *flags.if_version;
  if (flags.column) flags.request["column"] = *flags.column;
  ClusterClient cluster(ClusterAddress::from_environment());
  print_metadata(flags, cluster.change(cluster.table_path(flags.table) + "/meta", flags.request));
}

void run_peer_search(const MetadataFlags& flags) {
  const auto found = ClusterClient(ClusterAddress::from_environment())
                         .get("/v1/peer-search?q=" + http::percent_encode(flags.words));
  for (const auto& fault : found.at("faults"))
    print_note(
        printable("note: peer " + field_text(fault, "peer") + ": " + field_text(fault, "message")));
  if (flags.json) return print_json(found);
  found.at("hits").empty()
      ? print_note("no public table of a peer has all of those words; `hh peer ls` lists the peers")
      : print_result(peer_search_report(found.at("hits")));
}

void run_search(const MetadataFlags& flags) {
  if (flags.peers) return run_peer_search(flags);
  const auto tables = ClusterClient(ClusterAddress::from_environment())
                          .get("/v1/search?q=" + http::percent_encode(flags.words));
  if (flags.json) return print_json(tables);
  tables.empty() ? print_note("no table that you may read has all of those words")
                 : print_result(search_report(tables));
}

void add_set_flags(CLI::App& command, nlohmann::json& request) {
  add_value_flag(command, "--description", "TEXT", "What it holds",
                 [&](FlagValue value) { request["description"] = value.text; });
  add_value_flag(command, "--tags", "a,b", "All of its tags", [&](FlagValue value) {
    request["tags"] = value.text.empty() ? std::vector<std::string>() : value.names();
  });
  add_value_flag(command, "--data", "JSON", "Any JSON, or @FILE; null removes it",
                 [&](FlagValue value) {
                   request["data"] = value.text.starts_with('@')
                                         ? json_in_file(value.flag, value.text.substr(1))
                                         : parse_flags_json(value.flag, std::string(value.text));
                 });
  add_value_flag(command, "--schema", "FILE",
                 "A JSON Schema that the data must fit from now on; '' removes it",
                 [&](FlagValue value) {
                   request["schema"] =
                       value.text.empty() ? nlohmann::json() : json_in_file(value.flag, value.text);
                 });
  command.add_flag_callback("--clear", [&] { request["clear"] = true; }, "First remove all four");
}

}  // namespace

void add_metadata_commands(CLI::App& app) {
  const auto flags = std::make_shared<MetadataFlags>();
  auto& family =
      *app.add_subcommand("meta", "Show or set descriptions, tags and data")->require_subcommand(1);
  auto& getting = *family.add_subcommand("get", "Show a table's metadata")->callback([flags] {
    run_meta_get(*flags);
  });
  auto& setting = *family.add_subcommand("set", "Change it, in one commit")->callback([flags] {
    run_meta_set(*flags);
  });
  for (auto* command : {&getting, &setting}) {
    add_table_argument(*command, flags->table);
    add_value_flag(*command, "--column", "NAME", "A column's, instead of the table's",
                   [flags](FlagValue value) { flags->column = value.text; });
    add_json_flag(*command, flags->json);
  }
  add_set_flags(setting, flags->request);
  add_if_version_flag(setting, [flags](std::uint64_t version) { flags->if_version = version; });

  auto& search =
      *app.add_subcommand("search", "Find tables by words in their names, columns and metadata");
  add_list_argument(search, "WORDS", "A table must have them all",
                    [flags](FlagValue value) { (flags->words += value.text) += ' '; });
  search.add_flag("--peers", flags->peers, "Search the public tables of other clusters instead");
  add_json_flag(search, flags->json);
  search.callback([flags] { run_search(*flags); });
}

}  // namespace hh::cli
