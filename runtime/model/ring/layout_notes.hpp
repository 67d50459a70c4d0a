// What a user should know about a new table's layout.
#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>
#include <vector>

#include "runtime/model/ring/ring.hpp"
#include "runtime/model/table/key_sample.hpp"
#include "runtime/model/table/layout.hpp"

namespace hh {

// One line: keys, buckets, copies and, given `samples` (one per key), the predicted fullest node.
std::string layout_summary(const Layout& layout, const Ring& ring,
                           const std::vector<KeySample>& samples);

bool is_skewed(const KeySample& sample, const ShardingTable& table);  // Beyond mere chance.

// Nothing unless the sample is large enough to show skew, and shows it. `may_pin` says whether to
// weigh --sharding frequency as a remedy.
std::optional<std::string> skew_note(const Column& column, const ShardingTable& table,
                                     const arrow::Array& values, const KeySample& sample,
                                     bool may_pin);

}  // namespace hh
