// Arrow arrays from plain values, for tests.
#pragma once

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/util/decimal.h>

#include <vector>

#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

template <class Builder, class Held, class Stored>
std::shared_ptr<arrow::Array> build_array(Type type, const std::vector<Value>& values) {
  const auto builder = unwrap(arrow::MakeBuilder(to_arrow(type)));
  for (const Value& value : values) {
    const auto* held = std::get_if<Held>(&value);
    if (std::holds_alternative<std::monostate>(value)) {
      check(builder->AppendNull());
    } else if constexpr (std::is_same_v<Held, Int128>) {
      const Stored stored(static_cast<std::int64_t>(*held >> 64),
                          static_cast<std::uint64_t>(*held));
      check(static_cast<Builder&>(*builder).Append(stored));
    } else {
      check(static_cast<Builder&>(*builder).Append(static_cast<Stored>(*held)));
    }
  }
  return unwrap(builder->Finish());
}

inline std::shared_ptr<arrow::Array> array_of(Type type, const std::vector<Value>& values) {
  switch (type.kind) {
    case Kind::boolean:
      return build_array<arrow::BooleanBuilder, std::int64_t, bool>(type, values);
    case Kind::int32:
      return build_array<arrow::Int32Builder, std::int64_t, std::int32_t>(type, values);
    case Kind::date:
      return build_array<arrow::Date32Builder, std::int64_t, std::int32_t>(type, values);
    case Kind::int64:
      return build_array<arrow::Int64Builder, std::int64_t, std::int64_t>(type, values);
    case Kind::timestamp:
    case Kind::timestamptz:
      return build_array<arrow::TimestampBuilder, std::int64_t, std::int64_t>(type, values);
    case Kind::float32:
      return build_array<arrow::FloatBuilder, double, float>(type, values);
    case Kind::float64:
      return build_array<arrow::DoubleBuilder, double, double>(type, values);
    case Kind::decimal:
      return build_array<arrow::Decimal128Builder, Int128, arrow::Decimal128>(type, values);
    default:
      return build_array<arrow::BinaryBuilder, std::string, std::string_view>(type, values);
  }
}

}  // namespace hh
