#include "runtime/model/table/sharding_table.hpp"

#include <algorithm>
#include <bit>

#include "runtime/base/checksum.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

void check_pins(const std::vector<Pin>& ascending, std::uint32_t buckets) {
  if (ascending.size() > max_pins) {
    fail(Code::invalid, "a sharding table has at most {} pins, not {}", format_count(max_pins),
         format_count(ascending.size()));
  }
  std::uint32_t previous = 0;
  for (const Pin& pin : ascending) {
    if (pin.hash == 0 || pin.hash > 0x7fffffffU) {
      fail(Code::invalid, "hash {} cannot be pinned", pin.hash);
    }
    if (pin.hash == previous) fail(Code::invalid, "hash {} is pinned twice", pin.hash);
    if (raw(pin.bucket) >= buckets) {
      fail(Code::invalid, "a pin names bucket {}, but there are {}", raw(pin.bucket), buckets);
    }
    previous = pin.hash;
  }
}

std::vector<Pin> slots_for(const std::vector<Pin>& pins) {
  if (pins.empty()) return {};
  // Mostly gaps, so that the branch for an unpinned value is predictable.
  std::vector<Pin> slots(std::bit_ceil(std::max<std::size_t>(pins.size() * 8, 256)));
  const std::size_t last = slots.size() - 1;
  for (const Pin& pin : pins) {
    std::size_t at = pin.hash & last;
    while (slots[at].hash != 0) at = (at + 1) & last;
    slots[at] = pin;
  }
  return slots;
}

}  // namespace

ShardingTable::ShardingTable(Type encoding, std::uint32_t buckets, std::vector<Pin> pins)
    : encoding_(hash_encoding(encoding)), buckets_(buckets), pins_(std::move(pins)) {
  if (!std::has_single_bit(buckets) || buckets > max_buckets) {
    fail(Code::invalid, "--buckets takes powers of two from 1 to {}, such as 8 or 16, not {}",
         max_buckets, buckets);
  }
  std::ranges::sort(pins_, {}, &Pin::hash);
  check_pins(pins_, buckets_);
  slots_ = slots_for(pins_);
}

// Other languages compute this too: docs/sharding.md gives the text, and test/vectors the results.
std::string ShardingTable::identity() const {
  std::string text = fmt::format("murmur3 {} {}", type_name(encoding_), buckets_);
  for (const Pin& pin : pins_) text += fmt::format(" {}:{}", pin.hash, raw(pin.bucket));
  return sha256_hex(text).substr(0, 32);
}

}  // namespace hh
