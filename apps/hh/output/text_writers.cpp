#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "apps/hh/output/column_text.hpp"
#include "apps/hh/output/console.hpp"
#include "apps/hh/output/grid.hpp"
#include "apps/hh/output/row_writer.hpp"
#include "runtime/base/bytes.hpp"

namespace hh::cli {
namespace {

std::vector<ColumnText> columns_of(const arrow::RecordBatch& batch) {
  std::vector<ColumnText> columns;
  for (const auto& array : batch.column_data()) columns.emplace_back(*array);
  return columns;
}

// Collects text so that values are formatted in place.
class TextBuffer {
 public:
  explicit TextBuffer(RowWriter::Sink sink) : sink_(std::move(sink)) {}

  void put(char c) {
    make_room(1);
    *end_++ = c;
  }
  void put(std::string_view text) {
    make_room(text.size());
    if (text.size() > storage_.size()) return sink_(text);
    end_ += text.copy(end_, text.size());
  }
  void put_scalar(const ColumnText& column, std::int64_t row) {
    make_room(ColumnText::longest_scalar);
    end_ = column.write_scalar(row, end_);
  }
  void flush() {
    sink_({storage_.data(), end_});
    end_ = storage_.data();
  }

 private:
  void make_room(std::size_t size) {
    if (size > static_cast<std::size_t>(storage_.data() + storage_.size() - end_)) flush();
  }

  RowWriter::Sink sink_;
  Buffer storage_{256 * kib};
  char* end_ = storage_.data();
};

class ScalarText {
 public:
  ScalarText(const ColumnText& column, std::int64_t row)
      : end_(column.write_scalar(row, text_.data())) {}
  std::string_view view() const { return {text_.data(), end_}; }

 private:
  std::array<char, ColumnText::longest_scalar> text_;
  const char* end_;
};

class CsvWriter final : public RowWriter {
 public:
  CsvWriter(const Schema& schema, Sink sink) : out_(std::move(sink)) {
    for (const char c : {',', '"', '\r', '\n'}) needs_quotes_[static_cast<unsigned char>(c)] = true;
    // With no comma in sight, a reader would take one of these for the delimiter.
    for (const char c : {';', '\t', '|'}) {
      needs_quotes_[static_cast<unsigned char>(c)] = schema->num_fields() == 1;
    }
    for (int i = 0; i < schema->num_fields(); ++i) {
      if (i > 0) out_.put(',');
      put_field(schema->field(i)->name());
    }
    out_.put('\n');
  }

  void write(const arrow::RecordBatch& batch) override {
    const auto columns = columns_of(batch);
    for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
      for (const auto& column : columns) {
        if (&column != columns.data()) out_.put(',');
        if (column.is_null(row)) continue;
        if (column.has_bytes()) {
          put_field(column.bytes(row));
        } else {
          out_.put_scalar(column, row);
        }
      }
      out_.put('\n');
    }
    out_.flush();
  }
  void finish() override { out_.flush(); }

 private:
  void put_field(std::string_view text) {
    bool quoted = text.empty() || text.front() == ' ' || text.back() == ' ';
    for (const char c : text) quoted |= needs_quotes_[static_cast<unsigned char>(c)];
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
  std::array<bool, 256> needs_quotes_{};
};

void put_json_string(std::string_view text, TextBuffer& out) {
  out.put('"');
  for (const char c : text) {
    if (c == '"' || c == '\\') out.put('\\');
    if (static_cast<unsigned char>(c) >= ' ') {
      out.put(c);
    } else {
      out.put(c == '\n' ? "\\n" : fmt::format("\\u{:04x}", static_cast<int>(c)));
    }
  }
  out.put('"');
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
        put_value(columns[i], row);
      }
      out_.put("}\n");
    }
    out_.flush();
  }
  void finish() override {}

 private:
  void put_value(const ColumnText& column, std::int64_t row) {
    if (column.is_null(row)) return out_.put("null");
    switch (column.type()) {
      case arrow::Type::STRING:
        return put_json_string(column.bytes(row), out_);
      case arrow::Type::BINARY:
        return put_json_string(binary_text(column.bytes(row)), out_);
      case arrow::Type::DATE32:
      case arrow::Type::TIMESTAMP:
        return put_json_string(ScalarText(column, row).view(), out_);
      case arrow::Type::FLOAT:
      case arrow::Type::DOUBLE:
        return put_float(ScalarText(column, row).view());
      default:
        return out_.put_scalar(column, row);
    }
  }

  // JSON has no numbers for these, and null would lose them.
  void put_float(std::string_view text) {
    if (text == "nan") text = R"("NaN")";
    if (text == "inf") text = R"("Infinity")";
    if (text == "-inf") text = R"("-Infinity")";
    out_.put(text);
  }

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
      const auto type = field->type()->id();
      columns.push_back({field->name(), arrow::is_numeric(type) || arrow::is_decimal(type)});
    }
    return columns;
  }

  static std::string cell(const ColumnText& column, std::int64_t row) {
    if (column.is_null(row)) return "NULL";
    if (column.type() == arrow::Type::STRING) return std::string(column.bytes(row));
    if (column.type() == arrow::Type::BINARY) return binary_text(column.bytes(row));
    std::string text(ScalarText(column, row).view());
    std::ranges::replace(text, 'T', ' ');  // Timestamps are easier to read so.
    return text;
  }

  Sink sink_;
  Grid grid_;
  std::uint64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<RowWriter> table_writer(const RowWriter::Schema& schema, RowWriter::Sink sink) {
  return std::make_unique<TableWriter>(schema, std::move(sink));
}
std::unique_ptr<RowWriter> csv_writer(const RowWriter::Schema& schema, RowWriter::Sink sink) {
  return std::make_unique<CsvWriter>(schema, std::move(sink));
}
std::unique_ptr<RowWriter> jsonl_writer(const RowWriter::Schema& schema, RowWriter::Sink sink) {
  return std::make_unique<JsonLinesWriter>(schema, std::move(sink));
}

}  // namespace hh::cli
