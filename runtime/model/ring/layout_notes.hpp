// What a user should know about a new table's layout.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/model/ring/ring.hpp"
#include "runtime/model/table/key_sample.hpp"
#include "runtime/model/table/layout.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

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

// Which columns of a table with no key would make a good one.
struct KeyCandidate {
  std::string column;
  std::vector<std::uint64_t> rows;  // Of the sample, for each bucket.
  bool good = false;                // It spreads evenly, and looks like something to join on.
};

// The good ones first, and then by how evenly they spread. None if the sample has no rows.
std::vector<KeyCandidate> key_candidates(const Schema& schema, const Batch& sample,
                                         std::uint32_t buckets);

// Below this, scanning the whole table takes too little time for a key to matter.
bool is_worth_a_key(std::uint64_t rows, std::uint64_t input_bytes);

std::string key_candidates_note(const std::vector<KeyCandidate>& candidates);

}  // namespace hh
