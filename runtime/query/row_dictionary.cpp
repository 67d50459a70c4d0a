#include "runtime/query/row_dictionary.hpp"

#include <arrow/array/builder_binary.h>
#include <arrow/compute/row/grouper.h>
#include <arrow/record_batch.h>

#include "runtime/model/types/json_text.hpp"

namespace hh {
namespace {

// Arrow compares no nested values, but their JSON is exact.
std::shared_ptr<arrow::Array> as_json_texts(const arrow::ArrayData& values) {
  const ColumnText column(values);
  ValueText texts;
  arrow::BinaryBuilder builder;
  for (std::int64_t row = 0; row < values.length; ++row)
    check(column.is_null(row) ? builder.AppendNull() : builder.Append(texts.of(column, row)));
  return unwrap(builder.Finish());
}

}  // namespace

RowDictionary::RowDictionary(Schema columns) : columns_(std::move(columns)) {
  std::vector<arrow::TypeHolder> types;
  types.reserve(columns_.columns.size());
  for (const Column& column : columns_.columns)
    types.emplace_back(is_nested(column.type) ? arrow::binary() : to_arrow(column.type));
  grouper_ = unwrap(arrow::compute::Grouper::Make(types));
}

RowDictionary::~RowDictionary() = default;

std::uint32_t RowDictionary::size() const { return grouper_->num_groups(); }

std::vector<std::uint32_t> RowDictionary::add(const arrow::RecordBatch& rows) {
  return numbers_of(rows, true);
}

std::vector<std::uint32_t> RowDictionary::find(const arrow::RecordBatch& rows) {
  return numbers_of(rows, false);
}

std::vector<std::uint32_t> RowDictionary::numbers_of(const arrow::RecordBatch& rows, bool adds) {
  std::vector<std::uint32_t> numbers(rows.num_rows(), absent);
  if (numbers.empty() || (!adds && size() == 0)) return numbers;
  arrow::compute::ExecBatch values({}, rows.num_rows());
  for (int i = 0; i < std::ssize(columns_.columns); ++i) {
    const bool is_flat = !is_nested(columns_.columns[i].type);
    values.values.emplace_back(is_flat ? rows.column(i) : as_json_texts(*rows.column_data()[i]));
  }
  const arrow::compute::ExecSpan span(values);
  const auto found = unwrap(adds ? grouper_->Consume(span) : grouper_->Lookup(span)).array();
  for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
    if (found->IsValid(row)) numbers[row] = found->GetValues<std::uint32_t>(1)[row];
  }
  return numbers;
}

}  // namespace hh
