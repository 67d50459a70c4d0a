#include "runtime/parquet/chunk_reader.hpp"

#include <arrow/array/data.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_generate.h>

#include "runtime/parquet/nested_reader.hpp"
#include "runtime/parquet/parquet_types.hpp"

namespace hh {
namespace {

using ArrowBuffer = std::shared_ptr<arrow::Buffer>;

template <class T>
ArrowBuffer allocate_values(std::size_t count) {
  return unwrap(arrow::AllocateBuffer(static_cast<std::int64_t>(count * sizeof(T))));
}

// Decodes the values that are not NULL side by side, and then moves them to their slots.
class ChunkReader {
 public:
  explicit ChunkReader(ValuePages& pages)
      : chunk_(pages.chunk()), slots_(pages.slots()), pages_(pages) {}

  std::shared_ptr<arrow::ArrayData> read() && {
    arrow::BufferVector buffers = read_buffers();
    buffers[0] = values_ < slots_ ? pages_.validity() : nullptr;
    return arrow::ArrayData::Make(to_arrow(chunk_.type), slots_, std::move(buffers),
                                  slots_ - values_);
  }

 private:
  arrow::BufferVector read_buffers() {
    switch (physical_of(chunk_.type)) {
      case Physical::boolean:
        return {nullptr, read_booleans()};
      case Physical::int32:
      case Physical::float32:
        return {nullptr, widen_decimals<std::int32_t>(read_numbers<std::int32_t>())};
      case Physical::int64:
      case Physical::float64:
        return {nullptr, widen_decimals<std::int64_t>(read_numbers<std::int64_t>())};
      case Physical::int128:
        return {nullptr, read_numbers<Int128>()};
      case Physical::bytes:
        break;
    }
    return read_strings();
  }

  bool has_dictionary() const { return chunk_.dictionary.size > 0; }

  // Calls `use(codes)` for each page. The codes belong to the values from `values_` on.
  template <class Use>
  void for_each_page_of_codes(std::uint32_t dictionary_size, Use use) {
    ByteWriter scratch;
    while (const auto page = pages_.next()) {
      scratch.clear();
      auto* codes = reinterpret_cast<std::uint16_t*>(
          scratch.extend(page->wanted.size * sizeof(std::uint16_t)));
      decode_codes(*page, dictionary_size, codes);
      use(std::span<const std::uint16_t>(codes, page->wanted.size));
      values_ += page->wanted.size;
    }
  }

  template <class T>
  ArrowBuffer read_numbers() {
    ArrowBuffer buffer = allocate_values<T>(slots_);
    T* out = buffer->mutable_data_as<T>();
    if (has_dictionary()) {
      const PageValues page = pages_.dictionary();
      const auto entries = std::make_unique_for_overwrite<T[]>(page.count);
      decode_numbers(page, entries.get());
      for_each_page_of_codes(page.count, [&](std::span<const std::uint16_t> codes) {
        std::ranges::transform(codes, out + values_, [&](auto code) { return entries[code]; });
      });
    } else {
      while (const auto page = pages_.next()) {
        decode_numbers(*page, out + values_);
        values_ += page->wanted.size;
      }
    }
    const std::uint8_t* bits = validity_bits();
    for (std::uint32_t row = slots_, left = values_; row > left;) {
      const bool valid = arrow::bit_util::GetBit(bits, --row);
      left -= valid;
      out[row] = valid ? out[left] : T{};
    }
    return buffer;
  }

  template <class T>
  ArrowBuffer widen_decimals(ArrowBuffer narrow) const {
    if (chunk_.type.kind != Kind::decimal) return narrow;
    ArrowBuffer wide = allocate_values<Int128>(slots_);
    std::copy_n(narrow->data_as<T>(), slots_, wide->mutable_data_as<Int128>());
    return wide;
  }

  ArrowBuffer read_booleans() {
    const ArrowBuffer bytes = read_numbers<std::uint8_t>();
    ArrowBuffer bits = unwrap(arrow::AllocateEmptyBitmap(slots_));
    arrow::internal::GenerateBitsUnrolled(bits->mutable_data(), 0, slots_,
                                          [in = bytes->data()]() mutable { return *in++ != 0; });
    return bits;
  }

  arrow::BufferVector read_strings() {
    ArrowBuffer buffer = allocate_values<std::int32_t>(slots_ + 1);
    auto* offsets = buffer->mutable_data_as<std::int32_t>();
    offsets[0] = 0;
    ArrowBuffer text = has_dictionary() ? read_coded_text(offsets + 1) : read_text(offsets + 1);
    const std::uint8_t* bits = validity_bits();
    for (std::uint32_t row = slots_, left = values_; row > left;) {
      offsets[row] = offsets[left];
      left -= arrow::bit_util::GetBit(bits, --row);
    }
    return {nullptr, std::move(buffer), std::move(text)};
  }

  ArrowBuffer read_text(std::int32_t* ends) {
    const PageLocation& last = chunk_.pages.back();
    const std::uint64_t likely_bytes = std::min(chunk_.uncompressed_bytes, max_block_text_bytes) *
                                       pages_.rows() / (last.first_row + last.rows);
    arrow::BufferBuilder text;
    check(text.Reserve(static_cast<std::int64_t>(likely_bytes)));
    while (const auto page = pages_.next()) {
      decode_strings(*page, ends + values_, text);
      values_ += page->wanted.size;
    }
    return unwrap(text.Finish(false));
  }

  ArrowBuffer read_coded_text(std::int32_t* ends) {
    // Short strings are copied at a fixed size, which needs padding on both sides.
    constexpr std::size_t short_bytes = 32;
    static_assert(short_bytes <= Buffer::padding);

    PageValues page = pages_.dictionary();
    const Bytes kept = Bytes::copy_of(page.bytes.take(page.bytes.left()));
    ByteReader in(kept.view());
    std::vector<std::string_view> entries(page.count);
    for (std::string_view& entry : entries) entry = in.take(in.fixed<std::uint32_t>());

    // The text's size is known only after the last page, so the codes wait in `ends`.
    std::uint64_t total = 0;
    for_each_page_of_codes(page.count, [&](std::span<const std::uint16_t> codes) {
      std::ranges::copy(codes, ends + values_);
      for (const std::uint16_t code : codes) total += entries[code].size();
    });
    if (total > max_block_text_bytes) fail(Code::corrupt, "a block's strings are too long");
    ArrowBuffer text = allocate_values<char>(total + short_bytes);
    char* out = text->mutable_data_as<char>();
    const std::string_view* const entry_at = entries.data();
    std::size_t size = 0;
    for (std::int32_t& end : std::span(ends, values_)) {
      const std::string_view entry = entry_at[end];
      if (entry.size() <= short_bytes) {
        std::memcpy(out + size, entry.data(), short_bytes);
      } else {
        std::memcpy(out + size, entry.data(), entry.size());
      }
      size += entry.size();
      end = static_cast<std::int32_t>(size);
    }
    std::memset(out + size, 0, short_bytes);
    return arrow::SliceBuffer(std::move(text), 0, static_cast<std::int64_t>(size));
  }

  const std::uint8_t* validity_bits() const {
    return values_ < slots_ ? pages_.validity()->data() : nullptr;
  }

  const ChunkIndex& chunk_;
  const std::uint32_t slots_;
  ValuePages& pages_;
  std::uint32_t values_ = 0;  // Decoded so far.
};

}  // namespace

std::shared_ptr<arrow::ArrayData> read_chunk(const ChunkIndex& chunk, Positions rows,
                                             const VerifiedBytes& bytes) {
  if (is_nested(chunk.type)) return read_nested(chunk, rows, bytes);
  PageWalker pages(chunk, rows, bytes);
  return read_values(pages);
}

std::shared_ptr<arrow::ArrayData> read_values(ValuePages& pages) {
  return ChunkReader(pages).read();
}

}  // namespace hh
