#pragma once

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>

#include "runtime/query/predicate.hpp"
#include "test/runtime/model/table/value_arrays.hpp"

namespace hh {

struct TestRows {
  Schema schema;
  arrow::ArrayVector arrays;

  void add(const std::string& name, Type type, const std::vector<Value>& values) {
    // Ids differ from positions, and arrays start inside a byte of their bitmaps.
    schema.columns.push_back({static_cast<ColumnId>(100 - arrays.size()), name, type});
    std::vector<Value> padded(3);
    padded.insert(padded.end(), values.begin(), values.end());
    arrays.push_back(array_of(type, padded)->Slice(3));
  }

  std::vector<std::uint32_t> matching(const Predicate& predicate) const {
    Schema wanted;
    arrow::ArrayVector columns;
    for (const ColumnId id : predicate.columns()) {
      wanted.columns.push_back(schema.column(id));
      columns.push_back(arrays[schema.index_of(id)]);
    }
    return predicate.matching_rows(
        *arrow::RecordBatch::Make(to_arrow(wanted), arrays.front()->length(), columns));
  }
};

}  // namespace hh
