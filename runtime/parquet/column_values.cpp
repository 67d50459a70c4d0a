#include "runtime/parquet/column_values.hpp"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_run_reader.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_ops.h>

#include "runtime/base/text.hpp"
#include "runtime/parquet/bit_packing.hpp"
#include "runtime/parquet/parquet_types.hpp"

namespace hh {
namespace {

using Pieces = arrow::ArrayDataVector;

// Calls `use(piece, first, count)` for each run of rows that are not NULL. `first` counts from the
// start of the piece's buffers.
template <class Use>
void for_each_run(const Pieces& pieces, Use use) {
  for (const auto& piece : pieces) {
    const std::uint8_t* valid = piece->GetNullCount() > 0 ? piece->buffers[0]->data() : nullptr;
    arrow::internal::VisitSetBitRunsVoid(
        valid, piece->offset, piece->length,
        [&](std::int64_t at, std::int64_t count) { use(*piece, piece->offset + at, count); });
  }
}

Buffer gather_validity(const Pieces& pieces, std::uint32_t rows) {
  Buffer validity(packed_bytes(rows, 1));
  auto* bits = reinterpret_cast<std::uint8_t*>(validity.data());
  std::memset(bits, 0, validity.size());
  std::int64_t at = 0;
  for (const auto& piece : pieces) {
    if (piece->GetNullCount() > 0) {
      arrow::internal::CopyBitmap(piece->buffers[0]->data(), piece->offset, piece->length, bits,
                                  at);
    } else {
      arrow::bit_util::SetBitsTo(bits, at, piece->length, true);
    }
    at += piece->length;
  }
  return validity;
}

template <class T>
T narrow_decimal(Int128 value) {
  if (static_cast<T>(value) != value) {
    fail(Code::invalid, "a decimal has more digits than its column's precision; widen the column");
  }
  return static_cast<T>(value);
}

// Arrow's values are `stride` bytes apart. Those wider than T are decimals.
template <class T>
void gather_fixed(const Pieces& pieces, std::int64_t stride, ColumnValues& column) {
  const std::size_t size = column.rows - column.nulls;
  column.fixed = Buffer(size * sizeof(T));
  auto* out = reinterpret_cast<T*>(column.fixed.data());
  column.values = std::span<const T>(out, size);
  for_each_run(pieces, [&](const arrow::ArrayData& piece, std::int64_t first, std::int64_t count) {
    const std::uint8_t* in = piece.buffers[1]->data();
    if constexpr (std::is_same_v<T, std::uint8_t>) {
      for (std::int64_t i = 0; i < count; ++i) out[i] = arrow::bit_util::GetBit(in, first + i);
    } else if (stride == sizeof(T)) {
      std::memcpy(out, in + first * stride, count * sizeof(T));
    } else if constexpr (std::is_integral_v<T>) {
      for (std::int64_t i = 0; i < count; ++i) {
        out[i] = narrow_decimal<T>(load_as<Int128>(in + (first + i) * stride));
      }
    }
    out += count;
  });
}

void gather_strings(const Pieces& pieces, ColumnValues& column) {
  std::size_t text_bytes = 0;
  for (const auto& piece : pieces) {
    const auto* offsets = piece->GetValues<std::int32_t>(1);
    text_bytes += offsets[piece->length] - offsets[0];
  }
  if (text_bytes > max_block_text_bytes) {
    fail(Code::invalid, "one column of a block holds {}; the limit is {}", format_size(text_bytes),
         format_size(max_block_text_bytes));
  }
  const std::size_t size = column.rows - column.nulls;
  column.fixed = Buffer((size + 1) * sizeof(std::int32_t));
  column.text = Buffer(text_bytes);
  auto* out = reinterpret_cast<std::int32_t*>(column.fixed.data());
  column.values = StringSpan(out, column.text.data(), size);
  *out = 0;
  for_each_run(pieces, [&](const arrow::ArrayData& piece, std::int64_t first, std::int64_t count) {
    const auto* in = piece.GetValues<std::int32_t>(1, first);
    if (in[count] > in[0]) {
      std::memcpy(column.text.data() + *out, piece.buffers[2]->data() + in[0], in[count] - in[0]);
    }
    const std::int32_t shift = *out - in[0];
    for (std::int64_t i = 1; i <= count; ++i) out[i] = in[i] + shift;
    out += count;
  });
}

}  // namespace

ColumnValues gather_column(const std::vector<Batch>& slices, int column, Type type) {
  Pieces pieces;
  pieces.reserve(slices.size());
  for (const Batch& slice : slices) {
    if (slice->num_rows() > 0) pieces.push_back(slice->column_data()[column]);
  }
  return gather_values(pieces, type);
}

ColumnValues gather_values(const Pieces& pieces, Type type) {
  ColumnValues out;
  for (const auto& piece : pieces) {
    out.rows += piece->length;
    out.nulls += piece->GetNullCount();
  }
  if (out.nulls > 0) out.validity = gather_validity(pieces, out.rows);

  const auto gather = [&]<class T>(T /*tag*/) {
    gather_fixed<T>(pieces, type.kind == Kind::decimal ? sizeof(Int128) : sizeof(T), out);
  };
  switch (physical_of(type)) {
    case Physical::boolean:
      gather(std::uint8_t{});
      break;
    case Physical::int32:
      gather(std::int32_t{});
      break;
    case Physical::int64:
      gather(std::int64_t{});
      break;
    case Physical::int128:
      gather(Int128{});
      break;
    case Physical::float32:
      gather(float{});
      break;
    case Physical::float64:
      gather(double{});
      break;
    case Physical::bytes:
      gather_strings(pieces, out);
      break;
  }
  return out;
}

}  // namespace hh
