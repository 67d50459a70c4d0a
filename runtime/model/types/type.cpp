#include "runtime/model/types/type.hpp"

#include <algorithm>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {

struct Type::Nested {
  std::vector<NestedField> fields;
  int levels = 0;
  std::size_t leaves = 0;
};

namespace {

Type nested_type(Kind kind, std::vector<NestedField> fields) {
  Type::Nested nested{std::move(fields)};
  for (const NestedField& field : nested.fields) {
    if (field.type.nested) nested.levels = std::max(nested.levels, field.type.nested->levels);
    nested.leaves += field.type.leaves();
  }
  nested.levels += kind == Kind::map ? 2 : 1;
  check_nesting(nested.levels);
  if (nested.leaves > max_leaves) {
    fail(Code::invalid, "a type has {} fields in all, and the limit is {}",
         format_count(nested.leaves), format_count(max_leaves));
  }
  return {.kind = kind, .nested = std::make_shared<const Type::Nested>(std::move(nested))};
}

}  // namespace

std::span<const NestedField> Type::fields() const {
  return nested ? nested->fields : std::span<const NestedField>{};
}

std::size_t Type::leaves() const { return nested ? nested->leaves : 1; }

bool Type::operator==(const Type& other) const {
  return kind == other.kind && precision == other.precision && scale == other.scale &&
         (nested == other.nested || std::ranges::equal(fields(), other.fields()));
}

Type decimal_type(int precision, int scale) {
  if (precision < 1 || precision > max_decimal_precision || scale < 0 || scale > precision) {
    fail(Code::invalid, "decimal({},{}) needs 1 to {} digits, and a scale from 0 to that many",
         precision, scale, max_decimal_precision);
  }
  return {Kind::decimal, static_cast<std::uint8_t>(precision), static_cast<std::uint8_t>(scale)};
}

Type list_type(Type element) { return nested_type(Kind::list, {{"element", std::move(element)}}); }

Type map_type(Type key, Type value) {
  return nested_type(Kind::map, {{"key", std::move(key)}, {"value", std::move(value)}});
}

Type struct_type(std::vector<NestedField> fields) {
  if (fields.empty()) {
    fail(Code::invalid, "a struct needs at least one field: Parquet cannot store an empty one");
  }
  std::set<std::string> names;
  for (const NestedField& field : fields) {
    if (field.name.empty() || !is_utf8(field.name)) {
      fail(Code::invalid, "{} cannot name a field of a struct", in_quotes(field.name));
    }
    if (!names.insert(fold_case(field.name)).second) {
      fail(Code::invalid, "two fields of a struct are named {}, if case is ignored",
           in_quotes(field.name));
    }
  }
  return nested_type(Kind::structure, std::move(fields));
}

void check_nesting(int levels) {
  if (levels > max_nesting) {
    fail(Code::invalid, "the nesting is deeper than the limit of {} levels (a map counts as two)",
         max_nesting);
  }
}

}  // namespace hh
