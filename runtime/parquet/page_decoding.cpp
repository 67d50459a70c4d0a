#include "runtime/parquet/page_decoding.hpp"

#include <arrow/util/bitmap_ops.h>

#include "runtime/parquet/parquet_types.hpp"

namespace hh {
namespace {

void require_in_page(bool holds, std::string_view what) {
  if (!holds) fail(Code::corrupt, "a page has a wrong {}", what);
}

// Reads the header of the one run that holds `count` values. True if they are packed.
bool run_is_packed(ByteReader& in, std::uint32_t count) {
  const std::uint64_t header = in.varint();
  const bool packed = (header & 1) != 0;
  require_in_page(header >> 1 == (packed ? (count + 7) / 8 : count), "run length");
  return packed;
}

template <class T>
void unpack_wanted(const PackedBits bits, const Positions wanted, T* out) {
  if (wanted.is_all()) {
    bits.for_each(wanted.size,
                  [out](std::size_t i, std::uint64_t x) { out[i] = static_cast<T>(x); });
  } else {
    for (std::uint32_t i = 0; i < wanted.size; ++i) out[i] = static_cast<T>(bits[wanted.list[i]]);
  }
}

template <class T>
void decode_plain(PageValues& page, T* out) {
  require_in_page(page.encoding == PageEncoding::plain, "encoding");
  const char* in = page.bytes.take(page.count * sizeof(T)).data();
  if (page.wanted.is_all()) {
    std::memcpy(out, in, page.count * sizeof(T));
    return;
  }
  for (std::uint32_t i = 0; i < page.wanted.size; ++i) {
    out[i] = load_as<T>(in + page.wanted.list[i] * sizeof(T));
  }
}

// Writes the first `needed` of `count` values, and leaves `in` after the last of all.
template <class T>
void decode_deltas(ByteReader& in, std::size_t count, std::size_t needed, T* out) {
  require_in_page(in.varint() == delta_miniblocks * delta_miniblock_values &&
                      in.varint() == delta_miniblocks && in.varint() == count,
                  "delta header");
  auto value = static_cast<std::uint64_t>(in.zigzag());
  out[0] = static_cast<T>(value);
  for (std::size_t at = 1; at < count;) {
    const auto least = static_cast<std::uint64_t>(in.zigzag());
    for (const char width : in.take(delta_miniblocks)) {
      if (at >= count) break;
      const PackedBits excess = in.packed(delta_miniblock_values, static_cast<std::uint8_t>(width));
      if (at < needed) {
        excess.for_each(std::min(delta_miniblock_values, needed - at),
                        [&value, least, to = out + at](std::size_t i, std::uint64_t x) {
                          value += least + x;
                          to[i] = static_cast<T>(value);
                        });
      }
      at += delta_miniblock_values;
    }
  }
}

std::uint32_t values_needed(const PageValues& page) {
  return page.wanted[page.wanted.size - 1] + 1;
}

template <class T>
void decode_integers(PageValues& page, T* out) {
  if (page.encoding != PageEncoding::delta) {
    decode_plain(page, out);
  } else if (page.wanted.is_all()) {
    decode_deltas(page.bytes, page.count, page.count, out);
  } else {
    const auto leading = std::make_unique_for_overwrite<T[]>(values_needed(page));
    decode_deltas(page.bytes, page.count, values_needed(page), leading.get());
    for (std::uint32_t i = 0; i < page.wanted.size; ++i) out[i] = leading[page.wanted.list[i]];
  }
}

void decode_plain_strings(PageValues& page, std::int32_t* ends, arrow::BufferBuilder& text) {
  require_in_page(page.encoding == PageEncoding::plain, "encoding");
  for (std::uint32_t at = 0, done = 0; done < page.wanted.size; ++at) {
    const std::string_view value = page.bytes.take(page.bytes.fixed<std::uint32_t>());
    if (at != page.wanted[done]) continue;
    if (!value.empty()) check(text.Append(value));
    ends[done++] = static_cast<std::int32_t>(text.length());
  }
}

void decode_delta_strings(PageValues& page, std::int32_t* ends, arrow::BufferBuilder& text) {
  const std::uint32_t needed = values_needed(page);
  const auto offsets = std::make_unique_for_overwrite<std::uint32_t[]>(needed + 1);
  decode_deltas(page.bytes, page.count, needed, offsets.get() + 1);
  std::uint64_t total = offsets[0] = 0;
  for (std::uint32_t i = 1; i <= needed; ++i) {
    total += offsets[i];
    offsets[i] = static_cast<std::uint32_t>(total);
  }
  const char* in = page.bytes.take(total).data();

  // Neighbours are copied together.
  const Positions wanted = page.wanted;
  for (std::uint32_t i = 0; i < wanted.size;) {
    const std::uint32_t first = wanted[i];
    std::uint32_t run = wanted.is_all() ? wanted.size : 1;
    while (i + run < wanted.size && wanted[i + run] == first + run) ++run;
    const std::uint32_t shift = static_cast<std::uint32_t>(text.length()) - offsets[first];
    for (std::uint32_t k = 0; k < run; ++k) {
      ends[i + k] = static_cast<std::int32_t>(offsets[first + k + 1] + shift);
    }
    const std::uint32_t size = offsets[first + run] - offsets[first];
    if (size > 0) check(text.Append(in + offsets[first], size));
    i += run;
  }
}

}  // namespace

PageLevels decode_levels(ByteReader& page, std::uint32_t rows) {
  ByteReader in(page.take(page.fixed<std::uint32_t>()));
  if (!run_is_packed(in, rows)) return {.values = in.fixed<std::uint8_t>() != 0 ? rows : 0};
  const auto* bits = reinterpret_cast<const std::uint8_t*>(in.take(packed_bytes(rows, 1)).data());
  return {static_cast<std::uint32_t>(arrow::internal::CountSetBits(bits, 0, rows)), bits};
}

void decode_numbers(PageValues page, std::uint8_t* out) {
  require_in_page(page.encoding == PageEncoding::plain, "encoding");
  unpack_wanted(page.bytes.packed(page.count, 1), page.wanted, out);
}

void decode_numbers(PageValues page, std::int32_t* out) { decode_integers(page, out); }
void decode_numbers(PageValues page, std::int64_t* out) { decode_integers(page, out); }

void decode_numbers(PageValues page, Int128* out) {
  decode_plain(page, out);
  std::transform(out, out + page.wanted.size, out, swap_bytes);
}

void decode_codes(PageValues page, std::uint32_t dictionary_size, std::uint16_t* out) {
  const auto width = page.bytes.fixed<std::uint8_t>();
  require_in_page(page.encoding == PageEncoding::dictionary && width < 16, "encoding");
  if (run_is_packed(page.bytes, page.count)) {
    unpack_wanted(page.bytes.packed(page.count, width), page.wanted, out);
  } else {
    std::fill_n(out, page.wanted.size, static_cast<std::uint16_t>(page.bytes.packed(1, width)[0]));
  }
  std::int16_t most = 0;  // Signed, for which SSE2 has an instruction.
  for (std::uint32_t i = 0; i < page.wanted.size; ++i) {
    most = std::max(most, static_cast<std::int16_t>(out[i]));
  }
  require_in_page(std::cmp_less(most, dictionary_size), "dictionary code");
}

void decode_strings(PageValues page, std::int32_t* ends, arrow::BufferBuilder& text) {
  if (page.encoding == PageEncoding::delta_length) {
    decode_delta_strings(page, ends, text);
  } else {
    decode_plain_strings(page, ends, text);
  }
  require_in_page(std::cmp_less_equal(text.length(), max_block_text_bytes), "size");
}

}  // namespace hh
