#include "runtime/model/table/key_sample.hpp"

#include <arrow/array/array_base.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace hh {
namespace {

// A value seen less often may be frequent in the sample by chance.
constexpr std::uint64_t least_sightings = 8;
// A value under 1% of a bucket is not worth a pin.
constexpr std::uint64_t values_per_bucket = 100;

std::uint64_t unevenness(const std::vector<std::uint64_t>& rows) {
  return std::inner_product(rows.begin(), rows.end(), rows.begin(), std::uint64_t{0});
}

}  // namespace

KeySample::KeySample(Type type, const arrow::Array& values)
    : type_(type), hashes_(static_cast<std::size_t>(values.length())) {
  hash_column(type, values, hashes_);
  std::vector<std::uint32_t> sorted = hashes_;
  std::ranges::sort(sorted);
  for (const std::uint32_t hash : sorted) {
    if (frequencies_.empty() || frequencies_.back().hash != hash) frequencies_.push_back({hash, 0});
    ++frequencies_.back().rows;
  }
  std::ranges::stable_sort(frequencies_, std::greater(), &Frequency::rows);
}

std::vector<std::uint64_t> KeySample::rows_per_bucket(const ShardingTable& table) const {
  std::vector<std::uint64_t> rows(table.buckets());
  for (const Frequency& value : frequencies_) {
    rows[raw(table.bucket_of_hash(value.hash))] += value.rows;
  }
  return rows;
}

// NULL and the rare values stay where they hash. Then the frequent ones go, largest first, each to
// the emptiest bucket.
ShardingTable KeySample::balanced_table(std::uint32_t buckets) const {
  ShardingTable plain(hash_encoding(type_), buckets);
  const std::vector<std::uint64_t> plain_rows = rows_per_bucket(plain);
  const std::uint64_t least_rows =
      std::max<std::uint64_t>(least_sightings, hashes_.size() / (buckets * values_per_bucket));
  std::vector<std::uint64_t> rows = plain_rows;
  std::vector<Frequency> frequent;
  for (const Frequency& value : frequencies_) {
    if (value.rows < least_rows || frequent.size() == max_pins) break;
    if (value.hash == 0) continue;
    frequent.push_back(value);
    rows[raw(plain.bucket_of_hash(value.hash))] -= value.rows;
  }
  std::vector<Pin> pins;
  for (const Frequency& value : frequent) {
    Bucket bucket = plain.bucket_of_hash(value.hash);
    if (const auto emptiest = std::ranges::min_element(rows); *emptiest < rows[raw(bucket)]) {
      bucket = static_cast<Bucket>(emptiest - rows.begin());
      pins.push_back({value.hash, bucket});
    }
    rows[raw(bucket)] += value.rows;
  }
  if (unevenness(rows) >= unevenness(plain_rows)) return plain;
  return {plain.encoding(), buckets, std::move(pins)};
}

}  // namespace hh
