// Which columns of a table with no key would make a good one.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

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
