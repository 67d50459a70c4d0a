// Reads Parquet and Arrow files into Arrow chunks of the table's types. A position's offset counts
// rows, and its line the bytes that earlier chunks of the file stood for.
#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include <algorithm>

#include "runtime/base/text.hpp"
#include "runtime/input/arrow/arrow_rows.hpp"
#include "runtime/input/arrow/batch_file.hpp"
#include "runtime/input/arrow/conversion.hpp"
#include "runtime/input/arrow/foreign_types.hpp"
#include "runtime/input/arrow/memory_allowance.hpp"
#include "runtime/input/matching.hpp"
#include "runtime/input/messages.hpp"
#include "runtime/model/types/json_text.hpp"
#include "runtime/model/types/take_rows.hpp"

namespace hh {
namespace {

// As a scan would write it, so that the mended row can be published. Arrow's own text serves for
// what none of our types holds exactly.
std::string rejected_text(const std::shared_ptr<arrow::Array>& value) {
  try {
    NoteList unwanted;
    const auto own = convert(value, common_type({value->type()}, "", unwanted), {});
    const ColumnText column(*own->data());
    return std::string(column.has_bytes() ? column.bytes(0) : ValueText().of(column, 0));
  } catch (const Error&) {
    auto scalar = unwrap(value->GetScalar(0));
    if (const auto* coded = dynamic_cast<const arrow::DictionaryScalar*>(scalar.get())) {
      scalar = unwrap(coded->GetEncodedValue());
    }
    const auto* bytes = dynamic_cast<const arrow::BaseBinaryScalar*>(scalar.get());
    return bytes != nullptr ? std::string(bytes->view()) : scalar->ToString();
  }
}

std::string as_csv_record(const arrow::RecordBatch& row) {
  std::string record;
  for (int i = 0; i < row.num_columns(); ++i) {
    if (i > 0) record += ',';
    if (row.column(i)->ComputeLogicalNullCount() > 0) continue;
    record += '"';
    for (const char c : rejected_text(row.column(i))) record.append(c == '"' ? 2 : 1, c);
    record += '"';
  }
  return record;
}

[[noreturn]] void refuse_long_row() {
  fail(Code::invalid, ": the row is longer than the limit of {} MiB", csv::max_record_bytes / mib);
}

class ColumnarReader final : public Reader {
 public:
  ColumnarReader(InputFiles files, const InputOptions& options)
      : files_(std::move(files)), options_(options) {}

  const Schema& schema() const override { return schema_; }
  std::vector<std::string> notes() const override { return notes_; }

  std::uint64_t total_bytes() const override { return size_of(files_); }

  void match(const Target& target) override {
    open_.reset();
    ColumnMatcher matcher(target, files_[0]->source.name());
    if (target.replaces_columns()) matcher.add_new(columns_of_all_files());
    const std::vector<arrow::DataTypeVector> given = match_files(target, matcher);
    std::vector<ColumnRule> rules =
        column_rules(matcher.names(), options_, target, InputTypes::declared);
    const bool same_columns = has_same_columns(matcher.names(), target);
    NoteList notes = absence_notes(matcher.names());
    std::vector<Type> types;
    value_rules_.clear();
    for (std::size_t i = 0; i < rules.size(); ++i) {
      const std::string& name = matcher.names()[i];
      // In a new shape, declared text stays text: as a number, "1E5" would be 100000 and "NA" NULL.
      if (rules[i].provisional && !same_columns && std::ranges::any_of(given[i], is_text))
        rules[i] = {};
      value_rules_.push_back(value_rules(options_, name, rules[i]));
      try {
        types.push_back(rules[i].type ? *rules[i].type : common_type(given[i], name, notes));
        if (NoteList unwanted; takes_new_fields(rules[i], target))
          types.back() = with_new_fields(types.back(), common_type(given[i], name, unwanted));
      } catch (const Error& error) {
        throw error.within(fmt::format("{}{}, column {}", files_[0]->source.name(),
                                       files_.size() > 1 ? " and the other files" : "",
                                       in_quotes(name)));
      }
    }
    schema_ = schema_for(target, matcher.names(), types);
    arrow_schema_ = to_arrow(schema_);
    std::ranges::move(notes.lines(), std::back_inserter(notes_));
  }

  // Evenly spaced rows from the starts of evenly spaced row groups.
  Batch sample() override {
    constexpr std::size_t most_places = 16;
    const std::size_t places = std::min(entries_.size(), most_places);
    arrow::RecordBatchVector batches;
    for (std::size_t i = 0; i < places; ++i) {
      const std::size_t entry = i * entries_.size() / places;
      InputPosition at = entries_[entry];
      const bool last = entry + 1 == entries_.size() || entries_[entry + 1].file != at.file;
      const std::uint64_t end = last ? UINT64_MAX : entries_[entry + 1].offset;
      const Batch rows =
          concatenate(read_rows(at, 32 * mib / places, end, [](auto&&...) {}), schema_);
      std::vector<std::uint32_t> picked(std::min<std::size_t>(rows->num_rows(), 32'768 / places));
      for (std::size_t k = 0; k < picked.size(); ++k)
        picked[k] = k * rows->num_rows() / picked.size();
      batches.push_back(take_rows(rows, picked));
    }
    return concatenate(batches, schema_);
  }

  std::optional<Chunk> read(InputPosition& at, const Reject& reject) override {
    if (at.file == files_.size()) return std::nullopt;
    const InputPosition start = at;
    const auto batches = read_rows(at, std::min(options_.chunk_size, most_bytes_for_arrow_chunk),
                                   UINT64_MAX, reject);
    const bool ended = !open_->peek(1);
    at.line = ended ? files_[at.file]->source.size() : std::max(at.line, open_->bytes_done());
    Chunk chunk = arrow_chunk(start, at.line - start.line, batches, schema_);
    if (ended) {
      open_.reset();
      at = {at.file + 1};
    }
    return chunk;
  }

 private:
  static bool is_text(const std::shared_ptr<arrow::DataType>& type) {
    if (type->id() == arrow::Type::DICTIONARY)
      return is_text(static_cast<const arrow::DictionaryType&>(*type).value_type());
    return arrow::is_string(type->id()) || type->id() == arrow::Type::STRING_VIEW;
  }

  std::vector<std::string> columns_of_all_files() {
    ColumnMatcher all({}, files_[0]->source.name());
    match_files({}, all);
    return all.names();
  }

  // For each column, the types that it has in the files. At least one file must have it, unless the
  // table got it later.
  std::vector<arrow::DataTypeVector> match_files(const Target& target, ColumnMatcher& matcher) {
    std::vector<arrow::DataTypeVector> types;
    field_of_column_.clear();
    entries_.clear();
    notes_.clear();
    for (std::size_t index = 0; index < files_.size(); ++index) {
      const BatchFile file(*files_[index]);
      const std::vector<std::string> written = file.schema().field_names();
      try {
        if (written.empty()) fail(Code::invalid, "the file has no columns");
        const std::vector<std::string> given = given_names(written, options_);
        if (!target.table || target.add_columns) matcher.add_new(given);
        if (matcher.names().size() > max_columns) {
          fail(Code::invalid, "with this file there are more columns than the limit of {}",
               format_count(max_columns));
        }
        if (index == 0 && options_.columns.empty()) notes_ = rename_notes(written, given);
        field_of_column_.push_back(matcher.present_fields(given));
      } catch (const Error& error) {
        throw error.within(files_[index]->source.name());
      }
      types.resize(matcher.names().size());
      for (std::size_t i = 0; i < types.size(); ++i) {
        if (field_of_column_.back()[i] == ColumnMatcher::absent) continue;
        const auto& type = file.schema().field(field_of_column_.back()[i])->type();
        const auto same = [&](const auto& known) { return known->Equals(type); };
        if (std::ranges::none_of(types[i], same)) types[i].push_back(type);
      }
      for (const std::uint64_t row : file.entry_rows()) entries_.push_back({index, row});
    }
    for (auto& fields : field_of_column_) fields.resize(types.size(), ColumnMatcher::absent);
    std::vector<std::string> found;
    for (std::size_t i = 0; i < types.size(); ++i) {
      if (!types[i].empty()) found.push_back(matcher.names()[i]);
    }
    try {
      matcher.fields_of(found);
    } catch (const Error& error) {
      throw error.within(files_[0]->source.name());
    }
    return types;
  }

  NoteList absence_notes(const std::vector<std::string>& names) const {
    NoteList notes;
    for (std::size_t i = 0; i < names.size(); ++i) {
      const auto lacking = std::ranges::count(field_of_column_, ColumnMatcher::absent,
                                              [&](const auto& fields) { return fields[i]; });
      if (lacking == 0) continue;
      notes.add(absence_note(lacking, files_.size()), "column " + in_quotes(names[i]));
    }
    return notes;
  }

  // The message of what it throws follows the file and the row.
  Batch converted(const arrow::RecordBatch& rows, std::size_t file, bool may_outgrow) const {
    const MemoryAllowance allowance((rows.num_rows() == 1 ? 4 : 1) * csv::max_record_bytes);
    arrow::ArrayVector columns;
    for (std::size_t i = 0; i < schema_.columns.size(); ++i) {
      const Column& column = schema_.columns[i];
      const std::uint16_t field = field_of_column_[file][i];
      try {
        columns.push_back(
            field == ColumnMatcher::absent
                ? unwrap(arrow::MakeArrayOfNull(to_arrow(column.type), rows.num_rows()))
                : convert(rows.column(field), column.type, value_rules_[i]));
      } catch (const Error& error) {
        if (allowance.exceeded()) refuse_long_row();
        if (may_outgrow && value_rules_[i].rule.provisional) throw Outgrown{column.name};
        throw error.within(", column " + in_quotes(column.name));
      }
    }
    return arrow::RecordBatch::Make(arrow_schema_, rows.num_rows(), std::move(columns));
  }

  // About `size` bytes of one file. The rows taken at a time halve until a bad one is alone, and
  // grow only while they stay small, since a dictionary can hide any size.
  arrow::RecordBatchVector read_rows(InputPosition& at, std::size_t size, std::uint64_t end,
                                     const Reject& reject) {
    constexpr std::size_t most_batches = 1024;
    if (!open_ || open_index_ != at.file) {
      open_.emplace(*files_[at.file]);
      open_index_ = at.file;
    }
    open_->seek(at.offset);
    arrow::RecordBatchVector batches;
    for (std::size_t bytes = 0; bytes < size && at.offset < end && batches.size() < most_batches;) {
      const Batch given = open_->peek(step_);
      if (!given) break;
      try {
        Batch rows = converted(*given, at.file, !reject && given->num_rows() == 1);
        const std::size_t more = size_in_chunk(*rows);
        if (more > csv::max_record_bytes) refuse_long_row();
        if (more > size) step_ = std::max<std::int64_t>(given->num_rows() / 2, 1);
        if (more < size / 4 && given->num_rows() == step_) step_ *= 2;
        bytes += more;
        batches.push_back(std::move(rows));
      } catch (const Error& error) {
        if (error.code() != Code::invalid) throw;
        step_ = std::max<std::int64_t>(given->num_rows() / 2, 1);
        if (given->num_rows() > 1) continue;
        const std::string reason =
            fmt::format("{} row {}{}", files_[at.file]->source.name(), at.offset + 1, error.what());
        if (!reject) fail(Code::invalid, "{}{}", reason, csv::rejects_advice());
        reject(at, as_csv_record(*given), reason);
      }
      open_->skip(given->num_rows());
      at.offset = open_->row();
    }
    return batches;
  }

  InputFiles files_;
  const InputOptions& options_;

  std::vector<std::vector<std::uint16_t>> field_of_column_;  // By file.
  std::vector<InputPosition> entries_;                       // The starts of all row groups.
  Schema schema_;
  std::shared_ptr<arrow::Schema> arrow_schema_;
  std::vector<ValueRules> value_rules_;
  std::vector<std::string> notes_;

  std::optional<BatchFile> open_;
  std::size_t open_index_ = 0;
  std::int64_t step_ = 64;
};

}  // namespace

std::unique_ptr<Reader> make_columnar_reader(const InputFiles& files, const InputOptions& options) {
  return std::make_unique<ColumnarReader>(files, options);
}

}  // namespace hh
