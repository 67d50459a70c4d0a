#include "runtime/model/ring/key_candidates.hpp"

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "runtime/base/text.hpp"
#include "runtime/model/ring/layout_notes.hpp"

namespace hh {
namespace {

// Amounts, instants and prose spread well, but no one filters or joins on equal ones.
bool looks_like_an_id(const Type& type, const arrow::Array& values) {
  constexpr std::int64_t longest_id = 40;
  if (const auto* texts = dynamic_cast<const arrow::BinaryArray*>(&values)) {
    return texts->total_values_length() <= longest_id * texts->length();
  }
  return type.kind == Kind::int32 || type.kind == Kind::int64 || type.kind == Kind::date ||
         (type.kind == Kind::decimal && type.scale == 0);
}

}  // namespace

std::vector<KeyCandidate> key_candidates(const Schema& schema, const Batch& sample,
                                         std::uint32_t buckets) {
  std::vector<KeyCandidate> candidates;
  for (int i = 0; i < sample->num_columns() && sample->num_rows() > 0; ++i) {
    const Column& column = schema.columns[i];
    if (!can_be_key(column.type)) continue;
    const KeySample values(column.type, *sample->column(i));
    const ShardingTable table(hash_encoding(column.type), buckets);
    const bool good = values.frequencies().size() >= std::size_t{4} * buckets &&
                      !is_skewed(values, table) &&
                      looks_like_an_id(column.type, *sample->column(i));
    candidates.push_back({column.name, values.rows_per_bucket(table), good});
  }
  std::ranges::stable_sort(candidates, {}, [](const KeyCandidate& candidate) {
    return std::pair(!candidate.good, std::ranges::max(candidate.rows));
  });
  return candidates;
}

bool is_worth_a_key(std::uint64_t rows, std::uint64_t input_bytes) {
  return rows >= 1'000'000 || input_bytes >= 32 * mib;
}

std::string key_candidates_note(const std::vector<KeyCandidate>& candidates) {
  constexpr std::size_t most_listed = 6;
  std::string list;
  for (std::size_t i = 0; i < std::min(candidates.size(), most_listed) && candidates[i].good; ++i) {
    list += (i == 0 ? "" : ", ") + in_quotes(candidates[i].column);
  }
  const std::string_view start =
      "the table is large and has no key, so a lookup may read every part and a join moves rows";
  if (list.empty()) return fmt::format("{}; but no column looks like a good --shard-by", start);
  return fmt::format(
      "{}; good candidates for --shard-by, the most even first: {}. `hh reshard` can add the one "
      "that you filter or join on",
      start, list);
}

}  // namespace hh
