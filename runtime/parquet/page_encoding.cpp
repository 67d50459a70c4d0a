#include "runtime/parquet/page_encoding.hpp"

#include <parquet/column_writer.h>

#include <array>

#include "runtime/parquet/parquet_types.hpp"

namespace hh {
namespace {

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
