// The condition that a column has one of the values in an array.
#include <arrow/array.h>

#include "runtime/base/little_endian.hpp"
#include "runtime/query/condition.hpp"

namespace hh {
namespace {

Int128 ordinal_at(const arrow::Array& values, std::int64_t row) {
  const arrow::ArrayData& data = *values.data();
  switch (values.type_id()) {
    case arrow::Type::BOOL:
      return static_cast<const arrow::BooleanArray&>(values).Value(row) ? 1 : 0;
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
      return data.GetValues<std::int32_t>(1)[row];
    case arrow::Type::FLOAT:
      return real_ordinal(data.GetValues<float>(1)[row]);
    case arrow::Type::DOUBLE:
      return real_ordinal(data.GetValues<double>(1)[row]);
    case arrow::Type::DECIMAL128:
      return load_as<Int128>(static_cast<const arrow::Decimal128Array&>(values).GetValue(row));
    default:
      return data.GetValues<std::int64_t>(1)[row];
  }
}

template <class Edge, class ValueAt, class Above>
SetTest<Edge> test_for_values(const Column& column, const arrow::Array& values, const Edge& lowest,
                              ValueAt value_at, Above above) {
  std::vector<Edge> members;
  for (std::int64_t row = 0; row < values.length(); ++row) {
    if (values.IsValid(row)) members.emplace_back(value_at(row));
  }
  std::ranges::sort(members);
  members.erase(std::ranges::unique(members).begin(), members.end());
  SetTest<Edge> test{.column = {column.id, column.type},
                     .accepts_null = values.null_count() > 0,
                     .literals = members.size()};
  std::vector<Edge>& edges = test.values.edges;
  for (const Edge& member : members) {
    if (member == lowest) {
      test.values.starts_inside = true;
    } else if (!edges.empty() && edges.back() == member) {
      edges.pop_back();
    } else {
      edges.push_back(member);
    }
    edges.push_back(above(member));
  }
  return test;
}

}  // namespace

Condition values_condition(const Column& column, const arrow::Array& values) {
  if (holds_bytes(column.type)) {
    const auto& texts = static_cast<const arrow::BinaryArray&>(values);
    return {test_for_values(
        column, values, std::string(), [&](std::int64_t row) { return texts.GetView(row); },
        [](const std::string& text) { return text + '\0'; })};
  }
  const OrdinalRange range = ordinals_of(column.type);
  SetTest<Int128> test = test_for_values(
      column, values, range.lowest, [&](std::int64_t row) { return ordinal_at(values, row); },
      [](Int128 value) { return value + 1; });
  std::erase(test.values.edges, range.highest + 1);
  return {std::move(test)};
}

}  // namespace hh
