// Arrow columns as PostgreSQL's types, in its text and binary forms. A worker first casts a result
// to the types that are known here; see hippos/sql/served/wire_types.py.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>

#include "runtime/model/types/column_text.hpp"

namespace hh::pg {

using Oid = std::uint32_t;

namespace oid {
constexpr Oid unspecified = 0, int8 = 20, int2 = 21, int4 = 23, text = 25, unknown = 705,
              varchar = 1043, date = 1082, uuid = 2950;
}

struct WireType {
  static WireType of(const arrow::Field& field);  // Throws `unsupported`.

  Oid oid = 0;
  std::int16_t bytes = -1;     // -1 if they vary.
  std::int32_t modifier = -1;  // A numeric's precision and scale.
};

// The column must outlive this.
class ValueWriter {
 public:
  ValueWriter(const arrow::Field& field, const arrow::ArrayData& column, bool binary);

  void write(std::int64_t row, std::string& out) const;  // Its length first, which is -1 for NULL.

 private:
  void write_text(std::int64_t row, std::string& out) const;
  void write_binary(std::int64_t row, std::string& out) const;
  void write_array_text(std::int64_t row, std::string& out) const;

  const arrow::ArrayData& column_;
  const ColumnText texts_;
  const Oid oid_;
  const bool binary_;
  std::unique_ptr<ValueWriter> elements_;  // Of an array.
};

}  // namespace hh::pg
