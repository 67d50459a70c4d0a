#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/parquet/column_values.hpp"

namespace hh {

constexpr std::size_t max_dictionary_entries = 16384;

// A column's distinct values, in order of first appearance. Floats are told apart by their bits.
struct Dictionary {
  std::vector<std::uint32_t> entries;  // For each, the position of a value that equals it.
  Buffer code_storage;

  // For each value, its entry.
  std::span<const std::uint16_t> codes() const {
    return {reinterpret_cast<const std::uint16_t*>(code_storage.data()), code_storage.size() / 2};
  }
  unsigned code_width() const { return std::bit_width((entries.size() - 1) | 1); }
};

// Gives up, early if it can, on more than `max_entries` (at most max_dictionary_entries). Values
// that came coded make it faster, and never change the result: a rebuilt run must have the same
// bytes.
std::optional<Dictionary> build_dictionary(const ColumnValues& column, std::size_t max_entries);

}  // namespace hh
