#include <unistd.h>

#include <atomic>
#include <csignal>
#include <nlohmann/json.hpp>

#include "apps/hh/commands.hpp"
#include "apps/hh/flags.hpp"
#include "apps/hh/output/console.hpp"
#include "apps/hh/output/progress_bar.hpp"
#include "apps/hh/output/publish_reports.hpp"
#include "apps/hh/output/reports.hpp"
#include "hippos/driver.hpp"
#include "runtime/base/env.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/client/cluster_client.hpp"
#include "runtime/net/http/error_body.hpp"

namespace hh::cli {
namespace {

struct PublishFlags {
  PublishOptions options;
  bool json = false;
};

std::atomic<bool> interrupted = false;

void note_interruption(int number) {
  interrupted = true;
  std::signal(number, SIG_DFL);  // A second one ends the program at once.
}

[[noreturn]] void fail_interrupted(const PublishOptions& options) {
  if (options.dry_run) fail(Code::cancelled, "interrupted; a dry run commits nothing");
  fail(Code::cancelled, "interrupted; either all rows were committed or none. {}",
       options.id.empty()
           ? "`hh ls` shows which; with --id, a publish is safe to repeat"
           : "Run the same command again: with its --id, the rows are added only once");
}

PublishResult publish_until_interrupted(PublishOptions options, ProgressBar& progress) {
  options.on_progress = [&](const PublishProgress& now) { progress.update(now); };
  options.on_note = [&](const std::string& note) { progress.note(note); };
  for (const int number : {SIGINT, SIGTERM}) {
    if (std::signal(number, note_interruption) == SIG_IGN) std::signal(number, SIG_IGN);
  }
  keep_freed_memory();
  Driver driver;
  auto result = driver.publish(options);
  while (result.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
    if (interrupted) fail_interrupted(options);
    progress.draw();
  }
  return result.get();
}

void run_publish(const PublishFlags& flags) {
  if (std::ranges::count(flags.options.files, "-") > 0 && isatty(STDIN_FILENO) != 0)
    print_note("Type or paste the rows, then Ctrl-D.");
  ProgressBar progress;
  PublishResult result;
  try {
    result = publish_until_interrupted(flags.options, progress);
  } catch (const Error& error) {
    if (flags.json) print_result(http::error_body(error) + "\n");
    const std::string& table = flags.options.table;
    std::error_code ignored;
    if (error.code() != Code::not_found || !std::filesystem::is_regular_file(table, ignored)) throw;
    fail(Code::not_found, "{}\n{} was taken as the table's name, which goes before the files",
         error.what(), in_quotes(table));
  }
  progress.erase();
  if (flags.json) return print_json(publish_json(result));
  print_result(publish_report(result, flags.options, progress.seconds()));
}

void run_reshard(const PublishFlags& flags) {
  const PublishOptions& wanted = flags.options;
  nlohmann::json request{
      {"shard_by", wanted.shard_by}, {"buckets", wanted.buckets}, {"sharding", wanted.sharding}};
  if (wanted.replicas) request["replicas"] = *wanted.replicas;
  if (wanted.if_version) request["if_version"] = *wanted.if_version;
  for (const auto& [key, source] : wanted.shard_like) request["shard_like"][key] = source;
  ClusterClient cluster(ClusterAddress::from_environment(), {.silence = std::chrono::days(7)});
  const auto result = cluster.post(cluster.table_path(wanted.table) + "/reshard", request);
  for (const auto& note : result.at("notes")) print_note("note: " + note.get<std::string>());
  if (flags.json) return print_json(result);
  const auto table = printable(result.at("table").get<std::string>());
  print_result(result.at("changed").get<bool>()
                   ? fmt::format("resharded {}: version {}\n", table,
                                 result.at("version").get<std::uint64_t>())
                   : fmt::format("{} has that layout already\n", table));
}

template <class Item>
void extend(std::vector<Item>& list, const std::vector<Item>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

std::uint32_t positive(FlagValue value) {
  return static_cast<std::uint32_t>(value.number(1, UINT32_MAX));
}

void add_layout_flags(CLI::App& command, PublishOptions& options) {
  command.option_defaults()->group("Layout");
  add_value_flag(command, "--shard-by", "a,b", "Up to four keys; each has a replica sharded by it",
                 [&](FlagValue value) { options.shard_by = value.names(); });
  add_value_flag(command, "--buckets", "N[,N]", "A power of two, for all keys or for each",
                 [&](FlagValue value) {
                   for (const auto& count : value.names()) {
                     options.buckets.push_back(positive({value.flag, count}));
                   }
                 });
  add_value_flag(command, "--replicas", "N", "Copies (default: one a key, and at least 2)",
                 [&](FlagValue value) { options.replicas = positive(value); });
  add_value_flag(command, "--sharding", "hash|frequency",
                 "Hash by default; frequency evens out skew", [&](FlagValue value) {
                   options.sharding = value.text;
                   if (value.text != "hash" && value.text != "frequency") {
                     value.refuse("hash or frequency");
                   }
                 });
  add_value_flag(
      command, "--shard-like", "a=TABLE.KEY", "Shard key a as another table's key, for joins",
      [&](FlagValue value) { extend(options.shard_like, value.pairs()); }, Repeats::yes);
}

void add_commit_flags(CLI::App& command, PublishOptions& options) {
  command.option_defaults()->group("Commit");
  add_value_flag(command, "--id", "TEXT", "Repeating a publish with the same id adds nothing",
                 [&](FlagValue value) {
                   if (value.text.empty()) value.refuse("some text");
                   options.id = value.text;
                 });
  add_if_version_flag(command, [&](std::uint64_t version) { options.if_version = version; });
  auto* overwrite = command.add_flag("--overwrite", options.overwrite,
                                     "Replace the table's rows and columns, in one commit");
  add_value_flag(command, "--replace-where", "EXPR",
                 "Replace the rows that match; every new row must match too",
                 [&](FlagValue value) {
                   if (value.text.find_first_not_of(" \t\r\n") == std::string_view::npos) {
                     value.refuse("a predicate, such as \"day = '2024-01-31'\"");
                   }
                   options.replace_where = value.text;
                 })
      ->excludes(overwrite);
  command.add_flag("--add-columns", options.add_columns, "Add the columns that the table lacks");
  command.add_flag("--dry-run", options.dry_run,
                   "Check every row and show the result; commit nothing");
  add_value_flag(command, "--slice-size", "BYTES",
                 "The most input that a node's failure repeats (default: 16GiB)",
                 [&](FlagValue value) { options.slice_size = value.size(); });
}

void add_input_flags(CLI::App& command, InputOptions& input) {
  command.option_defaults()->group("Input (detected where not given)");
  add_value_flag(
      command, "--types", "a=TYPE,...",
      "bool, int32, int64, float32, float64, decimal(p,s), date,\n"
      "timestamp, timestamptz, time, string, binary, list<T>,\n"
      "map<K,V> or struct<a:T,...>",
      [&](FlagValue value) { extend(input.types, value.pairs()); }, Repeats::yes);
  command.add_flag_callback(
      "--all-text", [&] { input.all_text = true; }, "Columns not in --types are strings");
  add_value_flag(command, "--delimiter", "C", "One character, or tab",
                 [&](FlagValue value) { input.delimiter = value.character(); });
  command.add_flag_callback(
      "--no-quotes", [&] { input.no_quotes = true; }, "A double quote is ordinary text");
  add_value_flag(command, "--escapes", "STYLE", "What a backslash means: spark, postgres or none",
                 [&](FlagValue value) { input.escapes = value.text; });
  add_value_flag(command, "--records", "KEY", "The JSON array that holds the rows, such as data",
                 [&](FlagValue value) { input.records = value.text; });
  add_value_flag(command, "--sheet", "NAME", "The sheet of an .xlsx workbook that has several",
                 [&](FlagValue value) { input.sheet = value.text; });
  add_value_flag(command, "--skip-lines", "N", "The number of lines above the table",
                 [&](FlagValue value) { input.skip_lines = value.number(0, UINT32_MAX); });
  command.add_flag("--skip-blank-lines", input.skip_blank_lines,
                   "A line with no values is no row, instead of NULLs");
  command.add_flag_callback(
      "--header", [&] { input.header = true; }, "The first line holds names, even if numbers");
  command.add_flag_callback(
      "--no-header", [&] { input.no_header = true; }, "The first line is a row");
  add_value_flag(command, "--columns", "a,b", "Names for the input's columns, in order",
                 [&](FlagValue value) { input.columns = value.names(); });
  add_value_flag(command, "--encoding", "E", "Such as utf-8, utf-16 or windows-1252",
                 [&](FlagValue value) { input.encoding = value.text; });
  add_value_flag(command, "--date-format", "F", "Such as %d/%m/%Y",
                 [&](FlagValue value) { input.date_format = value.text; });
  add_value_flag(command, "--decimal-mark", "C", "A point or a comma",
                 [&](FlagValue value) { input.decimal_mark = value.character(); });
  add_value_flag(
      command, "--null", "TEXT", "Means NULL in every column; may be repeated",
      [&](FlagValue value) { input.nulls.emplace_back(value.text); }, Repeats::yes);
  add_value_flag(command, "--rejects", "FILE",
                 "Put the rows that cannot be read there, and publish the rest",
                 [&](FlagValue value) {
                   if (value.text.empty()) value.refuse("a file's name");
                   input.rejects = value.text;
                 });
  add_value_flag(command, "--chunk-size", "BYTES", "Input sent to a node at a time (default: 2MiB)",
                 [&](FlagValue value) { input.chunk_size = value.size(); });
}

}  // namespace

void add_reshard_command(CLI::App& app) {
  const auto flags = std::make_shared<PublishFlags>();
  auto& command =
      *app.add_subcommand("reshard", "Change a table's keys, buckets or replicas, online");
  add_table_argument(command, flags->options.table);
  add_json_flag(command, flags->json);
  add_if_version_flag(command,
                      [flags](std::uint64_t version) { flags->options.if_version = version; });
  add_layout_flags(command, flags->options);
  command.callback([flags] { run_reshard(*flags); });
}

void add_publish_command(CLI::App& app) {
  const auto flags = std::make_shared<PublishFlags>();
  auto& command = *app.add_subcommand("publish", "Create a table from files, or append to it");
  add_table_argument(command, flags->options.table);
  add_list_argument(command, "FILE",
                    "CSV, JSON, .xlsx, Parquet, ORC or Arrow, also compressed:\n"
                    "files, folders or globs, here or in s3://; - reads stdin",
                    [flags](FlagValue value) { flags->options.files.emplace_back(value.text); });
  add_json_flag(command, flags->json);
  add_layout_flags(command, flags->options);
  add_value_flag(command, "--sort-by", "a,b", "The order that compaction gives the rows",
                 [flags](FlagValue value) { flags->options.sort_by = value.names(); });
  add_value_flag(command, "--primary-key", "a,b",
                 "A row replaces the one with the same values of these",
                 [flags](FlagValue value) { flags->options.primary_key = value.names(); });
  add_value_flag(command, "--order-column", "c", "Of rows with one primary key, keep its greatest",
                 [flags](FlagValue value) {
                   if (value.text.empty()) value.refuse("a column's name");
                   flags->options.order_column = value.text;
                 });
  add_commit_flags(command, flags->options);
  add_input_flags(command, flags->options.input);
  command.callback([flags] { run_publish(*flags); });
}

}  // namespace hh::cli
