#include <filesystem>
#include <nlohmann/json.hpp>

#include "apps/hh/commands.hpp"
#include "apps/hh/flags.hpp"
#include "apps/hh/output/console.hpp"
#include "apps/hh/output/destination.hpp"
#include "apps/hh/output/row_writer.hpp"
#include "runtime/base/text.hpp"
#include "runtime/client/change_scan.hpp"
#include "runtime/client/table_scan.hpp"

namespace hh::cli {
namespace {

struct Format {
  std::string_view name;
  decltype(&csv_writer) make_writer;
  bool binary = false;
};

constexpr std::array formats{Format{"table", table_writer},
                             Format{"csv", csv_writer},
                             Format{"spreadsheet", spreadsheet_writer},
                             Format{"jsonl", jsonl_writer},
                             Format{"parquet", parquet_writer, true},
                             Format{"arrow", arrow_writer, true}};

const Format* find_format(std::string_view name) {
  const auto* found = std::ranges::find(formats, name, &Format::name);
  return found == formats.end() ? nullptr : found;
}

// CSV under one of these names would mislead its reader.
constexpr std::array<std::string_view, 11> other_endings{".avro",   ".feather", ".gz",  ".json",
                                                         ".ndjson", ".orc",     ".tsv", ".xls",
                                                         ".xlsx",   ".zip",     ".zst"};

struct OutputFlags {
  const Format* format = nullptr;
  std::string output;
};

struct ScanFlags : OutputFlags {
  ScanOptions options;
  bool stats = false;
};

struct ChangesFlags : OutputFlags {
  std::string table;
  std::uint64_t after = 0;
  std::optional<std::uint64_t> until;
};

const Format& choose_format(const OutputFlags& flags, bool to_terminal) {
  if (flags.format != nullptr) return *flags.format;
  const auto ending = fold_case(std::filesystem::path(flags.output).extension().string());
  if (std::ranges::count(other_endings, ending) > 0) {
    throw UsageError(
        fmt::format("hh writes no {} file; end the name with .csv, .jsonl, .parquet or .arrow, or "
                    "give --format",
                    ending));
  }
  const auto* named = ending.empty() ? nullptr : find_format(ending.substr(1));
  return named != nullptr ? *named : *find_format(to_terminal ? "table" : "csv");
}

void print_stats(const ScanStats& stats) {
  const nlohmann::json json{{"rows", stats.rows},
                            {"parts_total", stats.parts_total},
                            {"parts_read", stats.parts_read},
                            {"blocks_read", stats.blocks_read},
                            {"bytes_read", stats.bytes_read},
                            {"nodes", stats.nodes},
                            {"bytes_between_nodes", stats.bytes_between_nodes}};
  print_note(json.dump(-1, ' ', true));
}

// It refuses a wrong destination before any row is asked for.
class RowOutput {
 public:
  explicit RowOutput(const OutputFlags& flags)
      : destination_(flags.output), format_(choose_format(flags, destination_.is_terminal())) {
    if (format_.binary && destination_.is_terminal())
      throw UsageError(std::string(format_.name) + " is not for a terminal; add --output FILE");
  }

  // Nothing is written before the first rows, so that a refused read leaves no header.
  void write_all(const RowWriter::Schema& schema, const std::function<Batch()>& next) {
    Batch rows = next();
    const auto writer = format_.make_writer(
        schema,
        {[&](std::string_view bytes) { destination_.write(bytes); }, destination_.is_terminal()});
    for (; rows; rows = next()) writer->write(*rows);
    writer->finish();
    destination_.commit();
  }

 private:
  Destination destination_;
  const Format& format_;
};

void run_scan(const ScanFlags& flags) {
  RowOutput output(flags);
  TableScan scan(ClusterAddress::from_environment(), flags.options);
  output.write_all(scan.schema(), [&] {
    const auto rows = scan.Next();
    if (!rows.ok()) throw error_of(rows.status());
    return *rows;
  });
  if (flags.stats) print_stats(scan.stats());
}

void run_changes(const ChangesFlags& flags) {
  RowOutput output(flags);
  ChangeScan changes(ClusterAddress::from_environment(), flags.table, flags.after, flags.until);
  output.write_all(changes.schema(), [&] { return changes.next(); });
}

void add_row_flags(CLI::App& command, ScanOptions& options) {
  constexpr auto any = std::numeric_limits<std::int64_t>::max();
  add_value_flag(command, "--where", "EXPR", "Only rows that satisfy this SQL predicate",
                 [&](FlagValue value) {
                   // An unset shell variable must not select everything.
                   if (value.text.empty()) value.refuse("a predicate");
                   options.where = value.text;
                 });
  add_value_flag(command, "--columns", "a,b", "Only these columns, in this order",
                 [&](FlagValue value) { options.columns = value.names(); });
  auto* by = add_value_flag(command, "--by", "KEY", "Read from the owners of this key's buckets",
                            [&](FlagValue value) { options.by = value.text; });
  add_value_flag(command, "--bucket", "N", "Only this bucket of the key", [&](FlagValue value) {
    options.bucket = static_cast<std::uint32_t>(value.number(0, UINT32_MAX));
  })->needs(by);
  auto* version = add_value_flag(command, "--version", "N", "Read an earlier version",
                                 [&](FlagValue value) { options.version = value.number(1, any); });
  add_value_flag(command, "--as-of", "TIME",
                 "Read the version that was current then; UTC if no zone",
                 [&](FlagValue value) {
                   if (value.text.empty()) value.refuse("a time such as 2024-01-31T08:26:00Z");
                   options.as_of = value.text;
                 })
      ->excludes(version);
  add_value_flag(command, "--limit", "N", "At most this many rows",
                 [&](FlagValue value) { options.limit = value.number(0, any); });
}

void add_output_flags(CLI::App& command, const std::shared_ptr<OutputFlags>& flags) {
  auto* format =
      add_value_flag(command, "--format", row_formats, row_formats_help, [flags](FlagValue value) {
        flags->format = find_format(value.text);
        if (flags->format == nullptr)
          value.refuse("table, csv, spreadsheet, jsonl, parquet or arrow");
      });
  command
      .add_flag_callback(
          "--json", [flags] { flags->format = find_format("jsonl"); }, "The same as --format jsonl")
      ->excludes(format);
  add_value_flag(command, "--output", "FILE", "Write here; replaced only if the read succeeds",
                 [flags](FlagValue value) {
                   if (value.text.empty()) value.refuse("a file's name");
                   flags->output = value.text;
                 });
}

}  // namespace

void add_scan_command(CLI::App& app) {
  const auto flags = std::make_shared<ScanFlags>();
  auto& command = *app.add_subcommand("scan", "Print or save a table's rows");
  add_table_argument(command, flags->options.table);
  add_row_flags(command, flags->options);
  add_output_flags(command, flags);
  command.add_flag_callback(
      "--stats", [flags] { flags->stats = true; }, "End stderr with a JSON line of what was read");
  command.callback([flags] { run_scan(*flags); });
}

void add_changes_command(CLI::App& app) {
  constexpr auto any = std::numeric_limits<std::int64_t>::max();
  const auto flags = std::make_shared<ChangesFlags>();
  auto& command =
      *app.add_subcommand("changes", "Print or save the rows that versions inserted and deleted");
  add_table_argument(command, flags->table);
  add_value_flag(command, "--after", "VERSION", "The last version that you have seen; 0 for none",
                 [flags](FlagValue value) { flags->after = value.number(0, any); })
      ->required();
  add_value_flag(command, "--until", "VERSION",
                 "The last version to read; default: the current one",
                 [flags](FlagValue value) { flags->until = value.number(1, any); });
  add_output_flags(command, flags);
  command.callback([flags] { run_changes(*flags); });
}

}  // namespace hh::cli
