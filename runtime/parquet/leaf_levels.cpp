#include "runtime/parquet/leaf_levels.hpp"

#include <arrow/array/data.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>

#include "runtime/base/text.hpp"

namespace hh {
namespace {

// One slice's entries, followed down to one of its arrays.
struct Descent {
  struct Entry {
    std::int32_t index;  // In `array`, if the entry has come that far.
    std::int16_t definition;
    std::int16_t repetition;
  };

  std::shared_ptr<arrow::ArrayData> array;
  std::vector<Entry> entries;
};
using Descents = std::vector<Descent>;

void check_entries(std::size_t count) {
  if (count <= max_leaf_entries) return;
  fail(Code::invalid, "the lists of one column of a block have over {} elements",
       format_count(max_leaf_entries));
}

void pass_nulls(Descent& descent, Depth depth, bool nullable) {
  for (Descent::Entry& entry : descent.entries) {
    if (entry.definition != depth.definition) continue;
    if (descent.array->IsValid(entry.index)) {
      entry.definition = depth.past_null(nullable).definition;
    } else if (!nullable) {
      fail(Code::invalid, "a map has a key that is NULL");
    }
  }
}

void enter_list(Descent& descent, Depth depth) {
  const Depth inside = depth.inside_list();
  const auto* offsets = descent.array->GetValues<std::int32_t>(1);
  std::vector<Descent::Entry> elements;
  elements.reserve(descent.entries.size());
  for (const Descent::Entry& entry : descent.entries) {
    if (entry.definition != depth.definition || offsets[entry.index] == offsets[entry.index + 1]) {
      elements.push_back(entry);
      continue;
    }
    const std::int32_t first = offsets[entry.index];
    const std::int32_t end = offsets[entry.index + 1];
    check_entries(elements.size() + (end - first));
    for (std::int32_t i = first; i < end; ++i) {
      elements.push_back({i, inside.definition, i == first ? entry.repetition : inside.repetition});
    }
  }
  descent = {descent.array->child_data[0], std::move(elements)};
}

Descents enter_field(Descents descents, std::size_t field) {
  for (Descent& descent : descents) {
    const arrow::ArrayData& parent = *descent.array;
    descent.array = parent.child_data[field]->Slice(parent.offset, parent.length);
  }
  return descents;
}

void finish_leaf(Descents descents, Type type, Depth depth, const UseLeaf& use) {
  LeafLevels levels{depth};
  arrow::ArrayDataVector pieces;
  for (Descent& descent : descents) {
    std::vector<std::int32_t> indexes;
    for (const Descent::Entry& entry : std::exchange(descent.entries, {})) {
      levels.definitions.push_back(entry.definition);
      levels.repetitions.push_back(entry.repetition);
      if (entry.definition == depth.definition) indexes.push_back(entry.index);
    }
    check_entries(levels.definitions.size());
    if (indexes.empty()) continue;
    // A NULL list or struct may hide values, which have to be left out.
    const std::int64_t count = std::ssize(indexes);
    if (indexes.back() - indexes.front() + 1 == count) {
      pieces.push_back(descent.array->Slice(indexes.front(), count));
    } else {
      const auto taken =
          arrow::ArrayData::Make(arrow::int32(), count, {nullptr, arrow::Buffer::Wrap(indexes)}, 0);
      pieces.push_back(unwrap(arrow::compute::Take(descent.array, taken)).array());
    }
  }
  ColumnValues values = gather_values(pieces, type);
  values.nulls = static_cast<std::uint32_t>(levels.definitions.size()) - values.rows;
  values.rows += values.nulls;
  use(type, values, levels);
}

void descend(Descents descents, Type type, Depth depth, bool nullable, const UseLeaf& use) {
  for (Descent& descent : descents) pass_nulls(descent, depth, nullable);
  depth = depth.past_null(nullable);
  if (!is_nested(type)) return finish_leaf(std::move(descents), type, depth, use);
  if (type.kind != Kind::structure) {
    for (Descent& descent : descents) enter_list(descent, depth);
    depth = depth.inside_list();
  }
  const auto fields = type.fields();
  if (type.kind == Kind::list)
    return descend(std::move(descents), fields[0].type, depth, true, use);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    descend(enter_field(descents, i), fields[i].type, depth, field_is_nullable(type, i), use);
  }
}

}  // namespace

void for_each_leaf(const BatchSlices& slices, int column, Type type, const UseLeaf& use) {
  Descents descents;
  for (const BatchSlice& slice : slices) {
    if (slice.rows == 0) continue;
    Descent& descent = descents.emplace_back(Descent{slice.column(column)});
    descent.entries.reserve(slice.rows);
    for (std::int32_t row = 0; row < slice.rows; ++row) {
      descent.entries.push_back({row, 0, 0});
    }
  }
  descend(std::move(descents), type, {}, true, use);
}

}  // namespace hh
