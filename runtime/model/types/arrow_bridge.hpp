// Our types, bytes and errors in Arrow's terms.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <memory>

#include "runtime/base/bytes.hpp"
#include "runtime/base/error.hpp"
#include "runtime/model/types/schema.hpp"

namespace hh {

using Batch = std::shared_ptr<arrow::RecordBatch>;

// Throws Arrow's failure as an Error with `code`.
void check(const arrow::Status& status, Code code = Code::internal);
template <class T>
T unwrap(arrow::Result<T> result, Code code = Code::internal) {
  check(result.status(), code);
  return std::move(result).ValueUnsafe();
}

// Decimals are decimal128, dates date32, timestamps microseconds, strings utf8, times
// time64[us]. Within a list, struct or map everything is nullable but a map's keys.
std::shared_ptr<arrow::DataType> to_arrow(Type type);
// Every field is nullable and carries its column's id as PARQUET:field_id.
std::shared_ptr<arrow::Schema> to_arrow(const Schema& schema);

// Neither copies.
std::shared_ptr<arrow::Buffer> to_arrow(Bytes bytes);
Bytes from_arrow(std::shared_ptr<arrow::Buffer> buffer);

}  // namespace hh
