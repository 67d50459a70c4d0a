#include "runtime/input/arrow/foreign_types.hpp"

#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <map>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

using ArrowType = std::shared_ptr<arrow::DataType>;

ArrowType without_encoding(const ArrowType& type) {
  switch (type->id()) {
    case arrow::Type::DICTIONARY:
      return without_encoding(static_cast<const arrow::DictionaryType&>(*type).value_type());
    case arrow::Type::RUN_END_ENCODED:
      return without_encoding(static_cast<const arrow::RunEndEncodedType&>(*type).value_type());
    case arrow::Type::EXTENSION:
      if (is_uuid(*type)) return type;
      return without_encoding(static_cast<const arrow::ExtensionType&>(*type).storage_type());
    default:
      return type;
  }
}

// Text keeps what is too long for a decimal.
Type decimal_or_text(int whole_digits, int scale) {
  scale = std::max(scale, 0);
  const int precision = std::max(whole_digits, 0) + scale;
  return precision <= max_decimal_precision ? decimal_type(precision, scale) : Type{Kind::string};
}

int whole_digits(const Type& type) {
  if (type.kind == Kind::decimal) return type.precision - type.scale;
  return type.kind == Kind::int32 ? 10 : 19;
}

[[noreturn]] void refuse_mix(std::string_view one, std::string_view other) {
  fail(Code::invalid, "it is {} in one file and {} in another; --types can choose its type",
       in_quotes(one), in_quotes(other));
}

Type wider_type(Type low, Type high) {
  if (low == high) return low;
  if (low.kind > high.kind) std::swap(low, high);
  const bool whole = low.kind == Kind::int32 || low.kind == Kind::int64;
  if (high.kind == Kind::decimal && (whole || low.kind == Kind::decimal)) {
    return decimal_or_text(std::max(whole_digits(low), whole_digits(high)),
                           std::max(low.scale, high.scale));
  }
  if (low.kind >= Kind::int32 && high.kind <= Kind::float64) {
    return {high.kind == Kind::int64 ? Kind::int64 : Kind::float64};
  }
  if ((low.kind == Kind::date && high.kind == Kind::timestamp) ||
      (low.kind == Kind::string && high.kind == Kind::binary)) {
    return high;
  }
  refuse_mix(type_name(low), type_name(high));
}

Kind nested_kind(const arrow::DataType& type) {
  if (type.id() == arrow::Type::MAP) return Kind::map;
  if (type.id() == arrow::Type::STRUCT) return Kind::structure;
  return arrow::is_list(type.id()) || arrow::is_list_view(type.id()) ? Kind::list : Kind::string;
}

class TypeChooser {
 public:
  TypeChooser(const std::string& column, NoteList& notes)
      : subject_("column " + in_quotes(column)), notes_(notes) {}

  Type choose(arrow::DataTypeVector types, int levels) {
    check_nesting(levels);
    for (ArrowType& type : types) type = without_encoding(type);
    std::erase_if(types, [](const ArrowType& type) { return type->id() == arrow::Type::NA; });
    if (types.empty()) {
      notes_.add("what has no type and only NULLs is stored as string; see --types", subject_);
      return {Kind::string};
    }
    const Kind kind = nested_kind(*types[0]);
    for (const ArrowType& type : types) {
      if (nested_kind(*type) != kind) refuse_mix(types[0]->ToString(), type->ToString());
    }
    if (kind == Kind::list) return list_type(choose(children(types, 0), levels + 1));
    if (kind == Kind::structure) return choose_struct(types, levels);
    if (kind != Kind::map) return choose_leaf(types);
    const arrow::DataTypeVector entries = children(types, 0);
    return map_type(choose(children(entries, 0), levels + 2),
                    choose(children(entries, 1), levels + 2));
  }

 private:
  static arrow::DataTypeVector children(arrow::DataTypeVector types, int index) {
    for (ArrowType& type : types) type = type->field(index)->type();
    return types;
  }

  Type choose_struct(const arrow::DataTypeVector& types, int levels) {
    std::vector<NestedField> fields;
    std::map<std::string, arrow::DataTypeVector> types_of_field;
    for (const ArrowType& type : types) {
      for (const auto& field : type->fields()) {
        auto& found = types_of_field[fold_case(field->name())];
        if (found.empty()) fields.push_back({field->name()});
        found.push_back(field->type());
      }
    }
    for (NestedField& field : fields) {
      field.type = choose(types_of_field[fold_case(field.name)], levels + 1);
    }
    return struct_type(std::move(fields));
  }

  Type choose_leaf(const arrow::DataTypeVector& types) {
    Type common = nearest_type(*types[0]);
    for (const ArrowType& type : types) {
      const Type own = nearest_type(*type);
      common = wider_type(common, own);
      if (type->id() == arrow::Type::DURATION) {
        notes_.add("durations are stored as int64 microseconds", subject_);
      } else if (type->id() == arrow::Type::UINT64) {
        notes_.add("uint64 is stored as decimal(20,0); --types can make it int64", subject_);
      } else if (own.kind == Kind::string && arrow::is_fixed_width(type->id())) {
        notes_.add(fmt::format("{} is stored as text", type->ToString()), subject_);
      }
    }
    return common;
  }

  std::string subject_;
  NoteList& notes_;
};

}  // namespace

bool is_uuid(const arrow::DataType& type) {
  return type.id() == arrow::Type::EXTENSION &&
         static_cast<const arrow::ExtensionType&>(type).extension_name() == "arrow.uuid";
}

Type nearest_type(const arrow::DataType& type) {
  const arrow::Type::type id = type.id();
  if (id == arrow::Type::BOOL) return {Kind::boolean};
  if (id == arrow::Type::UINT64) return decimal_type(20, 0);
  if (id == arrow::Type::INT64 || id == arrow::Type::UINT32 || id == arrow::Type::DURATION) {
    return {Kind::int64};
  }
  if (arrow::is_integer(id)) return {Kind::int32};
  if (arrow::is_floating(id)) return {id == arrow::Type::DOUBLE ? Kind::float64 : Kind::float32};
  if (arrow::is_decimal(id)) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(type);
    const int scale = std::clamp(decimal.scale(), -1000, 1000);
    return decimal_or_text(decimal.precision() - scale, scale);
  }
  if (arrow::is_date(id)) return {Kind::date};
  if (arrow::is_time(id)) return {Kind::time};
  if (id == arrow::Type::TIMESTAMP) {
    const bool local = static_cast<const arrow::TimestampType&>(type).timezone().empty();
    return {local ? Kind::timestamp : Kind::timestamptz};
  }
  if (arrow::is_string(id) || id == arrow::Type::STRING_VIEW || arrow::is_interval(id) ||
      is_uuid(type)) {
    return {Kind::string};
  }
  if (arrow::is_binary(id) || id == arrow::Type::BINARY_VIEW ||
      id == arrow::Type::FIXED_SIZE_BINARY) {
    return {Kind::binary};
  }
  fail(Code::invalid, "no type holds Arrow's {}; write it as a struct or as text",
       in_quotes(type.ToString()));
}

Type common_type(const arrow::DataTypeVector& types, const std::string& column, NoteList& notes) {
  return TypeChooser(column, notes).choose(types, 0);
}

}  // namespace hh
