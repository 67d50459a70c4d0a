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

template <class T>
ArrowBuffer widen_decimals(ArrowBuffer narrow, const Type& type) {
  if (type.kind != Kind::decimal || sizeof(T) == sizeof(Int128)) return narrow;
  const std::size_t count = narrow->size() / sizeof(T);
  ArrowBuffer wide = allocate_values<Int128>(count);
  std::copy_n(narrow->data_as<T>(), count, wide->mutable_data_as<Int128>());
  return wide;
}

// Calls `read` with a value of the type that stores these numbers. Floats are read as integers.
template <class Read>
ArrowBuffer numbers_of_type(const Type& type, Read read) {
  switch (physical_of(type)) {
    case Physical::int32:
    case Physical::float32:
      return widen_decimals<std::int32_t>(read(std::int32_t{}), type);
    case Physical::int64:
    case Physical::float64:
      return widen_decimals<std::int64_t>(read(std::int64_t{}), type);
    case Physical::int128:
      return read(Int128{});
    default:
      fail(Code::corrupt, "a column of booleans has a dictionary");
  }
}

ColumnData read_entries(const PageValues& page, const Type& type) {
  arrow::BufferVector buffers{nullptr};
  if (physical_of(type) == Physical::bytes) {
    auto* offsets = buffers.emplace_back(allocate_values<std::int32_t>(page.count + 1))
                        ->mutable_data_as<std::int32_t>();
    offsets[0] = 0;
    arrow::BufferBuilder text;
    decode_strings(page, offsets + 1, text);
    buffers.push_back(unwrap(text.Finish(false)));
  } else {
    buffers.push_back(numbers_of_type(type, [&]<class T>(T /*tag*/) {
      ArrowBuffer entries = allocate_values<T>(page.count);
      decode_numbers(page, entries->mutable_data_as<T>());
      return entries;
    }));
  }
  return arrow::ArrayData::Make(to_arrow(type), page.count, std::move(buffers), 0);
}

// Decodes the values that are not NULL side by side, and then moves them to their slots.
class ChunkReader {
 public:
  explicit ChunkReader(ValuePages& pages)
      : chunk_(pages.chunk()), slots_(pages.slots()), pages_(pages) {}

  ColumnData read() && {
    if (chunk_.dictionary.size > 0) return read_codes();
    arrow::BufferVector buffers = read_buffers();
    buffers[0] = validity();
    return arrow::ArrayData::Make(to_arrow(chunk_.type), slots_, std::move(buffers),
                                  slots_ - values_);
  }

 private:
  ColumnData read_codes() {
    ColumnData entries = read_entries(pages_.dictionary(), chunk_.type);
    ArrowBuffer codes = read_fixed<std::uint16_t>([&](const PageValues& page, std::uint16_t* out) {
      decode_codes(page, entries->length, out);
    });
    return coded_column(std::move(entries), slots_, std::move(codes), validity(), slots_ - values_);
  }

  arrow::BufferVector read_buffers() {
    if (physical_of(chunk_.type) == Physical::bytes) return read_strings();
    if (physical_of(chunk_.type) == Physical::boolean) return {nullptr, read_booleans()};
    return {nullptr,
            numbers_of_type(chunk_.type, [&]<class T>(T /*tag*/) { return read_numbers<T>(); })};
  }

  template <class T>
  ArrowBuffer read_numbers() {
    return read_fixed<T>([](const PageValues& page, T* out) { decode_numbers(page, out); });
  }

  template <class T, class Decode>
  ArrowBuffer read_fixed(Decode decode) {
    ArrowBuffer buffer = allocate_values<T>(slots_);
    T* out = buffer->mutable_data_as<T>();
    while (const auto page = pages_.next()) {
      decode(*page, out + values_);
      values_ += page->wanted.size;
    }
    const std::uint8_t* bits = validity_bits();
    for (std::uint32_t row = slots_, left = values_; row > left;) {
      const bool valid = arrow::bit_util::GetBit(bits, --row);
      left -= valid;
      out[row] = valid ? out[left] : T{};
    }
    return buffer;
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
    ArrowBuffer text = read_text(offsets + 1);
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

  ArrowBuffer validity() const { return values_ < slots_ ? pages_.validity() : nullptr; }
  const std::uint8_t* validity_bits() const {
    return values_ < slots_ ? pages_.validity()->data() : nullptr;
  }

  const ChunkIndex& chunk_;
  const std::uint32_t slots_;
  ValuePages& pages_;
  std::uint32_t values_ = 0;  // Decoded so far.
};

}  // namespace

ColumnData read_chunk(const ChunkIndex& chunk, Positions rows, const VerifiedBytes& bytes) {
  if (is_nested(chunk.type)) return read_nested(chunk, rows, bytes);
  PageWalker pages(chunk, rows, bytes);
  return read_values(pages);
}

ColumnData read_values(ValuePages& pages) { return ChunkReader(pages).read(); }

}  // namespace hh
