#include "runtime/input/records/record_reader.hpp"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include "runtime/base/text.hpp"
#include "runtime/input/input.hpp"
#include "runtime/input/source/encoding.hpp"
#include "runtime/input/values/dates.hpp"

namespace hh {

void ParsedRecords::add(Piece piece) {
  if (piece.rows->num_rows() == 0) return;
  bytes += arrow::util::TotalBufferSize(*piece.rows);
  pieces.push_back(std::move(piece));
}

void ParsedRecords::reject(const StreamRecord& record, std::string cause) {
  if (record.value && record.value->starts_with('\0'))
    cause = "it starts with a zero byte, as Avro and Protobuf do; only JSON and CSV are read";
  bytes += sizeof(RejectedRecord) + cause.size() + record.key.value_or("").size() +
           record.value.value_or("").size();
  rejected.push_back({record.partition, record.offset, record.time_ms,
                      std::optional<std::string>(record.key),
                      std::optional<std::string>(record.value), std::move(cause)});
}

RecordTarget::RecordTarget(const std::string& table, Layout its_layout, Notation notation,
                           RecordOptions given)
    : layout(std::move(its_layout)), options(std::move(given)) {
  if (!options.decimal_mark && notation.decimal_point != notation.decimal_comma)
    options.decimal_mark = notation.decimal_point ? '.' : ',';
  const InputOptions input{.delimiter = options.delimiter,
                           .columns = options.columns,
                           .date_format = options.date_format,
                           .decimal_mark = options.decimal_mark,
                           .nulls = options.nulls};
  validate_options(input);
  month_first = csv::puts_month_first(csv::date_pattern(options.date_format));
  if (!month_first && notation.day_first != notation.month_first)
    month_first = notation.month_first;
  for (const Column& column : layout.schema.columns) {
    const bool is_key = layout.key_index(column.id).has_value();
    rules.push_back(value_rules(
        input, column.name,
        {.type = column.type, .strict = false, .appended_to = table, .is_key = is_key}));
  }
}

std::optional<std::string> RecordTarget::null_in_key(const arrow::RecordBatch& rows,
                                                     std::int64_t row) const {
  for (const ColumnId id : layout.primary_key) {
    if (rows.column_data(static_cast<int>(layout.schema.index_of(id)))->IsValid(row)) continue;
    return fmt::format("column {} is in the primary key, but the record has no value for it",
                       in_quotes(layout.schema.column(id).name));
  }
  return std::nullopt;
}

std::string_view without_byte_order_mark(std::string_view value) {
  return value.substr(value.starts_with(utf8_byte_order_mark) ? utf8_byte_order_mark.size() : 0);
}

RecordReader::RecordReader(RecordTarget target)
    : target_(std::move(target)), format_(target_.options.format) {
  if (format_ != RecordFormat::UNSETTLED) reader_of(format_);
}

FormatReader& RecordReader::reader_of(RecordFormat format) {
  std::unique_ptr<FormatReader>& reader = readers_[format];
  if (!reader) {
    reader = format == RecordFormat::CSV
                 ? make_csv_records(target_)
                 : make_json_events(target_, format == RecordFormat::DEBEZIUM);
  }
  return *reader;
}

RecordFormat RecordReader::likely_format(const StreamRecord& record) const {
  if (!record.value) return RecordFormat::JSON;
  const std::string_view value = without_byte_order_mark(*record.value);
  const std::size_t first = value.find_first_not_of(" \t\r\n");
  if (first == value.npos || value[first] != '{') return RecordFormat::CSV;
  return is_debezium_event(value, target_.layout.schema) ? RecordFormat::DEBEZIUM
                                                         : RecordFormat::JSON;
}

// Once the format is settled, a broken JSON record can no longer pass for a line of CSV.
void RecordReader::read(std::span<const StreamRecord> records, ParsedRecords& out) {
  out.records += records.size();
  for (; format_ == RecordFormat::UNSETTLED && !records.empty(); records = records.subspan(1)) {
    const RecordFormat likely = likely_format(records.front());
    const std::size_t pieces = out.pieces.size();
    reader_of(likely).read(records.first(1), out);
    if (out.pieces.size() > pieces && records.front().value) format_ = likely;
  }
  if (!records.empty()) reader_of(format_).read(records, out);
}

}  // namespace hh
