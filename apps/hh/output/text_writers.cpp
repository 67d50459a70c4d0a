#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "apps/hh/output/console.hpp"
#include "apps/hh/output/grid.hpp"
#include "apps/hh/output/row_writer.hpp"
#include "runtime/model/types/column_text.hpp"
#include "runtime/model/types/json_text.hpp"

namespace hh::cli {
namespace {

bool starts_formula(std::string_view text) {
  // Some East Asian spreadsheets also take the full-width signs.
  constexpr std::array<std::string_view, 8> signs{"=", "+", "-", "@", "＝", "＋", "－", "＠"};
  text.remove_prefix(std::min(text.find_first_not_of(" \""), text.size()));
  return std::ranges::any_of(signs, [&](std::string_view sign) { return text.starts_with(sign); });
}

// `text` with an apostrophe wherever a spreadsheet could see a formula begin. That is not only at
// its start: one that splits lines at semicolons or tabs pays no heed to quotes after a comma.
std::string without_formulas(std::string_view text) {
  std::string safe = text.starts_with('\t') || text.starts_with('\r') ? "'" : "";
  while (!text.empty()) {
    if (starts_formula(text)) safe += '\'';
    const std::size_t size = std::min(text.find_first_of(";\t\r\n"), text.size() - 1) + 1;
    safe += text.substr(0, size);
    text.remove_prefix(size);
  }
  return safe;
}

std::vector<ColumnText> columns_of(const arrow::RecordBatch& batch) {
  std::vector<ColumnText> columns;
  for (const auto& array : batch.column_data()) columns.emplace_back(*array);
  return columns;
}

bool is_number(arrow::Type::type type) {
  return arrow::is_numeric(type) || arrow::is_decimal(type);
}

class CsvWriter final : public RowWriter {
 public:
  CsvWriter(const Schema& schema, Target target, bool for_spreadsheet)
      : out_(std::move(target.sink)),
        on_terminal_(target.is_terminal),
        for_spreadsheet_(for_spreadsheet) {
    for (const char c : {',', '"', '\r', '\n'}) needs_quotes_[static_cast<unsigned char>(c)] = true;
    // With no comma in sight, a reader would take one of these for the delimiter.
    for (const char c : {';', '\t', '|'}) {
      needs_quotes_[static_cast<unsigned char>(c)] = for_spreadsheet || schema->num_fields() == 1;
    }
    // Without a byte order mark, Excel reads the machine's own code page.
    if (for_spreadsheet && !on_terminal_) out_.put("\xef\xbb\xbf");
    for (int i = 0; i < schema->num_fields(); ++i) {
      if (i > 0) out_.put(',');
      put_text(schema->field(i)->name());
    }
    out_.put('\n');
  }

  void write(const arrow::RecordBatch& batch) override {
    const auto columns = columns_of(batch);
    for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
      for (const auto& column : columns) {
        if (&column != columns.data()) out_.put(',');
        if (!column.is_null(row)) put_value(column, row);
      }
      out_.put('\n');
    }
    out_.flush();
  }
  void finish() override { out_.flush(); }

 private:
  void put_value(const ColumnText& column, std::int64_t row) {
    if (for_spreadsheet_) {
      const std::string_view text = text_.of(column, row);
      return is_number(column.type()) && text != "-inf" ? out_.put(text) : put_text(text);
    }
    if (column.has_bytes()) return put_field(column.bytes(row));
    if (column.is_nested()) return put_field(text_.of(column, row));
    out_.put_scalar(column, row);
  }

  void put_text(std::string_view text) {
    return for_spreadsheet_ ? put_field(without_formulas(text)) : put_field(text);
  }

  void put_field(std::string_view text) {
    bool quoted = text.empty() || text.front() == ' ' || text.back() == ' ';
    for (const char c : text) quoted |= needs_quotes_[static_cast<unsigned char>(c)];
    if (on_terminal_) text = shown_ = printable(text);
    if (!quoted) return out_.put(text);
    out_.put('"');
    for (auto quote = text.find('"'); quote != std::string_view::npos; quote = text.find('"')) {
      out_.put(text.substr(0, quote + 1));
      out_.put('"');
      text.remove_prefix(quote + 1);
    }
    out_.put(text);
    out_.put('"');
  }

  TextBuffer out_;
  bool on_terminal_;
  bool for_spreadsheet_;
  std::array<bool, 256> needs_quotes_{};
  ValueText text_;
  std::string shown_;
};

// Whole lines only, because a piece may end inside a character.
RowWriter::Sink printable_json_lines(RowWriter::Sink sink) {
  return [sink = std::move(sink), held = std::string()](std::string_view piece) mutable {
    const std::size_t end = piece.rfind('\n') + 1;
    if (end > 0) sink(printable_json(std::exchange(held, {}).append(piece.substr(0, end))));
    held += piece.substr(end);
  };
}

class JsonLinesWriter final : public RowWriter {
 public:
  JsonLinesWriter(const Schema& schema, Sink sink) : out_(std::move(sink)) {
    for (const auto& field : schema->fields()) {
      std::string& key = keys_.emplace_back(keys_.empty() ? "" : ",");
      TextBuffer text([&](std::string_view piece) { key += piece; });
      put_json_string(field->name(), text);
      text.put(':');
      text.flush();
    }
  }

  void write(const arrow::RecordBatch& batch) override {
    const auto columns = columns_of(batch);
    for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
      out_.put('{');
      for (std::size_t i = 0; i < columns.size(); ++i) {
        out_.put(keys_[i]);
        put_json(columns[i], row, out_);
      }
      out_.put("}\n");
    }
    out_.flush();
  }
  void finish() override {}

 private:
  TextBuffer out_;
  std::vector<std::string> keys_;
};

// The first rows settle the columns' widths, so that memory stays bounded.
class TableWriter final : public RowWriter {
 public:
  TableWriter(const Schema& schema, Sink sink) : sink_(std::move(sink)), grid_(titles(*schema)) {}

  void write(const arrow::RecordBatch& batch) override {
    const auto columns = columns_of(batch);
    for (std::int64_t row = 0; row < batch.num_rows(); ++row, ++rows_) {
      std::vector<std::string> cells;
      cells.reserve(columns.size());
      for (const auto& column : columns) cells.push_back(cell(column, row));
      grid_.add(std::move(cells));
      if (grid_.held_bytes() > 4 * mib) sink_(grid_.take_text());
    }
  }
  void finish() override { sink_(grid_.take_text() + "(" + counted(rows_, "row") + ")\n"); }

 private:
  static std::vector<Grid::Column> titles(const arrow::Schema& schema) {
    std::vector<Grid::Column> columns;
    for (const auto& field : schema.fields()) {
      columns.push_back({field->name(), is_number(field->type()->id())});
    }
    return columns;
  }

  std::string cell(const ColumnText& column, std::int64_t row) {
    if (column.is_null(row)) return "NULL";
    std::string text(text_.of(column, row));
    if (column.type() == arrow::Type::TIMESTAMP) std::ranges::replace(text, 'T', ' ');
    return text;
  }

  Sink sink_;
  Grid grid_;
  ValueText text_;
  std::uint64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<RowWriter> table_writer(const RowWriter::Schema& schema, RowWriter::Target target) {
  return std::make_unique<TableWriter>(schema, std::move(target.sink));
}
std::unique_ptr<RowWriter> csv_writer(const RowWriter::Schema& schema, RowWriter::Target target) {
  return std::make_unique<CsvWriter>(schema, std::move(target), false);
}
std::unique_ptr<RowWriter> spreadsheet_writer(const RowWriter::Schema& schema,
                                              RowWriter::Target target) {
  return std::make_unique<CsvWriter>(schema, std::move(target), true);
}
std::unique_ptr<RowWriter> jsonl_writer(const RowWriter::Schema& schema, RowWriter::Target target) {
  if (target.is_terminal) target.sink = printable_json_lines(std::move(target.sink));
  return std::make_unique<JsonLinesWriter>(schema, std::move(target.sink));
}

}  // namespace hh::cli
