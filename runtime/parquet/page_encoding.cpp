#include "runtime/parquet/page_encoding.hpp"

#include <parquet/column_writer.h>

#include <array>
#include <cmath>
#include <limits>

#include "runtime/parquet/parquet_types.hpp"
#include "runtime/parquet/value_summary.hpp"

namespace hh {
namespace {

// With fewer values, a dictionary page or a padded miniblock costs more than it saves.
constexpr std::size_t min_encoded_values = 64;

// A lookup decompresses a whole page, but small pages are slower to compress, and DuckDB pays some
// microseconds for each that it opens. Powers of two keep its 2,048-row vectors within a page.
constexpr double target_page_bytes = 64 * kib;
constexpr std::uint32_t max_page_rows = 16384;
constexpr std::uint32_t max_delta_page_rows = 8192;  // Deltas are summed from the page's start.

struct Candidate {
  PageEncoding encoding = PageEncoding::plain;
  double bits = 0;  // For each value, before compression.
};

// Whether no difference, nor a difference of differences, overflows or is too wide to pack.
template <class T>
bool deltas_fit(std::span<const T> values) {
  const auto [least, most] = least_and_most(values);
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
std::optional<Dictionary> better_dictionary(const ColumnValues& column, std::size_t count,
                                            double entry_bits, const Candidate& rival) {
  const double allowed_bits = rival.bits + 1;
  const auto max_entries = static_cast<std::size_t>(std::exp2(std::min(allowed_bits, 16.0)));
  auto dictionary = build_dictionary(column, std::min(max_entries, count / 4));
  if (!dictionary) return std::nullopt;
  constexpr double compressed = 0.6;
  const double share = static_cast<double>(dictionary->entries.size()) / static_cast<double>(count);
  if (dictionary->code_width() + share * entry_bits * compressed > allowed_bits)
    return std::nullopt;
  return dictionary;
}

template <class Values>
EncodingChoice choose_for(const Values& values, const ColumnValues& column, bool allow_deltas,
                          bool allow_dictionary) {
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
    if (allow_dictionary)
      choice.dictionary = better_dictionary(column, values.size(), plain.bits, best);
    if (choice.dictionary) {
      best = {PageEncoding::dictionary, static_cast<double>(choice.dictionary->code_width())};
    } else if constexpr (is_integer) {
      if (!deltas_fit(values)) best = plain;
    }
  }
  choice.encoding = best.encoding;
  const double row_bytes = std::max(best.bits * count / column.rows, 1.0) / 8;
  const std::uint32_t most =
      best.encoding == PageEncoding::delta ? max_delta_page_rows : max_page_rows;
  choice.page_rows = std::clamp(
      std::bit_floor(static_cast<std::uint32_t>(target_page_bytes / row_bytes)), 8U, most);
  return choice;
}

// Levels and codes are one run of Parquet's RLE hybrid: one value repeated, or groups of eight
// packed values. So a reader can go straight to any row, and Snappy still finds shorter repeats.
std::uint64_t repeated_run(std::size_t count) { return count << 1; }
std::uint64_t packed_run(std::size_t groups) { return groups << 1 | 1; }

void start_levels(std::uint64_t run, std::size_t bytes, ByteWriter& out) {
  out.fixed(static_cast<std::uint32_t>((std::bit_width(run) + 6) / 7 + bytes));
  out.varint(run);
}

template <class T>
void plain_values(std::span<const T> values, ByteWriter& out) {
  out.append({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

void plain_values(std::span<const std::uint8_t> booleans, ByteWriter& out) {
  out.pack(booleans.data(), booleans.size(), 1);
}

void plain_values(std::span<const Int128> decimals, ByteWriter& out) {
  for (const Int128 decimal : decimals) out.fixed(swap_bytes(decimal));
}

void plain_values(const StringSpan& values, ByteWriter& out) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    out.fixed(static_cast<std::uint32_t>(values[i].size()));
    out.append(values[i]);
  }
}

// `at(i)` is value i. Differences are taken in T and cannot overflow.
template <class T, class At>
void delta_values(std::size_t count, At at, ByteWriter& out) {
  using Unsigned = std::make_unsigned_t<T>;
  constexpr std::size_t block_values = delta_miniblocks * delta_miniblock_values;
  out.varint(block_values);
  out.varint(delta_miniblocks);
  out.varint(count);
  out.zigzag(count == 0 ? 0 : at(0));

  std::array<T, block_values> deltas;
  std::array<Unsigned, block_values> excess;
  for (std::size_t first = 1; first < count; first += block_values) {
    const std::size_t size = std::min(block_values, count - first);
    T least = at(first) - at(first - 1);
    for (std::size_t i = 0; i < size; ++i) {
      deltas[i] = at(first + i) - at(first + i - 1);
      least = std::min(least, deltas[i]);
    }
    std::fill(deltas.begin() + size, deltas.end(), least);

    std::array<std::uint8_t, delta_miniblocks> widths{};
    for (std::size_t m = 0; m < delta_miniblocks; ++m) {
      Unsigned any = 0;
      for (std::size_t i = m * delta_miniblock_values; i < (m + 1) * delta_miniblock_values; ++i) {
        excess[i] = static_cast<Unsigned>(deltas[i] - least);
        any |= excess[i];
      }
      widths[m] = std::bit_width(any);
    }
    out.zigzag(least);
    out.fixed(widths);
    for (std::size_t m = 0; m < delta_miniblocks; ++m) {
      out.pack(&excess[m * delta_miniblock_values], delta_miniblock_values, widths[m]);
    }
  }
}

}  // namespace

EncodingChoice choose_encoding(const ColumnValues& column, bool is_leaf, bool allow_dictionary) {
  // Spark 4.1 loses its place among deltas when it skips a stretch that holds no value, and then
  // returns wrong numbers. Any NULL can be such a stretch, and so can a leaf's empty list.
  const bool allow_deltas = !is_leaf && column.nulls == 0;
  return std::visit(
      [&](const auto& values) {
        return choose_for(values, column, allow_deltas, allow_dictionary);
      },
      column.values);
}

void encode_levels(const char* validity, std::size_t rows, std::size_t values, ByteWriter& out) {
  const bool uniform = values == 0 || values == rows;
  const std::size_t size = uniform ? 1 : packed_bytes(rows, 1);
  start_levels(uniform ? repeated_run(rows) : packed_run(size), size, out);
  if (uniform) {
    out.fixed(static_cast<std::uint8_t>(values != 0));
  } else {
    out.append({validity, size});
  }
}

void encode_packed_levels(std::size_t rows, ByteWriter& out) {
  const std::size_t size = packed_bytes(rows, 1);
  start_levels(packed_run(size), size, out);
  std::memset(out.extend(size), 0xff, size);
}

void encode_leaf_levels(std::span<const std::int16_t> levels, std::int16_t most, ByteWriter& out) {
  if (most == 0) return;
  const auto count = static_cast<int>(levels.size());
  const int room = parquet::LevelEncoder::MaxBufferSize(parquet::Encoding::RLE, most, count);
  Buffer encoded(room);
  parquet::LevelEncoder encoder;
  encoder.Init(parquet::Encoding::RLE, most, count, reinterpret_cast<std::uint8_t*>(encoded.data()),
               room);
  if (encoder.Encode(count, levels.data()) != count) fail(Code::internal, "levels were left out");
  out.fixed(encoder.len());
  out.append({encoded.data(), static_cast<std::size_t>(encoder.len())});
}

void encode_plain(const ValueSpan& values, ByteWriter& out) {
  std::visit([&](const auto& span) { plain_values(span, out); }, values);
}

void encode_codes(std::span<const std::uint16_t> codes, unsigned width, ByteWriter& out) {
  out.fixed(static_cast<std::uint8_t>(width));
  if (codes.empty()) return;
  if (std::ranges::equal(codes.first(codes.size() - 1), codes.subspan(1))) {
    out.varint(repeated_run(codes.size()));
    out.pack(codes.data(), 1, width);
    return;
  }
  const std::size_t groups = (codes.size() + 7) / 8;
  out.varint(packed_run(groups));
  out.pack(codes.data(), codes.size(), width);
  const std::size_t filler = groups * width - packed_bytes(codes.size(), width);
  std::memset(out.extend(filler), 0, filler);
}

void encode_delta(std::span<const std::int32_t> values, ByteWriter& out) {
  delta_values<std::int32_t>(values.size(), [values](std::size_t i) { return values[i]; }, out);
}

void encode_delta(std::span<const std::int64_t> values, ByteWriter& out) {
  delta_values<std::int64_t>(values.size(), [values](std::size_t i) { return values[i]; }, out);
}

void encode_delta_length(const StringSpan& values, ByteWriter& out) {
  // Two lengths sum to less than 2^31, so a difference fits; its excess may need all 32 bits.
  const auto length = [values](std::size_t i) {
    return static_cast<std::int64_t>(values[i].size());
  };
  delta_values<std::int64_t>(values.size(), length, out);
  out.append(values.joined());
}

}  // namespace hh
