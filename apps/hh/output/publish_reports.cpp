#include "apps/hh/output/publish_reports.hpp"

#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "apps/hh/output/console.hpp"
#include "apps/hh/output/grid.hpp"
#include "apps/hh/output/row_writer.hpp"
#include "hippos/preview.hpp"
#include "runtime/base/text.hpp"
#include "runtime/model/types/json_text.hpp"

namespace hh::cli {
namespace {

using Keys = std::vector<PublishPreview::Key>;

std::string written_by(decltype(table_writer) make_writer, const arrow::RecordBatch& rows) {
  std::string text;
  const auto writer = make_writer(rows.schema(), {[&](std::string_view piece) { text += piece; }});
  writer->write(rows);
  writer->finish();
  return text;
}

nlohmann::json keys_json(const Keys& keys) {
  auto list = nlohmann::json::array();
  for (const auto& key : keys) {
    list.push_back({{"column", key.column}, {"buckets", key.rows.size()}, {"rows", key.rows}});
  }
  return list;
}

// A JSON number would round a long decimal here, so the values of such columns are strings.
nlohmann::json rows_json(const arrow::RecordBatch& rows) {
  auto list = nlohmann::json::array();
  for (std::int64_t i = 0; i < rows.num_rows(); ++i) {
    auto& row =
        list.emplace_back(nlohmann::json::parse(written_by(jsonl_writer, *rows.Slice(i, 1))));
    for (int column = 0; column < rows.num_columns(); ++column) {
      const ColumnText values(*rows.column_data(column));
      if (values.type() != arrow::Type::DECIMAL128 || values.is_null(i)) continue;
      row[rows.column_name(column)] = ValueText().of(values, i);
    }
  }
  return list;
}

std::string spread_report(std::string_view title, const Keys& keys) {
  if (keys.empty()) return {};
  Grid grid({{"column"}, {"buckets", true}, {"used", true}, {"fullest", true}, {"even", true}},
            "  ");
  for (const auto& [column, rows] : keys) {
    const double total = std::max(std::accumulate(rows.begin(), rows.end(), 0.0), 1.0);
    grid.add({column, std::to_string(rows.size()),
              std::to_string(std::ssize(rows) - std::ranges::count(rows, 0)),
              fmt::format("{:.1f}%", 100 * static_cast<double>(std::ranges::max(rows)) / total),
              fmt::format("{:.1f}%", 100 / static_cast<double>(rows.size()))});
  }
  return fmt::format("\n{}\n{}", title, grid.take_text());
}

std::string preview_report(const PublishPreview& preview, bool created) {
  Grid columns({{"column"}, {"type"}}, "  ");
  for (const auto& column : preview.columns) {
    columns.add({column.name, column.type + (column.is_new && !created ? " (new)" : "")});
  }
  return fmt::format(
      "format: {}\n\n{}\nfirst rows:\n{}{}{}\n", fmt::join(preview.formats, ", "),
      columns.take_text(), written_by(table_writer, *preview.first_rows),
      spread_report("how the keys shard these rows:", preview.keys),
      spread_report("how each column would shard a sample, as --shard-by:", preview.candidates));
}

std::string deed(const PublishResult& result, const PublishOptions& options) {
  const auto table = printable(result.table);
  const auto rows = counted(result.rows, "row");
  const auto verb = [&](const char* done, const char* planned) {
    return result.preview ? planned : done;
  };
  if (result.created) return fmt::format("{} {} with {}", verb("created", "create"), table, rows);
  if (options.overwrite)
    return fmt::format("{} {} with {}, in place of {}", verb("overwrote", "overwrite"), table, rows,
                       counted(result.replaced_rows, "row"));
  if (options.replace_where.empty() && result.replaced_rows == 0)
    return fmt::format("{} {} to {}", verb("appended", "append"), rows, table);
  return fmt::format("{} {} of {} with {}", verb("replaced", "replace"),
                     counted(result.replaced_rows, "row"), table, rows);
}

}  // namespace

nlohmann::json publish_json(const PublishResult& result) {
  nlohmann::json out{{"table", result.table},
                     {"version", result.version},
                     {"rows", result.rows},
                     {"parts", result.parts},
                     {"bytes", result.bytes},
                     {"replaced_rows", result.replaced_rows},
                     {"rejected_rows", result.rejected_rows},
                     {"created", result.created},
                     {"already_published", result.already_published}};
  if (!result.preview) return out;
  const PublishPreview& preview = *result.preview;
  out["dry_run"] = true;
  out["formats"] = preview.formats;
  for (const auto& column : preview.columns) {
    out["columns"].push_back(
        {{"name", column.name}, {"type", column.type}, {"new", column.is_new}});
  }
  out["first_rows"] = rows_json(*preview.first_rows);
  out["keys"] = keys_json(preview.keys);
  out["candidates"] = keys_json(preview.candidates);
  return out;
}

std::string publish_report(const PublishResult& result, const PublishOptions& options,
                           double seconds) {
  if (result.already_published) {
    return fmt::format("nothing added: --id {} already put {} in {}, as version {}\n",
                       in_quotes(options.id), counted(result.rows, "row"), printable(result.table),
                       result.version);
  }
  const std::string rejected = counted(result.rejected_rows, "row");
  const bool sifted = !options.input.rejects.empty();
  if (result.preview) {
    return fmt::format("{}dry run, so nothing was committed; it would {}{}\n",
                       preview_report(*result.preview, result.created), deed(result, options),
                       sifted ? " and reject " + rejected : "");
  }
  return fmt::format(
      "{}: version {}, {}, {} a replica, {:.1f} s\n{}", deed(result, options), result.version,
      counted(result.parts, "part"), format_size(result.bytes), seconds,
      sifted ? fmt::format("rejected {}, now in {}\n", rejected, printable(options.input.rejects))
             : "");
}

}  // namespace hh::cli
