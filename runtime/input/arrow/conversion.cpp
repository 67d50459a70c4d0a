#include "runtime/input/arrow/conversion.hpp"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/string.h>

#include <cmath>

#include "runtime/base/text.hpp"
#include "runtime/input/arrow/foreign_types.hpp"
#include "runtime/input/arrow/memory_allowance.hpp"
#include "runtime/input/names.hpp"
#include "runtime/input/values/values.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {
namespace {

using Array = std::shared_ptr<arrow::Array>;
using ArrowType = std::shared_ptr<arrow::DataType>;

Array cast(const Array& values, const ArrowType& type) {
  if (values->type()->Equals(type)) return values;
  arrow::compute::ExecContext context(MemoryAllowance::pool());
  return unwrap(arrow::compute::Cast(*values, type, arrow::compute::CastOptions::Safe(), &context),
                Code::invalid);
}

Array values_at(const Array& values, const Array& indices) {
  arrow::compute::ExecContext context(MemoryAllowance::pool());
  return unwrap(arrow::compute::Take(*values, *indices, arrow::compute::TakeOptions(), &context),
                Code::invalid);
}

// The same bytes as another type.
Array retyped(const Array& values, ArrowType type) {
  const auto data = values->data()->Copy();
  data->type = std::move(type);
  return arrow::MakeArray(data);
}

Array decoded(const Array& values) {
  switch (values->type_id()) {
    case arrow::Type::DICTIONARY: {
      const auto& coded = static_cast<const arrow::DictionaryArray&>(*values);
      return values_at(decoded(coded.dictionary()), coded.indices());
    }
    case arrow::Type::RUN_END_ENCODED: {
      const auto& coded = static_cast<const arrow::RunEndEncodedArray&>(*values);
      const Array ends =
          cast(unwrap(coded.LogicalRunEnds(arrow::default_memory_pool())), arrow::int64());
      arrow::Int64Builder runs;
      for (std::int64_t run = 0; run < ends->length(); ++run) {
        while (runs.length() < static_cast<const arrow::Int64Array&>(*ends).Value(run))
          check(runs.Append(run));
      }
      return values_at(decoded(coded.LogicalValues()), unwrap(runs.Finish()));
    }
    case arrow::Type::EXTENSION:
      if (is_uuid(*values->type())) return values;
      return decoded(static_cast<const arrow::ExtensionArray&>(*values).storage());
    case arrow::Type::STRING_VIEW:
      return cast(values, arrow::large_utf8());
    case arrow::Type::BINARY_VIEW:
      return cast(values, arrow::large_binary());
    default:
      return values;
  }
}

// Every digit, and with no need of a database of time zones.
Array as_text(const Array& values) {
  const auto* moment = dynamic_cast<const arrow::TimestampType*>(values->type().get());
  const bool zoned = moment != nullptr && !moment->timezone().empty();
  if (!zoned && !arrow::is_interval(values->type_id())) return cast(values, arrow::utf8());
  const Array local = zoned ? retyped(values, arrow::timestamp(moment->unit())) : values;
  arrow::StringBuilder texts;
  for (std::int64_t i = 0; i < local->length(); ++i) {
    check(local->IsNull(i)
              ? texts.AppendNull()
              : texts.Append(unwrap(local->GetScalar(i))->ToString() + (zoned ? "Z" : "")));
  }
  return unwrap(texts.Finish());
}

std::string_view text_at(const Array& texts, std::int64_t index) {
  return static_cast<const arrow::BinaryArray&>(*texts).GetView(index);
}

Array uuid_texts(const arrow::FixedSizeBinaryArray& uuids) {
  arrow::StringBuilder texts;
  for (const auto uuid : uuids) {
    std::string text = fold_case(arrow::HexEncode(uuid.value_or("")));
    if (uuid) {
      for (const std::size_t dash : {8, 13, 18, 23}) text.insert(dash, 1, '-');
    }
    check(uuid ? texts.Append(text) : texts.AppendNull());
  }
  return unwrap(texts.Finish());
}

// Nothing for a type that has no unit to change.
std::optional<arrow::TimeUnit::type> unit_of(const arrow::DataType& type) {
  if (const auto* moment = dynamic_cast<const arrow::TimestampType*>(&type)) return moment->unit();
  if (const auto* time = dynamic_cast<const arrow::TimeType*>(&type)) return time->unit();
  if (const auto* span = dynamic_cast<const arrow::DurationType*>(&type)) return span->unit();
  return std::nullopt;
}

std::shared_ptr<arrow::Buffer> validity_of(const arrow::Array& values) {
  if (values.null_count() == 0) return nullptr;
  return unwrap(arrow::internal::CopyBitmap(arrow::default_memory_pool(), values.null_bitmap_data(),
                                            values.offset(), values.length()));
}

class ArrayConverter {
 public:
  ArrayConverter(const Type& column_type, const ValueRules& rules)
      : column_type_(column_type), rules_(rules) {}

  Array convert(const Array& encoded, const Type& type) const {
    const Array values = decoded(encoded);
    if (values->null_count() == values->length()) {
      return unwrap(arrow::MakeArrayOfNull(to_arrow(type), values->length()));
    }
    switch (values->type_id()) {
      case arrow::Type::STRUCT:
        return convert_struct(static_cast<const arrow::StructArray&>(*values), type);
      case arrow::Type::LIST:
      case arrow::Type::MAP:
        return convert_list<arrow::ListArray>(*values, type);
      case arrow::Type::LARGE_LIST:
        return convert_list<arrow::LargeListArray>(*values, type);
      case arrow::Type::FIXED_SIZE_LIST:
        return convert_list<arrow::FixedSizeListArray>(*values, type);
      case arrow::Type::LIST_VIEW:
        return convert_list<arrow::ListViewArray>(*values, type);
      case arrow::Type::LARGE_LIST_VIEW:
        return convert_list<arrow::LargeListViewArray>(*values, type);
      default:
        if (is_nested(type)) refuse_type(*values, type);
        return convert_leaf(values, type);
    }
  }

 private:
  [[noreturn]] void refuse_type(const arrow::Array& values, const Type& type) const {
    fail(Code::invalid, "{} does not fit {}; {}", in_quotes(values.type()->ToString()),
         in_quotes(type_name(type)),
         rules_.appending() ? "an append keeps the table's types" : "see --types and --all-text");
  }

  [[noreturn]] void refuse_loss(const Array& values, std::int64_t index,
                                std::string_view loss) const {
    const bool may_be_text = !rules_.appending() && !is_nested(column_type_);
    fail(Code::invalid, "{} {}; --types {} accepts that{}",
         in_quotes(text_at(as_text(values->Slice(index, 1)), 0)), loss,
         in_quotes(rules_.column + '=' + type_name(column_type_)),
         may_be_text ? ", and " + in_quotes(rules_.column + "=string") + " keeps every digit" : "");
  }

  Array convert_struct(const arrow::StructArray& values, const Type& type) const {
    if (type.kind != Kind::structure) refuse_type(values, type);
    std::vector<std::string> names;
    for (const NestedField& field : type.fields()) names.push_back(field.name);
    const NameIndex index(names);
    arrow::ArrayDataVector children(names.size());
    for (int i = 0; i < values.num_fields(); ++i) {
      const std::string& name = values.type()->field(i)->name();
      const auto field = index.find(name);
      if (!field || children[*field]) {
        fail(Code::invalid, "{} has no {}field {}{}", in_quotes(type_name(type)),
             field ? "second " : "", in_quotes(name), field ? "" : rules_.new_field_advice());
      }
      children[*field] = convert(field_where_valid(values, i), type.fields()[*field].type)->data();
    }
    for (std::size_t i = 0; i < children.size(); ++i) {
      if (children[i]) continue;
      children[i] =
          unwrap(arrow::MakeArrayOfNull(to_arrow(type.fields()[i].type), values.length()))->data();
    }
    return arrow::MakeArray(arrow::ArrayData::Make(to_arrow(type), values.length(),
                                                   {validity_of(values)}, std::move(children)));
  }

  // What lies under a NULL is no value, and may be anything.
  static Array field_where_valid(const arrow::StructArray& values, int index) {
    Array field = decoded(values.field(index));
    if (values.null_count() == 0 || field->type_id() == arrow::Type::NA) return field;
    const auto alone = unwrap(arrow::StructArray::Make({field}, {"field"}, validity_of(values)));
    return unwrap(alone->GetFlattenedField(0), Code::invalid);
  }

  template <class List>
  Array convert_list(const arrow::Array& values, const Type& type) const {
    const bool is_map = values.type_id() == arrow::Type::MAP;
    if (type.kind != (is_map ? Kind::map : Kind::list)) refuse_type(values, type);
    const auto& lists = static_cast<const List&>(values);
    const Array elements = unwrap(lists.Flatten(MemoryAllowance::pool()), Code::invalid);
    if (elements->length() > INT32_MAX) fail(Code::invalid, "a list has too many elements");
    std::vector<std::int32_t> offsets{0};
    for (std::int64_t i = 0; i < lists.length(); ++i) {
      offsets.push_back(offsets.back() +
                        static_cast<std::int32_t>(lists.IsNull(i) ? 0 : lists.value_length(i)));
    }
    const ArrowType arrow_type = to_arrow(type);
    const auto child =
        is_map ? convert_entries(static_cast<const arrow::StructArray&>(*elements), type)
               : convert(elements, type.fields()[0].type)->data();
    return arrow::MakeArray(arrow::ArrayData::Make(
        arrow_type, lists.length(),
        {validity_of(lists), arrow::Buffer::FromVector(std::move(offsets))}, {child}));
  }

  std::shared_ptr<arrow::ArrayData> convert_entries(const arrow::StructArray& entries,
                                                    const Type& map) const {
    const Array keys = convert(entries.field(0), map.fields()[0].type);
    if (keys->null_count() > 0) fail(Code::invalid, "a map's key is NULL");
    return arrow::ArrayData::Make(
        to_arrow(map)->field(0)->type(), entries.length(), {nullptr},
        {keys->data(), convert(entries.field(1), map.fields()[1].type)->data()}, 0);
  }

  Array convert_leaf(const Array& given, const Type& type) const {
    if (is_uuid(*given->type())) {
      const Array bytes = static_cast<const arrow::ExtensionArray&>(*given).storage();
      if (type.kind == Kind::binary) return convert_leaf(bytes, type);
      return convert_leaf(uuid_texts(static_cast<const arrow::FixedSizeBinaryArray&>(*bytes)),
                          type);
    }
    const Type own = nearest_type(*given->type());
    // From the original, so that nanoseconds and long decimals keep every digit.
    if (holds_bytes(type) && !holds_bytes(own)) {
      const bool lacks_unit = given->type_id() == arrow::Type::DURATION;
      return retyped(as_text(lacks_unit ? in_nearest_type(given, own) : given), to_arrow(type));
    }
    const Array values = in_nearest_type(given, own);
    if (own.kind == Kind::string && !rules_.spelling.nulls.empty())
      return through_text(values, own, type);
    if (own == type || holds_bytes(type) ||
        (own.kind == Kind::timestamp && type.kind == Kind::timestamptz)) {
      return retyped(values, to_arrow(type));
    }
    if (own.kind == Kind::float64 && type.kind == Kind::float32) return narrowed(values);
    // Where Arrow's cast is exact or fails, it is the short cut.
    const bool from_integer = own.kind == Kind::int32 || own.kind == Kind::int64;
    if (((is_real(own) || from_integer) && type.kind >= Kind::int32 &&
         type.kind <= Kind::float64) ||
        (own.kind == Kind::decimal && type.kind == Kind::decimal)) {
      if (auto result = arrow::compute::Cast(*values, to_arrow(type)); result.ok()) return *result;
    }
    return through_text(values, own, type);
  }

  Array in_nearest_type(const Array& values, const Type& own) const {
    if (const auto unit = unit_of(*values->type()))
      return retyped(in_micros(values, *unit), to_arrow(own));
    if (own.kind != Kind::string) return cast(values, to_arrow(own));
    return as_text(values);
  }

  Array in_micros(const Array& values, arrow::TimeUnit::type unit) const {
    if (unit == arrow::TimeUnit::MICRO) return values;
    const bool narrow = values->type_id() == arrow::Type::TIME32;
    const Array counts =
        cast(retyped(values, narrow ? arrow::int32() : arrow::int64()), arrow::int64());
    const auto* given = counts->data()->GetValues<std::int64_t>(1);
    std::vector<std::int64_t> micros(values->length());
    for (std::int64_t i = 0; i < values->length(); ++i) {
      if (values->IsNull(i)) continue;
      if (unit == arrow::TimeUnit::NANO) {
        if (given[i] % 1000 != 0 && rules_.rule.strict)
          refuse_loss(values, i, "would lose its nanoseconds");
        micros[i] = given[i] / 1000 - (given[i] % 1000 < 0 ? 1 : 0);
      } else if (__builtin_mul_overflow(given[i], unit == arrow::TimeUnit::MILLI ? 1000 : 1'000'000,
                                        &micros[i])) {
        fail(Code::invalid, "{} of {} is out of range; is the unit right?", given[i],
             in_quotes(values->type()->ToString()));
      }
    }
    return std::make_shared<arrow::Int64Array>(
        values->length(), arrow::Buffer::FromVector(std::move(micros)), validity_of(*values));
  }

  Array narrowed(const Array& values) const {
    Array narrow = cast(values, arrow::float32());
    for (std::int64_t i = 0; i < values->length(); ++i) {
      const double given = static_cast<const arrow::DoubleArray&>(*values).Value(i);
      const double kept = static_cast<const arrow::FloatArray&>(*narrow).Value(i);
      if (values->IsNull(i) || given == kept || std::isnan(given)) continue;
      if (std::isinf(kept))
        fail(Code::invalid, "{} does not fit float32: it is out of range", given);
      if (rules_.rule.strict) refuse_loss(values, i, "would be rounded");
    }
    return narrow;
  }

  Array through_text(const Array& values, const Type& own, const Type& type) const {
    const bool is_text = holds_bytes(own);
    const Array texts = is_text ? values : as_text(values);
    ValueRules rules = rules_;
    if (!is_text) rules.spelling.nulls.clear();
    const auto builder = unwrap(arrow::MakeBuilder(to_arrow(type)));
    for (std::int64_t i = 0; i < texts->length(); ++i) {
      if (texts->IsNull(i)) {
        check(builder->AppendNull());
      } else if (const auto misfit =
                     append_lone_value(*builder, type, text_at(texts, i),
                                       is_text ? TextOrigin::text : TextOrigin::number, rules)) {
        throw Error(Code::invalid, *misfit);
      }
    }
    return unwrap(builder->Finish());
  }

  const Type& column_type_;
  const ValueRules& rules_;
};

}  // namespace

Array convert(const Array& values, const Type& type, const ValueRules& rules) {
  Array converted = ArrayConverter(type, rules).convert(values, type);
  if (const arrow::Status status = converted->ValidateFull(); !status.ok()) {
    if (status.message().find("UTF8") != std::string::npos) {
      fail(Code::invalid, "the text is not UTF-8; as binary, --types keeps its bytes");
    }
    fail(Code::invalid, "the value is not a valid {}: {}", in_quotes(type_name(type)),
         in_quotes(status.message()));
  }
  return converted;
}

}  // namespace hh
