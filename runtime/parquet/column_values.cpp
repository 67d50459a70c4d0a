#include "runtime/parquet/column_values.hpp"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_run_reader.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_ops.h>

#include "runtime/base/text.hpp"
#include "runtime/model/types/coded_columns.hpp"
#include "runtime/parquet/bit_packing.hpp"
#include "runtime/parquet/parquet_types.hpp"

namespace hh {
namespace {

// Neighbouring rows of one array, which is not coded.
struct Piece {
  Piece(const arrow::ArrayData& array, std::int64_t skipped, std::int64_t rows)
      : values(array.GetValues<std::uint8_t>(1, 0)), first(array.offset + skipped), rows(rows) {
    if (array.GetNullCount() > 0) validity = array.buffers[0]->data();
    if (array.buffers.size() > 2) text = array.GetValues<std::uint8_t>(2, 0);
  }

  std::int64_t nulls() const {
    return validity == nullptr ? 0 : rows - arrow::internal::CountSetBits(validity, first, rows);
  }
  const std::int32_t* offsets() const { return reinterpret_cast<const std::int32_t*>(values); }

  // Found for all pieces before any is copied, so that the processor waits for them together.
  const std::uint8_t* values;
  const std::uint8_t* text = nullptr;
  const std::uint8_t* validity = nullptr;
  std::int64_t first;  // From the start of the buffers.
  std::int64_t rows;
};

using Pieces = std::vector<Piece>;

// A block's pieces tend to be short and long out of the cache, and the processor cannot guess where
// the next one is.
void prefetch(const std::uint8_t* start, std::int64_t bytes) {
  constexpr std::int64_t line_bytes = 64;
  for (std::int64_t at = 0; at < std::min<std::int64_t>(bytes, kib); at += line_bytes)
    __builtin_prefetch(start + at);
}

// Calls `use(piece, first, count)` for each run of rows that are not NULL, and `foresee(piece)` one
// piece earlier.
template <class Foresee, class Use>
void for_each_run(const Pieces& pieces, Foresee foresee, Use use) {
  for (const Piece& piece : pieces) {
    if (&piece != &pieces.back()) foresee((&piece)[1]);
    arrow::internal::VisitSetBitRunsVoid(
        piece.validity, piece.first, piece.rows,
        [&](std::int64_t at, std::int64_t count) { use(piece, piece.first + at, count); });
  }
}

Buffer gather_validity(const Pieces& pieces, std::uint32_t rows) {
  Buffer validity(packed_bytes(rows, 1));
  auto* bits = reinterpret_cast<std::uint8_t*>(validity.data());
  std::memset(bits, 0, validity.size());
  std::int64_t at = 0;
  for (const Piece& piece : pieces) {
    if (piece.validity != nullptr) {
      arrow::internal::CopyBitmap(piece.validity, piece.first, piece.rows, bits, at);
    } else {
      arrow::bit_util::SetBitsTo(bits, at, piece.rows, true);
    }
    at += piece.rows;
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
  const auto foresee = [&](const Piece& piece) {
    if constexpr (!std::is_same_v<T, std::uint8_t>)
      prefetch(piece.values + piece.first * stride, piece.rows * stride);
  };
  for_each_run(pieces, foresee, [&](const Piece& piece, std::int64_t first, std::int64_t count) {
    const std::uint8_t* in = piece.values;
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
  for (const Piece& piece : pieces)
    text_bytes += piece.offsets()[piece.first + piece.rows] - piece.offsets()[piece.first];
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
  const auto foresee = [](const Piece& piece) {
    const std::int32_t* in = piece.offsets() + piece.first;
    prefetch(reinterpret_cast<const std::uint8_t*>(in), piece.rows * 4);
    if (in[piece.rows] > in[0]) prefetch(piece.text + in[0], in[piece.rows] - in[0]);
  };
  for_each_run(pieces, foresee, [&](const Piece& piece, std::int64_t first, std::int64_t count) {
    const std::int32_t* in = piece.offsets() + first;
    if (in[count] > in[0]) {
      std::memcpy(column.text.data() + *out, piece.text + in[0], in[count] - in[0]);
    }
    const std::int32_t shift = *out - in[0];
    for (std::int64_t i = 1; i <= count; ++i) out[i] = in[i] + shift;
    out += count;
  });
}

ColumnValues gather_pieces(const Pieces& pieces, Type type) {
  ColumnValues out;
  for (const Piece& piece : pieces) {
    out.rows += piece.rows;
    out.nulls += piece.nulls();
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

// Null, unless all slices have one dictionary and no NULL.
ColumnData joined_codes(const BatchSlices& slices, int column) {
  const ColumnData& entries = slices.at(0).of->column_data()[column]->dictionary;
  std::int64_t rows = 0;
  for (const BatchSlice& slice : slices) {
    const arrow::ArrayData& array = *slice.of->column_data()[column];
    if (!entries || array.dictionary != entries || array.GetNullCount() > 0) return nullptr;
    rows += slice.rows;
  }
  Buffer codes(rows * sizeof(std::uint16_t));
  auto* out = reinterpret_cast<std::uint16_t*>(codes.data());
  for (const BatchSlice& slice : slices) {
    const auto* in = slice.of->column_data()[column]->GetValues<std::uint16_t>(1);
    out = std::copy_n(in + slice.first, slice.rows, out);
  }
  return coded_column(entries, rows, to_arrow(std::move(codes).freeze()), nullptr, 0);
}

// What decoded() gives has a Buffer's padding, so all but decimals are used where they are.
ColumnValues gather_coded(ColumnData coded, Type type) {
  const ColumnData plain = decoded(coded);
  const auto rows = static_cast<std::uint32_t>(plain->length);
  ColumnValues out =
      type.kind == Kind::decimal ? gather_values({plain}, type) : gather_pieces({}, type);
  if (type.kind != Kind::decimal) {
    const auto point_at_values = [&]<class Span>(Span& span) {
      if constexpr (std::is_same_v<Span, StringSpan>) {
        span = {plain->GetValues<std::int32_t>(1), plain->GetValues<char>(2), rows};
      } else {
        span = {plain->GetValues<typename Span::value_type>(1), rows};
      }
    };
    std::visit(point_at_values, out.values);
  }
  out.rows = rows;
  out.coded = std::move(coded);
  out.decoded = plain;
  return out;
}

}  // namespace

ColumnValues gather_column(const BatchSlices& slices, int column, Type type) {
  if (ColumnData coded = joined_codes(slices, column)) return gather_coded(std::move(coded), type);
  Pieces pieces;
  pieces.reserve(slices.size());
  arrow::ArrayDataVector once_coded;
  for (const BatchSlice& slice : slices) {
    if (slice.rows == 0) continue;
    if (const arrow::ArrayData& array = *slice.of->column_data()[column]; !array.dictionary) {
      pieces.emplace_back(array, slice.first, slice.rows);
    } else {
      pieces.emplace_back(*once_coded.emplace_back(decoded(slice.column(column))), 0, slice.rows);
    }
  }
  return gather_pieces(pieces, type);
}

ColumnValues gather_values(const arrow::ArrayDataVector& arrays, Type type) {
  Pieces pieces;
  for (const auto& array : arrays) pieces.emplace_back(*array, 0, array->length);
  return gather_pieces(pieces, type);
}

}  // namespace hh
