#include "test/runtime/parquet/sample_nested.hpp"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>

namespace hh::sample {
namespace {

Type any_type(int depth, Random& random) {
  if (depth > 0 && random() % 2 == 0) return random_nested_type(depth, random);
  const std::vector<Type> types = all_types();
  return types[random() % types.size()];
}

std::shared_ptr<arrow::Buffer> random_validity(std::int64_t rows, Random& random) {
  constexpr std::array percents{0U, 5U, 5U, 30U, 30U, 30U, 30U, 100U};
  const unsigned percent = percents[random() % percents.size()];
  if (percent == 0) return nullptr;
  auto bits = unwrap(arrow::AllocateEmptyBitmap(rows));
  for (std::int64_t row = 0; row < rows; ++row) {
    arrow::bit_util::SetBitTo(bits->mutable_data(), row, random() % 100 >= percent);
  }
  return bits;
}

std::shared_ptr<arrow::ArrayData> random_data(Type type, std::int64_t rows, int longest,
                                              bool nullable, Random& random) {
  const auto skipped = static_cast<std::int64_t>(random() % 4);
  const std::int64_t all = skipped + rows;
  if (type.kind == Kind::int32 && !nullable) {
    return row_numbers(all, type)->data()->Slice(skipped, rows);
  }
  if (!is_nested(type)) {
    const auto shape = static_cast<Shape>(random() % shape_count);
    const auto nulls = nullable ? static_cast<Nulls>(random() % 7 / 2) : Nulls::none;
    return column_of(type, shape, nulls, all + 1, random)->data()->Slice(skipped, rows);
  }
  arrow::BufferVector buffers{nullable ? random_validity(all, random) : nullptr};
  std::int64_t inside = all;
  if (type.kind != Kind::structure) {
    std::vector<std::int32_t> offsets{static_cast<std::int32_t>(random() % 3)};
    while (std::ssize(offsets) <= all) offsets.push_back(offsets.back() + random() % (longest + 1));
    inside = offsets.back();
    buffers.push_back(arrow::Buffer::FromVector(std::move(offsets)));
  }
  const bool is_map = type.kind == Kind::map;
  arrow::ArrayDataVector children;
  for (const NestedField& field : type.fields()) {
    children.push_back(
        random_data(field.type, inside + is_map, longest, !is_map || !children.empty(), random));
  }
  const auto arrow_type = to_arrow(type);
  if (is_map) {
    children = {
        arrow::ArrayData::Make(arrow_type->field(0)->type(), inside, {nullptr}, children, 0, 1)};
  }
  return arrow::ArrayData::Make(arrow_type, all, buffers, children)->Slice(skipped, rows);
}

}  // namespace

Type random_nested_type(int depth, Random& random) {
  const auto choice = random() % 3;
  const Type first = any_type(depth - 1, random);
  if (choice == 0) return list_type(first);
  if (choice == 1) return map_type(any_type(depth - 1, random), first);
  std::vector<NestedField> fields{{"a.b \"c\"", first}};
  while (random() % 2 == 0) {
    fields.push_back({fmt::format("F{}", fields.size()), any_type(depth - 1, random)});
  }
  return struct_type(std::move(fields));
}

Array nested_column(Type type, std::int64_t rows, int longest, Random& random) {
  Array array = arrow::MakeArray(random_data(type, rows, longest, true, random));
  check(array->ValidateFull());
  return array;
}

}  // namespace hh::sample
