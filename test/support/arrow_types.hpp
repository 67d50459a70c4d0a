// The inverse of to_arrow(), for tests that start from Arrow arrays.
#pragma once

#include <arrow/type.h>

#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

inline Type type_of(const arrow::DataType& type) {
  const auto child = [&](const auto& field) { return type_of(*field->type()); };
  switch (type.id()) {
    case arrow::Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::Decimal128Type&>(type);
      return decimal_type(decimal.precision(), decimal.scale());
    }
    case arrow::Type::LIST:
      return list_type(child(type.field(0)));
    case arrow::Type::MAP: {
      const auto& map = static_cast<const arrow::MapType&>(type);
      return map_type(child(map.key_field()), child(map.item_field()));
    }
    case arrow::Type::STRUCT: {
      std::vector<NestedField> fields;
      for (const auto& field : type.fields()) fields.push_back({field->name(), child(field)});
      return struct_type(std::move(fields));
    }
    default:
      for (const Kind kind :
           {Kind::boolean, Kind::int32, Kind::int64, Kind::float32, Kind::float64, Kind::date,
            Kind::timestamp, Kind::timestamptz, Kind::string, Kind::binary, Kind::time}) {
        if (to_arrow(Type{kind})->Equals(type)) return {kind};
      }
      fail(Code::invalid, "no column has the Arrow type {}", type.ToString());
  }
}

}  // namespace hh
