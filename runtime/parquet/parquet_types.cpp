#include "runtime/parquet/parquet_types.hpp"

#include <parquet/schema.h>

#include "runtime/parquet/bit_packing.hpp"
#include "runtime/parquet/leaf_levels.hpp"

namespace hh {
namespace {

using parquet::LogicalType;
using parquet::Repetition;
using parquet::schema::GroupNode;
using parquet::schema::NodePtr;

parquet::Type::type parquet_physical(Type type) {
  switch (physical_of(type)) {
    case Physical::boolean:
      return parquet::Type::BOOLEAN;
    case Physical::int32:
      return parquet::Type::INT32;
    case Physical::int64:
      return parquet::Type::INT64;
    case Physical::int128:
      return parquet::Type::FIXED_LEN_BYTE_ARRAY;
    case Physical::float32:
      return parquet::Type::FLOAT;
    case Physical::float64:
      return parquet::Type::DOUBLE;
    case Physical::bytes:
      break;
  }
  return parquet::Type::BYTE_ARRAY;
}

std::shared_ptr<const LogicalType> parquet_logical(Type type) {
  switch (type.kind) {
    case Kind::decimal:
      return LogicalType::Decimal(type.precision, type.scale);
    case Kind::date:
      return LogicalType::Date();
    case Kind::timestamp:
    case Kind::timestamptz:
      return LogicalType::Timestamp(type.kind == Kind::timestamptz, LogicalType::TimeUnit::MICROS);
    case Kind::time:
      return LogicalType::Time(false, LogicalType::TimeUnit::MICROS);
    case Kind::string:
      return LogicalType::String();
    default:
      return LogicalType::None();
  }
}

// Lists and maps have Parquet's standard three levels.
NodePtr parquet_node(const std::string& name, Type type, bool nullable, int field_id = -1) {
  const auto repetition = nullable ? Repetition::OPTIONAL : Repetition::REQUIRED;
  if (!is_nested(type)) {
    const int length = physical_of(type) == Physical::int128 ? int{sizeof(Int128)} : -1;
    return parquet::schema::PrimitiveNode::Make(name, repetition, parquet_logical(type),
                                                parquet_physical(type), length, field_id);
  }
  parquet::schema::NodeVector fields;
  for (const NestedField& field : type.fields()) {
    fields.push_back(parquet_node(field.name, field.type, field_is_nullable(type, fields.size())));
  }
  if (type.kind == Kind::structure) {
    return GroupNode::Make(name, repetition, fields, nullptr, field_id);
  }
  const bool is_list = type.kind == Kind::list;
  return GroupNode::Make(
      name, repetition,
      {GroupNode::Make(is_list ? "list" : "key_value", Repetition::REPEATED, fields)},
      is_list ? LogicalType::List() : LogicalType::Map(), field_id);
}

[[noreturn]] void refuse_parquet_type() {
  fail(Code::corrupt, "a column has a Parquet type that parts do not use");
}

// These two return the only one of our types that `column` can be.
Type likely_leaf(const parquet::schema::PrimitiveNode& column) {
  const LogicalType& logical = *column.logical_type();
  if (logical.is_decimal()) {
    return decimal_type(column.decimal_metadata().precision, column.decimal_metadata().scale);
  }
  if (logical.is_date()) return {Kind::date};
  if (logical.is_time()) return {Kind::time};
  if (logical.is_string()) return {Kind::string};
  if (logical.is_timestamp()) {
    const bool utc =
        static_cast<const parquet::TimestampLogicalType&>(logical).is_adjusted_to_utc();
    return {utc ? Kind::timestamptz : Kind::timestamp};
  }
  for (const Kind kind : {Kind::boolean, Kind::int32, Kind::int64, Kind::float32, Kind::float64}) {
    if (parquet_physical({kind}) == column.physical_type()) return {kind};
  }
  return {Kind::binary};
}

Type likely_type(const parquet::schema::Node& column) {
  if (column.is_primitive()) {
    return likely_leaf(static_cast<const parquet::schema::PrimitiveNode&>(column));
  }
  const auto* group = static_cast<const GroupNode*>(&column);
  const LogicalType& logical = *column.logical_type();
  if (logical.is_list() || logical.is_map()) {
    if (group->field_count() != 1 || !group->field(0)->is_group()) refuse_parquet_type();
    group = static_cast<const GroupNode*>(group->field(0).get());
    if (group->field_count() != (logical.is_map() ? 2 : 1)) refuse_parquet_type();
  }
  std::vector<NestedField> fields(group->field_count());
  for (int i = 0; i < group->field_count(); ++i) {
    fields[i] = {group->field(i)->name(), likely_type(*group->field(i))};
  }
  if (logical.is_list()) return list_type(fields[0].type);
  if (logical.is_map()) return map_type(fields[0].type, fields[1].type);
  return struct_type(std::move(fields));
}

}  // namespace

Physical physical_of(Type type) {
  switch (type.kind) {
    case Kind::boolean:
      return Physical::boolean;
    case Kind::int32:
    case Kind::date:
      return Physical::int32;
    case Kind::int64:
    case Kind::time:
    case Kind::timestamp:
    case Kind::timestamptz:
      return Physical::int64;
    case Kind::float32:
      return Physical::float32;
    case Kind::float64:
      return Physical::float64;
    case Kind::decimal:
      if (type.precision <= 9) return Physical::int32;
      return type.precision <= 18 ? Physical::int64 : Physical::int128;
    case Kind::string:
    case Kind::binary:
      return Physical::bytes;
    default:
      fail(Code::internal, "{} is not stored as one Parquet column", type_name(type));
  }
}

std::shared_ptr<parquet::schema::Node> to_parquet(const Schema& schema) {
  parquet::schema::NodeVector fields;
  for (const Column& column : schema.columns) {
    fields.push_back(parquet_node(column.name, column.type, true, raw(column.id)));
  }
  return GroupNode::Make("schema", Repetition::REQUIRED, fields);
}

Type from_parquet(const parquet::schema::Node& column) {
  Type type = likely_type(column);
  if (!parquet_node(column.name(), type, true, column.field_id())->Equals(&column)) {
    refuse_parquet_type();
  }
  return type;
}

Type leaf_type(const parquet::ColumnDescriptor& leaf) { return likely_type(*leaf.schema_node()); }

std::string encode_bound(Type type, const Value& value) {
  const auto plain = [](auto number) { return std::string(bytes_of(number)); };
  const auto integer = [&]() -> Int128 {
    return type.kind == Kind::decimal ? std::get<Int128>(value) : std::get<std::int64_t>(value);
  };
  switch (physical_of(type)) {
    case Physical::boolean:
      return plain(static_cast<std::uint8_t>(integer()));
    case Physical::int32:
      return plain(static_cast<std::int32_t>(integer()));
    case Physical::int64:
      return plain(static_cast<std::int64_t>(integer()));
    case Physical::int128:
      return plain(swap_bytes(integer()));
    case Physical::float32:
      return plain(static_cast<float>(std::get<double>(value)));
    case Physical::float64:
      return plain(std::get<double>(value));
    case Physical::bytes:
      break;
  }
  return std::get<std::string>(value);
}

Value decode_bound(Type type, std::string_view bytes) {
  ByteReader in(bytes);
  const auto integer = [&](std::int64_t number) {
    return type.kind == Kind::decimal ? Value(Int128{number}) : Value(number);
  };
  switch (physical_of(type)) {
    case Physical::boolean:
      return integer(in.fixed<std::uint8_t>());
    case Physical::int32:
      return integer(in.fixed<std::int32_t>());
    case Physical::int64:
      return integer(in.fixed<std::int64_t>());
    case Physical::int128:
      return swap_bytes(in.fixed<Int128>());
    case Physical::float32:
      return double{in.fixed<float>()};
    case Physical::float64:
      return in.fixed<double>();
    case Physical::bytes:
      break;
  }
  return std::string(bytes);
}

}  // namespace hh
