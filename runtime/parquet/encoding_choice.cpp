#include "runtime/parquet/encoding_choice.hpp"

#include <cmath>
#include <limits>

namespace hh {
namespace {

// With fewer values, a dictionary page or a padded miniblock costs more than it saves.
constexpr std::size_t min_encoded_values = 64;

// A lookup decompresses a whole page, but DuckDB pays some microseconds for each page it opens.
// Powers of two keep its 2,048-row vectors within a page.
constexpr double target_page_bytes = 32 * kib;
constexpr std::uint32_t max_page_rows = 16384;
constexpr std::uint32_t max_delta_page_rows = 8192;  // Deltas are summed from the page's start.

struct Candidate {
  PageEncoding encoding = PageEncoding::plain;
  double bits = 0;  // For each value, before compression.
};

// Whether no difference, nor a difference of differences, overflows or is too wide to pack.
template <class T>
bool deltas_fit(std::span<const T> values) {
  const auto [least, most] = std::ranges::minmax(values);
  return Int128{most} - least < Int128{1} << (sizeof(T) == 4 ? 30 : max_packed_width - 1);
}

// The mean width of a few miniblocks.
template <class T>
double estimate_delta_bits(std::span<const T> values) {
  constexpr std::size_t samples = 8;
  const std::size_t size = std::min(delta_miniblock_values, values.size() - 1);
  double bits = 0;
  for (std::size_t sample = 0; sample < samples; ++sample) {
    const std::size_t first = (values.size() - 1 - size) * sample / (samples - 1);
    std::int64_t least = std::numeric_limits<std::int64_t>::max();
    std::int64_t most = std::numeric_limits<std::int64_t>::min();
    for (std::size_t i = first; i < first + size; ++i) {
      const auto delta = static_cast<std::int64_t>(static_cast<std::uint64_t>(values[i + 1]) -
                                                   static_cast<std::uint64_t>(values[i]));
      least = std::min(least, delta);
      most = std::max(most, delta);
    }
    bits += std::bit_width(static_cast<std::uint64_t>(most) - static_cast<std::uint64_t>(least));
  }
  return bits / samples;
}

// Tries a dictionary against `rival`. It wins a near tie, since DuckDB filters on its entries and
// any row of it can be read alone.
std::optional<Dictionary> better_dictionary(const ValueSpan& values, std::size_t count,
                                            double entry_bits, const Candidate& rival) {
  const double allowed_bits = rival.bits + 1;
  const auto max_entries = static_cast<std::size_t>(std::exp2(std::min(allowed_bits, 16.0)));
  auto dictionary = build_dictionary(values, std::min(max_entries, count / 4));
  if (!dictionary) return std::nullopt;
  constexpr double compressed = 0.6;
  const double share = static_cast<double>(dictionary->entries.size()) / static_cast<double>(count);
  if (dictionary->code_width() + share * entry_bits * compressed > allowed_bits)
    return std::nullopt;
  return dictionary;
}

template <class Values>
EncodingChoice choose_for(const Values& values, std::uint32_t rows, bool allow_deltas) {
  using T = typename Values::value_type;
  constexpr bool is_string = std::is_same_v<T, std::string_view>;
  constexpr bool is_boolean = std::is_same_v<T, std::uint8_t>;
  constexpr bool is_integer = std::is_same_v<T, std::int32_t> || std::is_same_v<T, std::int64_t>;
  const auto count = static_cast<double>(values.size());

  Candidate plain{.bits = is_boolean ? 1 : 8 * sizeof(T)};
  if constexpr (is_string) {
    plain.bits = 8 * (4 + static_cast<double>(values.joined().size()) / std::max(count, 1.0));
  }
  Candidate best = plain;
  EncodingChoice choice;
  if (!is_boolean && values.size() >= min_encoded_values) {
    if constexpr (is_string) best = {PageEncoding::delta_length, plain.bits - 24};
    if constexpr (is_integer) {
      if (allow_deltas) best = {PageEncoding::delta, estimate_delta_bits(values)};
    }
    choice.dictionary = better_dictionary(values, values.size(), plain.bits, best);
    if (choice.dictionary) {
      best = {PageEncoding::dictionary, static_cast<double>(choice.dictionary->code_width())};
    } else if constexpr (is_integer) {
      if (!deltas_fit(values)) best = plain;
    }
  }
  choice.encoding = best.encoding;
  const double row_bytes = std::max(best.bits * count / rows, 1.0) / 8;
  const std::uint32_t most =
      best.encoding == PageEncoding::delta ? max_delta_page_rows : max_page_rows;
  choice.page_rows = std::clamp(
      std::bit_floor(static_cast<std::uint32_t>(target_page_bytes / row_bytes)), 8U, most);
  return choice;
}

}  // namespace

EncodingChoice choose_encoding(const ColumnValues& column, bool is_leaf) {
  // Spark 4.1 loses its place among deltas when it skips a stretch that holds no value, and then
  // returns wrong numbers. Any NULL can be such a stretch, and so can a leaf's empty list.
  const bool allow_deltas = !is_leaf && column.nulls == 0;
  return std::visit(
      [&](const auto& values) { return choose_for(values, column.rows, allow_deltas); },
      column.values);
}

}  // namespace hh
