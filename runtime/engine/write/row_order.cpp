// It sorts by each column in turn, from the last to the first, and each sort is stable.
// Neighbouring columns of integers are packed into one word, as far as their ranges fit, and sorted
// at once.
#include "runtime/engine/write/row_order.hpp"

#include <arrow/array/array_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <ranges>

#include <arrow/util/bit_run_reader.h>
#include "runtime/model/types/take_rows.hpp"
#include "runtime/parquet/value_summary.hpp"

namespace hh {
namespace {

constexpr int word_bits = 64;

struct [[gnu::packed, gnu::aligned(4)]] Entry {
  std::uint64_t word;
  std::uint32_t row;
};

void insertion_sort(std::span<Entry> entries) {
  for (std::size_t i = 1; i < entries.size(); ++i) {
    const Entry entry = entries[i];
    std::size_t to = i;
    for (; to > 0 && entries[to - 1].word > entry.word; --to) entries[to] = entries[to - 1];
    entries[to] = entry;
  }
}

// Parts entries into groups by the highest bits in which their words differ.
class Groups {
 public:
  // `entry_at` gives each of `count` entries.
  template <class EntryAt>
  Groups(std::size_t count, EntryAt entry_at, Entry* out) {
    std::uint64_t differing = 0;
    for (std::size_t i = 0; i < count; ++i) differing |= entry_at(i).word ^ entry_at(0).word;
    const auto width = static_cast<int>(std::bit_width(differing));
    const int bits = std::min({width, most_bits, static_cast<int>(std::bit_width(count))});
    const auto group_of = [shift = width - bits, mask = (1U << bits) - 1](const Entry& entry) {
      return entry.word >> shift & mask;
    };
    groups_ = 1U << bits;
    std::fill_n(ends_.begin(), groups_, 0);
    for (std::size_t i = 0; i < count; ++i) ++ends_[group_of(entry_at(i))];
    std::exclusive_scan(ends_.begin(), ends_.begin() + groups_, ends_.begin(), 0U);
    for (std::size_t i = 0; i < count; ++i) {
      const Entry entry = entry_at(i);
      out[ends_[group_of(entry)]++] = entry;
    }
  }

  std::span<const std::uint32_t> ends() const { return std::span(ends_).first(groups_); }

 private:
  static constexpr int most_bits = 11;

  std::array<std::uint32_t, 1U << most_bits> ends_;
  std::uint32_t groups_;
};

void sort_groups(const Groups& groups, std::span<Entry> entries, std::vector<Entry>& scratch);

// Into groups, and then each of those, which soon fits in the cache.
void radix_sort(std::span<Entry> entries, std::vector<Entry>& scratch) {
  constexpr std::size_t few = 24;
  if (entries.size() <= few) return insertion_sort(entries);
  if (std::ranges::is_sorted(entries, {}, [](const Entry& entry) { return entry.word; })) return;
  scratch.assign(entries.begin(), entries.end());
  const Groups groups(
      entries.size(), [at = scratch.data()](std::size_t i) { return at[i]; }, entries.data());
  sort_groups(groups, entries, scratch);
}

void sort_groups(const Groups& groups, std::span<Entry> entries, std::vector<Entry>& scratch) {
  for (std::uint32_t begin = 0; const std::uint32_t end : groups.ends()) {
    if (end - begin > 1) radix_sort(entries.subspan(begin, end - begin), scratch);
    begin = end;
  }
}

class Ordering {
 public:
  explicit Ordering(const std::vector<Batch>& batches) : batches_(batches) {
    std::size_t rows = 0;
    for (const Batch& each : batches) rows += each->num_rows();
    order_ = every_row(rows);
  }

  void sort_by(int column) {
    using enum arrow::Type::type;
    const arrow::Type::type type = batches_.front()->column_data()[column]->type->id();
    if ((type == INT32 || type == DATE32) && try_packing<std::int32_t>(column)) return;
    if ((type == INT64 || type == TIMESTAMP || type == TIME64) && try_packing<std::int64_t>(column))
      return;
    sort_by_words();
    sort_by_library(column);
  }

  std::vector<std::uint32_t> finish(bool roughly) && {
    sort_by_words(roughly);
    return std::move(order_);
  }

 private:
  // False if a word has no value left to stand for NULL.
  template <class Number>
  bool try_packing(int column) {
    std::int64_t least = INT64_MAX;
    std::int64_t most = INT64_MIN;
    bool has_nulls = false;
    for (const Batch& rows : batches_) {
      const arrow::ArrayData& data = *rows->column_data()[column];
      has_nulls |= data.GetNullCount() > 0;
      const auto widen = [&](std::int64_t first, std::int64_t count) {
        const auto [low, high] =
            least_and_most(std::span(data.GetValues<Number>(1) + first, count));
        least = std::min<std::int64_t>(least, low);
        most = std::max<std::int64_t>(most, high);
      };
      if (data.length > 0)
        arrow::internal::VisitSetBitRunsVoid(data.GetValues<std::uint8_t>(0, 0), data.offset,
                                             data.length, widen);
    }
    const auto code_of = [least](std::int64_t value) {
      return static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(least);
    };
    if (least > most || (least == most && !has_nulls)) return true;
    if (has_nulls && code_of(most) == UINT64_MAX) return false;
    const std::uint64_t last_code = code_of(most) + (has_nulls ? 1 : 0);
    const auto bits = static_cast<int>(std::bit_width(last_code));
    if (used_bits_ + bits > word_bits) sort_by_words();
    words_.resize(order_.size());
    for (std::uint64_t* word = words_.data(); const Batch& rows : batches_) {
      const arrow::ArrayData& data = *rows->column_data()[column];
      const auto* values = data.GetValues<Number>(1);
      const int shift = used_bits_;
      if (data.GetNullCount() == 0) {
        for (const Number value : std::span(values, data.length))
          *word++ |= code_of(value) << shift;
        continue;
      }
      for (std::int64_t i = 0; i < data.length; ++i)
        *word++ |= (data.IsNull(i) ? last_code : code_of(values[i])) << shift;
    }
    used_bits_ += bits;
    return true;
  }

  void sort_by_words(bool roughly = false) {
    if (std::exchange(used_bits_, 0) == 0) return;
    const std::size_t rows = order_.size();
    const auto entries = std::make_unique_for_overwrite<Entry[]>(rows);
    const auto entry_at = [words = words_.data(), order = order_.data()](std::size_t i) {
      return Entry{words[order[i]], order[i]};
    };
    const Groups groups(rows, entry_at, entries.get());
    words_ = std::vector<std::uint64_t>();
    std::vector<Entry> scratch;
    if (!roughly) sort_groups(groups, {entries.get(), rows}, scratch);
    for (std::size_t i = 0; i < rows; ++i) order_[i] = entries[i].row;
  }

  void sort_by_library(int column) {
    std::vector<Batch> alone;
    alone.reserve(batches_.size());
    for (const Batch& rows : batches_) alone.push_back(unwrap(rows->SelectColumns({column})));
    const Batch values = NumberedRows(alone).take(order_);
    const auto sorted = unwrap(arrow::compute::SortIndices(*values->column(0)));
    const std::uint64_t* from = static_cast<const arrow::UInt64Array&>(*sorted).raw_values();
    const std::vector<std::uint32_t> before = order_;
    for (std::size_t i = 0; i < order_.size(); ++i) order_[i] = before[from[i]];
  }

  const std::vector<Batch>& batches_;
  std::vector<std::uint32_t> order_;
  std::vector<std::uint64_t> words_;  // Each row's, of the columns that wait to be sorted by.
  int used_bits_ = 0;
};

}  // namespace

std::vector<std::uint32_t> sorted_order(const std::vector<Batch>& batches,
                                        std::span<const int> columns) {
  Ordering ordering(batches);
  for (const int column : columns | std::views::reverse) ordering.sort_by(column);
  return std::move(ordering).finish(false);
}

std::vector<std::uint32_t> rough_order(const Batch& rows, std::span<const int> columns) {
  const std::vector<Batch> batches{rows};
  Ordering ordering(batches);
  for (const int column : columns | std::views::reverse) ordering.sort_by(column);
  return std::move(ordering).finish(true);
}

}  // namespace hh
