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

std::vector<Place> places_of(const std::vector<Batch>& batches,
                             std::span<const std::uint32_t> numbers) {
  std::vector<std::uint32_t> chunk_of;
  std::vector<std::uint32_t> starts;
  for (const Batch& rows : batches) {
    starts.push_back(chunk_of.size());
    chunk_of.insert(chunk_of.end(), rows->num_rows(), starts.size() - 1);
  }
  std::vector<Place> places(numbers.size());
  std::ranges::transform(numbers, places.begin(), [&](std::uint32_t number) {
    return Place{chunk_of[number], number - starts[chunk_of[number]]};
  });
  return places;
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

// One column, in chunks. Arrow's Take would first join them, and is slow with short strings.
class Chunks {
 public:
  explicit Chunks(arrow::ArrayDataVector chunks)
      : chunks_(std::move(chunks)), type_(chunks_.front()->type) {}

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
    std::ranges::transform(places, out->mutable_data_as<T>(),
                           [in = in.data()](Place place) { return in[place.chunk][place.row]; });
    return out;
  }

  arrow::BufferVector strings(std::span<const Place> places) const {
    // A copy of one size has no branch to mispredict. It is used wherever both sides have the room.
    constexpr std::int32_t short_bytes = 64;
    constexpr std::size_t prefetched = 16;

    const std::vector<const std::int32_t*> in = first_values<std::int32_t>();
    ArrowBuffer offsets = allocate((places.size() + 1) * sizeof(std::int32_t));
    auto* ends = offsets->mutable_data_as<std::int32_t>();
    std::vector<std::int32_t> begins(places.size());
    std::int64_t total = ends[0] = 0;
    for (std::size_t i = 0; i < places.size(); ++i) {
      const std::int32_t* bounds = in[places[i].chunk] + places[i].row;
      begins[i] = bounds[0];
      ends[i + 1] = static_cast<std::int32_t>(total += bounds[1] - bounds[0]);
    }
    if (total > INT32_MAX) fail(Code::invalid, "some rows hold over 2 GiB in one column");

    std::vector<std::string_view> texts;
    texts.reserve(chunks_.size());
    for (const ColumnData& chunk : chunks_)
      texts.push_back(chunk->buffers[2] ? std::string_view(*chunk->buffers[2]) : "");
    ArrowBuffer text = allocate(total + short_bytes);
    char* out = text->mutable_data_as<char>();
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (const std::size_t later = i + prefetched; later < places.size())
        __builtin_prefetch(texts[places[later].chunk].data() + begins[later]);
      const std::string_view from = texts[places[i].chunk];
      const std::int32_t size = ends[i + 1] - ends[i];
      if (size <= short_bytes && std::ssize(from) - begins[i] >= short_bytes) {
        std::memcpy(out + ends[i], from.data() + begins[i], short_bytes);
      } else if (size > 0) {
        std::memcpy(out + ends[i], from.data() + begins[i], size);
      }
    }
    std::memset(out + total, 0, short_bytes);
    return {validity(places), std::move(offsets), arrow::SliceBuffer(std::move(text), 0, total)};
  }

  arrow::ArrayDataVector chunks_;
  const std::shared_ptr<arrow::DataType> type_;
};

}  // namespace

std::vector<std::uint32_t> every_row(std::size_t rows) {
  std::vector<std::uint32_t> numbers(rows);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Batch take_rows(const Batch& rows, std::span<const std::uint32_t> numbers) {
  if (numbers.empty()) return unwrap(arrow::RecordBatch::MakeEmpty(rows->schema()));
  return take_rows({rows}, numbers, numbers.size()).front();
}

std::vector<Batch> take_rows(std::vector<Batch> batches, std::span<const std::uint32_t> numbers,
                             std::size_t batch_rows) {
  const std::vector<Place> places = places_of(batches, numbers);
  const auto schema = batches.at(0)->schema();
  std::vector<arrow::ArrayDataVector> columns(schema->num_fields());
  for (const Batch& rows : std::exchange(batches, {})) {
    for (std::size_t c = 0; c < columns.size(); ++c) columns[c].push_back(rows->column_data()[c]);
  }

  std::vector<arrow::ArrayDataVector> taken((numbers.size() + batch_rows - 1) / batch_rows);
  const auto share = [&](auto all, std::size_t i) {
    return all.subspan(i * batch_rows, std::min(batch_rows, all.size() - i * batch_rows));
  };
  for (arrow::ArrayDataVector& column : columns) {
    Chunks chunks(std::move(column));
    for (std::size_t i = 0; i < taken.size(); ++i)
      taken[i].push_back(chunks.take(share(std::span(places), i), share(numbers, i)));
  }
  for (std::size_t i = 0; i < taken.size(); ++i) {
    batches.push_back(
        arrow::RecordBatch::Make(schema, std::ssize(share(numbers, i)), std::move(taken[i])));
  }
  return batches;
}

}  // namespace hh
