#include "runtime/model/types/take_rows.hpp"

#include <arrow/array/array_primitive.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>
#include <arrow/util/bitmap_generate.h>

#include <array>
#include <numeric>
#include "runtime/model/types/coded_columns.hpp"

namespace hh {
namespace {

using ArrowBuffer = std::shared_ptr<arrow::Buffer>;

struct Place {
  std::uint32_t chunk;
  std::uint32_t row;
};

constexpr unsigned stretch_bits = 10;

std::vector<Place> places_of(const std::vector<std::uint32_t>& starts,
                             const std::vector<std::uint32_t>& chunk_of_stretch,
                             std::span<const std::uint32_t> numbers) {
  std::vector<Place> places(numbers.size());
  std::ranges::transform(numbers, places.begin(), [&](std::uint32_t number) {
    std::uint32_t chunk = chunk_of_stretch[number >> stretch_bits];
    while (starts[chunk + 1] <= number) ++chunk;
    return Place{chunk, number - starts[chunk]};
  });
  return places;
}

// Rows are named by their Place or, if there is only one chunk, by their number. That is faster.
std::uint32_t chunk_of(Place place) { return place.chunk; }
std::uint32_t chunk_of(std::uint32_t /*number*/) { return 0; }
std::uint32_t row_of(Place place) { return place.row; }
std::uint32_t row_of(std::uint32_t number) { return number; }

// Rows tend to be taken from each chunk in order, but from more chunks than the processor follows.
template <class Where, class T>
const T* reading_on(const T* at) {
  constexpr std::size_t ahead_bytes = 256;
  if constexpr (std::is_same_v<Where, Place>)
    __builtin_prefetch(reinterpret_cast<const char*>(at) + ahead_bytes);
  return at;
}

// Memory is many times faster to read in order than at random, so this pays when much is taken.
void read_into_cache(const arrow::ArrayData& column) {
  constexpr std::int64_t line_bytes = 64;
  constexpr std::int64_t cache_bytes = 4 * mib;
  for (const ArrowBuffer& buffer : column.buffers) {
    if (!buffer || buffer->size() > cache_bytes) continue;
    const volatile std::uint8_t* bytes = buffer->data();
    for (std::int64_t i = 0, size = buffer->size(); i < size; i += line_bytes) bytes[i];
  }
}

ArrowBuffer allocate(std::size_t bytes) {
  return unwrap(arrow::AllocateBuffer(static_cast<std::int64_t>(bytes)));
}

ColumnData take_by_library(const arrow::Datum& column, std::span<const std::uint32_t> numbers) {
  const auto indices = std::make_shared<arrow::UInt32Array>(
      std::ssize(numbers), arrow::Buffer::Wrap(numbers.data(), numbers.size()));
  const auto options = arrow::compute::TakeOptions::NoBoundsCheck();
  return unwrap(arrow::compute::Take(column, indices, options)).array();
}

// One column. A type that is left to the library has its chunks joined, once.
template <class Where>
class Chunks {
 public:
  explicit Chunks(arrow::ArrayDataVector& chunks) : chunks_(chunks), type_(chunks.front()->type) {}

  ColumnData take(std::span<const Where> places, std::span<const std::uint32_t> numbers) {
    const arrow::ArrayData& first = *chunks_.front();
    if (chunks_.size() == 1 && std::ssize(places) >= first.length / 8) read_into_cache(first);
    arrow::BufferVector buffers;
    if (first.dictionary) {
      buffers = {validity(places), values<std::uint16_t>(places)};
    } else if (arrow::is_binary_like(type_->id())) {
      buffers = strings(places);
    } else if (is_of_width(4)) {
      buffers = {validity(places), values<std::uint32_t>(places)};
    } else if (is_of_width(8)) {
      buffers = {validity(places), values<std::uint64_t>(places)};
    } else if (is_of_width(16)) {
      buffers = {validity(places), values<std::array<std::uint64_t, 2>>(places)};
    } else {
      return take_by_library(joined(), numbers);
    }
    const std::int64_t nulls = buffers[0] ? arrow::kUnknownNullCount : 0;
    auto taken = arrow::ArrayData::Make(type_, std::ssize(places), std::move(buffers), nulls);
    taken->dictionary = first.dictionary;
    return taken;
  }

 private:
  bool is_of_width(int bytes) const {
    return (arrow::is_primitive(type_->id()) || arrow::is_decimal(type_->id())) &&
           type_->byte_width() == bytes;
  }

  const ColumnData& joined() {
    if (chunks_.size() > 1) {
      arrow::ArrayVector arrays;
      for (const ColumnData& chunk : chunks_) arrays.push_back(arrow::MakeArray(chunk));
      chunks_ = {unwrap(arrow::Concatenate(arrays))->data()};
    }
    return chunks_.front();
  }

  ArrowBuffer validity(std::span<const Where> places) const {
    if (std::ranges::none_of(chunks_, &arrow::ArrayData::GetNullCount)) return nullptr;
    ArrowBuffer bits = unwrap(arrow::AllocateEmptyBitmap(std::ssize(places)));
    auto next = places.begin();
    arrow::internal::GenerateBitsUnrolled(bits->mutable_data(), 0, std::ssize(places), [&] {
      const Where place = *next++;
      return chunks_[chunk_of(place)]->IsValid(row_of(place));
    });
    return bits;
  }

  template <class T>
  std::vector<const T*> first_values() const {
    std::vector<const T*> firsts;
    firsts.reserve(chunks_.size());
    for (const ColumnData& chunk : chunks_) firsts.push_back(chunk->GetValues<T>(1));
    return firsts;
  }

  template <class T>
  ArrowBuffer values(std::span<const Where> places) const {
    const std::vector<const T*> in = first_values<T>();
    ArrowBuffer out = allocate(places.size() * sizeof(T));
    const T* const* __restrict const firsts = in.data();
    T* __restrict next = out->mutable_data_as<T>();
#pragma GCC unroll 4
    for (const Where place : places)
      *next++ = *reading_on<Where>(firsts[chunk_of(place)] + row_of(place));
    return out;
  }

  arrow::BufferVector strings(std::span<const Where> places) const {
    const std::vector<const std::int32_t*> in = first_values<std::int32_t>();
    ArrowBuffer offsets = allocate((places.size() + 1) * sizeof(std::int32_t));
    auto* ends = offsets->mutable_data_as<std::int32_t>();
    const auto begins = std::make_unique_for_overwrite<std::int32_t[]>(places.size());
    std::int64_t total = ends[0] = 0;
    for (std::size_t i = 0; i < places.size(); ++i) {
      const std::int32_t* bounds = reading_on<Where>(in[chunk_of(places[i])] + row_of(places[i]));
      begins[i] = bounds[0];
      ends[i + 1] = static_cast<std::int32_t>(total += bounds[1] - bounds[0]);
    }
    if (total > INT32_MAX) fail(Code::invalid, "some rows hold over 2 GiB in one column");
    ArrowBuffer text = total <= 8 * std::ssize(places) ? text_of<16>(places, begins.get(), ends)
                                                       : text_of<64>(places, begins.get(), ends);
    return {validity(places), std::move(offsets), std::move(text)};
  }

  // A copy of one size has no branch to mispredict. It is used wherever both sides have the room.
  template <std::int32_t short_bytes>
  ArrowBuffer text_of(std::span<const Where> places, const std::int32_t* begins,
                      const std::int32_t* ends) const {
    std::vector<std::string_view> texts;
    texts.reserve(chunks_.size());
    for (const ColumnData& chunk : chunks_)
      texts.push_back(chunk->buffers[2] ? std::string_view(*chunk->buffers[2]) : "");
    const std::string_view* const text_at = texts.data();
    const std::int64_t total = ends[places.size()];
    ArrowBuffer text = allocate(total + short_bytes);
    char* out = text->mutable_data_as<char>();
    for (std::size_t i = 0; i < places.size(); ++i) {
      const std::string_view from = text_at[chunk_of(places[i])];
      const std::int32_t size = ends[i + 1] - ends[i];
      if (size <= short_bytes && std::ssize(from) - begins[i] >= short_bytes) {
        std::memcpy(out + ends[i], reading_on<Where>(from.data() + begins[i]), short_bytes);
      } else if (size > 0) {
        std::memcpy(out + ends[i], from.data() + begins[i], size);
      }
    }
    std::memset(out + total, 0, short_bytes);
    return arrow::SliceBuffer(std::move(text), 0, total);
  }

  arrow::ArrayDataVector& chunks_;
  const std::shared_ptr<arrow::DataType> type_;
};

}  // namespace

std::vector<std::uint32_t> every_row(std::size_t rows) {
  std::vector<std::uint32_t> numbers(rows);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Batch with_numbers(const arrow::RecordBatch& rows, const std::string& name,
                   std::vector<std::int64_t> numbers) {
  const auto column = arrow::ArrayData::Make(
      arrow::int64(), rows.num_rows(), {nullptr, arrow::Buffer::FromVector(std::move(numbers))}, 0);
  return unwrap(rows.AddColumn(rows.num_columns(), name, arrow::MakeArray(column)));
}

Batch take_rows(const Batch& rows, std::span<const std::uint32_t> numbers) {
  return NumberedRows({rows}).take(numbers);
}

NumberedRows::NumberedRows(const std::vector<Batch>& batches)
    : schema_(batches.at(0)->schema()), columns_(schema_->num_fields()) {
  for (const Batch& rows : batches) {
    const std::uint32_t end = starts_.back() + rows->num_rows();
    while (chunk_of_stretch_.size() << stretch_bits < end)
      chunk_of_stretch_.push_back(starts_.size() - 1);
    starts_.push_back(end);
    for (std::size_t c = 0; c < columns_.size(); ++c) columns_[c].push_back(rows->column_data()[c]);
  }
  std::ranges::for_each(columns_, share_dictionary);
}

Batch NumberedRows::take(std::span<const std::uint32_t> numbers) {
  const bool is_one_chunk = starts_.size() == 2;
  const std::vector<Place> places =
      is_one_chunk ? std::vector<Place>() : places_of(starts_, chunk_of_stretch_, numbers);
  arrow::ArrayDataVector taken;
  taken.reserve(columns_.size());
  for (arrow::ArrayDataVector& column : columns_) {
    taken.push_back(is_one_chunk ? Chunks<std::uint32_t>(column).take(numbers, numbers)
                                 : Chunks<Place>(column).take(places, numbers));
  }
  return batch_of(schema_, std::ssize(numbers), std::move(taken));
}

}  // namespace hh
