// Parquet stores a nested column as its leaves. Each leaf has an entry for every value, and one for
// every NULL or empty list on the way to it. scan/nested_reader.hpp is the reverse.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "runtime/parquet/column_values.hpp"

namespace hh {

// A place in a nested type, as the levels of an entry that has come so far.
struct Depth {
  std::int16_t definition = 0;  // The nullable values and the lists that it is known to be inside.
  std::int16_t repetition = 0;  // The lists alone.
  std::int16_t element = 0;     // `definition` just inside the innermost list.

  Depth past_null(bool nullable) const {
    return {static_cast<std::int16_t>(definition + nullable), repetition, element};
  }
  Depth inside_list() const {
    const auto next = static_cast<std::int16_t>(definition + 1);
    return {next, static_cast<std::int16_t>(repetition + 1), next};
  }
  // Whether an entry starts a slot, NULL or not, of the Arrow array at this place.
  bool starts_slot(std::int16_t entry_definition, std::int16_t entry_repetition) const {
    return entry_repetition <= repetition && entry_definition >= element;
  }
};

inline bool field_is_nullable(const Type& parent, std::size_t field) {
  return parent.kind != Kind::map || field != 0;
}

struct LeafLevels {
  Depth depth;  // Of a value that is not NULL.
  std::vector<std::int16_t> definitions;
  std::vector<std::int16_t> repetitions;  // 0 starts a row.
};

// Pages count their entries in 32 bits.
constexpr std::size_t max_leaf_entries = std::size_t{1} << 30;

// `values` counts the entries as its rows, and has no validity.
using UseLeaf = std::function<void(Type, const ColumnValues& values, const LeafLevels&)>;

// Calls `use` for each leaf of a nested column, in order. Throws `invalid` as gather_values() does,
// for a NULL key, and beyond max_leaf_entries.
void for_each_leaf(const BatchSlices& slices, int column, Type type, const UseLeaf& use);

}  // namespace hh
