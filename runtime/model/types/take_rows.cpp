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

namespace hh {
namespace {

using ArrowBuffer = std::shared_ptr<arrow::Buffer>;
using ColumnData = std::shared_ptr<arrow::ArrayData>;

struct Place {
  std::uint32_t chunk;
  std::uint32_t row;
};

std::vector<Place> places_of(const std::vector<std::uint32_t>& starts,
                             std::span<const std::uint32_t> numbers) {
  std::vector<Place> places(numbers.size());
  std::ranges::transform(numbers, places.begin(), [&](std::uint32_t number) {
    // Unlike upper_bound, this search has no branch to mispredict.
    std::uint32_t chunk = 0;
    for (std::size_t left = starts.size(); left > 1; left -= left / 2)
      chunk += starts[chunk + left / 2] <= number ? left / 2 : 0;
    return Place{chunk, number - starts[chunk]};
  });
  return places;
}

// Rows tend to be taken from each chunk in order, but from more chunks than the processor follows.
template <class T>
const T* reading_on(const T* at) {
  constexpr std::size_t ahead_bytes = 256;
  __builtin_prefetch(reinterpret_cast<const char*>(at) + ahead_bytes);
  return at;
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
class Chunks {
 public:
  explicit Chunks(arrow::ArrayDataVector& chunks) : chunks_(chunks), type_(chunks.front()->type) {}

  ColumnData take(std::span<const Place> places, std::span<const std::uint32_t> numbers) {
    arrow::BufferVector buffers;
    if (arrow::is_binary_like(type_->id())) {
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
    return arrow::ArrayData::Make(type_, std::ssize(places), std::move(buffers), nulls);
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

  ArrowBuffer validity(std::span<const Place> places) const {
    if (std::ranges::none_of(chunks_, &arrow::ArrayData::GetNullCount)) return nullptr;
    ArrowBuffer bits = unwrap(arrow::AllocateEmptyBitmap(std::ssize(places)));
    auto next = places.begin();
    arrow::internal::GenerateBitsUnrolled(bits->mutable_data(), 0, std::ssize(places), [&] {
      const Place place = *next++;
      return chunks_[place.chunk]->IsValid(place.row);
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
  ArrowBuffer values(std::span<const Place> places) const {
    const std::vector<const T*> in = first_values<T>();
    ArrowBuffer out = allocate(places.size() * sizeof(T));
    std::ranges::transform(places, out->mutable_data_as<T>(), [in = in.data()](Place place) {
      return *reading_on(in[place.chunk] + place.row);
    });
    return out;
  }

  arrow::BufferVector strings(std::span<const Place> places) const {
    const std::vector<const std::int32_t*> in = first_values<std::int32_t>();
    ArrowBuffer offsets = allocate((places.size() + 1) * sizeof(std::int32_t));
    auto* ends = offsets->mutable_data_as<std::int32_t>();
    const auto begins = std::make_unique_for_overwrite<std::int32_t[]>(places.size());
    std::int64_t total = ends[0] = 0;
    for (std::size_t i = 0; i < places.size(); ++i) {
      const std::int32_t* bounds = reading_on(in[places[i].chunk] + places[i].row);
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
  ArrowBuffer text_of(std::span<const Place> places, const std::int32_t* begins,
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
      const std::string_view from = text_at[places[i].chunk];
      const std::int32_t size = ends[i + 1] - ends[i];
      if (size <= short_bytes && std::ssize(from) - begins[i] >= short_bytes) {
        std::memcpy(out + ends[i], reading_on(from.data() + begins[i]), short_bytes);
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

Batch take_rows(const Batch& rows, std::span<const std::uint32_t> numbers) {
  return NumberedRows({rows}).take(numbers);
}

NumberedRows::NumberedRows(const std::vector<Batch>& batches)
    : schema_(batches.at(0)->schema()), columns_(schema_->num_fields()) {
  for (std::uint32_t start = 0; const Batch& rows : batches) {
    starts_.push_back(start);
    start += rows->num_rows();
    for (std::size_t c = 0; c < columns_.size(); ++c) columns_[c].push_back(rows->column_data()[c]);
  }
}

Batch NumberedRows::take(std::span<const std::uint32_t> numbers) {
  const std::vector<Place> places = places_of(starts_, numbers);
  arrow::ArrayDataVector taken;
  taken.reserve(columns_.size());
  for (arrow::ArrayDataVector& column : columns_)
    taken.push_back(Chunks(column).take(places, numbers));
  return arrow::RecordBatch::Make(schema_, std::ssize(numbers), std::move(taken));
}

}  // namespace hh
