// Records that are one line of CSV each. Many are parsed as one text, by the code that parses
// files. Where that goes wrong, each half is tried by itself, until the bad records stand alone.
#include <arrow/record_batch.h>

#include <fmt/format.h>

#include "runtime/base/text.hpp"
#include "runtime/input/messages.hpp"
#include "runtime/input/names.hpp"
#include "runtime/input/records/record_reader.hpp"
#include "runtime/input/segregate.hpp"
#include "runtime/model/types/take_rows.hpp"

namespace hh {
namespace {

std::string_view line_of(const StreamRecord& record) {
  const std::string_view line = without_byte_order_mark(record.value.value_or(""));
  return line.substr(0, line.find_last_not_of("\r\n") + 1);
}

class CsvRecords final : public FormatReader {
 public:
  explicit CsvRecords(const RecordTarget& target)
      : target_(target), read_{target.layout.schema}, columns_(every_column()) {
    const RecordOptions& options = target.options;
    format_ = {.dialect = {options.delimiter},
               .fields = static_cast<std::uint32_t>(options.columns.size()),
               .spelling = target.rules.front().spelling};
    for (const Column& column : read_.schema.columns) {
      format_.columns.push_back({csv::absent_field,
                                 {column.type, options.decimal_mark.value_or('.'),
                                  target.month_first.value_or(false), false}});
    }
    match_fields();
    if (format_.fields > 1)
      format_.header =
          fmt::to_string(fmt::join(options.columns, std::string(1, options.delimiter)));
    encoded_ = csv::encode(format_);
  }

  // An open quote joins two records into one row. So the count of rows shows that each record is
  // one only while no record can be two.
  void read(std::span<const StreamRecord> records, ParsedRecords& out) override {
    while (!records.empty()) {
      const auto has_line_end = [](const StreamRecord& record) {
        const std::string_view line = line_of(record);
        return line.find('\n') != line.npos || line.find('\r') != line.npos;
      };
      const auto plain = std::ranges::find_if(records, has_line_end) - records.begin();
      const std::size_t count = std::max<std::size_t>(plain, 1);
      read_together(records.first(count), out);
      records = records.subspan(count);
    }
  }

 private:
  std::vector<int> every_column() const {
    const std::vector<std::uint32_t> numbers = every_row(target_.rules.size());
    return {numbers.begin(), numbers.end()};
  }

  // A field that the table lacks is read as bytes, and then left out.
  void match_fields() {
    for (const ValueRules& rules : target_.rules) {
      names_.push_back(rules.column);
      rules_.push_back(rules.rule);
    }
    const NameIndex index(names_);
    for (std::uint32_t field = 0; const std::string& name : target_.options.columns) {
      const auto column = index.find(name);
      if (column && format_.columns[*column].field == csv::absent_field) {
        format_.columns[*column].field = field++;
        continue;
      }
      if (!target_.options.ignore_unknown) {
        fail(Code::invalid,
             "the records' field {} is no column of the table; --columns names the fields, and "
             "--ignore-unknown leaves such ones out",
             in_quotes(name));
      }
      read_.schema.columns.push_back({.name = name, .type = {Kind::binary}});
      format_.columns.push_back({field++, {{Kind::binary}}});
    }
  }

  static Bytes joined(std::span<const StreamRecord> records) {
    std::size_t most = 0;
    for (const StreamRecord& record : records) most += record.value.value_or("").size() + 1;
    Buffer text(most);
    char* end = text.data();
    for (const StreamRecord& record : records) {
      const std::string_view line = line_of(record);
      end += line.copy(end, line.size());
      *end++ = '\n';
    }
    const auto size = static_cast<std::size_t>(end - text.data());
    return std::move(text).freeze(size);
  }

  void read_together(std::span<const StreamRecord> records, ParsedRecords& out) const {
    constexpr std::array<std::uint16_t, 1> one_writer{};
    if (records.size() == 1 && line_of(records.front()).size() > csv::max_record_bytes)
      return out.reject(records.front(), csv::long_record_message());
    const Segregated parsed = segregate(encoded_.get(), joined(records), read_, one_writer);
    std::optional<std::string> cause = fault_in(parsed, records.size());
    if (!cause) return out.add({unwrap(parsed.writers.front().rows->SelectColumns(columns_))});
    if (records.size() == 1) return out.reject(records.front(), std::move(*cause));
    read_together(records.first(records.size() / 2), out);
    read_together(records.subspan(records.size() / 2), out);
  }

  std::optional<std::string> fault_in(const Segregated& parsed, std::size_t records) const {
    const csv::Findings found = csv::decode(parsed.report.get(), format_.columns.size());
    if (found.problem) return cause_of(*found.problem);
    if (parsed.records == 0) return "the record is empty";
    if (parsed.records != records)
      return fmt::format("the record has {} lines of CSV; send each by itself", parsed.records);
    for (std::size_t column = 0; column < names_.size(); ++column) {
      if (auto doubt = doubt_about(column, found.shapes[column])) return doubt;
    }
    for (std::size_t row = 0; row < records && !target_.layout.primary_key.empty(); ++row) {
      const auto& rows = *parsed.writers.front().rows;
      if (auto cause = target_.null_in_key(rows, static_cast<std::int64_t>(row))) return cause;
    }
    return std::nullopt;
  }

  std::optional<std::string> doubt_about(std::size_t column, csv::Shapes shapes) const {
    using namespace csv::shape;
    const Type& type = read_.schema.columns[column].type;
    const std::string name = in_quotes(names_[column]);
    if (is_moment(type) && !target_.month_first && csv::has(shapes, any_order))
      return fmt::format("column {}: the day or the month may be first; see --date-format", name);
    const bool knows_mark = target_.options.decimal_mark || target_.options.delimiter == ',';
    if (is_number(type) && !knows_mark && csv::has(shapes, point_or_group | comma_or_group))
      return fmt::format("column {}: it may have decimals or thousands; see --decimal-mark", name);
    return std::nullopt;
  }

  std::string cause_of(const csv::Problem& problem) const {
    switch (problem.cause) {
      case csv::Cause::FIELD_COUNT:
        return fmt::format("read as CSV, it has {} field(s), not {}", problem.field,
                           format_.fields);
      case csv::Cause::REPEATED_HEADER:
        return "it is a header, and not a row";
      case csv::Cause::UNCLOSED_QUOTE:
        return "a quote is not closed";
      case csv::Cause::TEXT_AFTER_QUOTE:
        return R"(text follows a closing quote; a quote inside quotes is written "")";
      case csv::Cause::NOT_UTF8:
        return in_quotes(problem.value) + " is not UTF-8 text";
      default:  // The message starts with what follows a file's line number.
        return csv::problem_message(problem, format_, names_, rules_).substr(2);
    }
  }

  const RecordTarget& target_;
  Layout read_;  // The table's columns, and then the fields that it lacks.
  const std::vector<int> columns_;
  std::vector<std::string> names_;
  std::vector<ColumnRule> rules_;
  csv::Format format_;
  Message<schema::ChunkFormat> encoded_;
};

}  // namespace

std::unique_ptr<FormatReader> make_csv_records(const RecordTarget& target) {
  return std::make_unique<CsvRecords>(target);
}

}  // namespace hh
