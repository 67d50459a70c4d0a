#include "runtime/model/ring/layout_notes.hpp"

#include <arrow/array/array_base.h>
#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "runtime/base/text.hpp"
#include "runtime/model/ring/placement.hpp"

namespace hh {
namespace {

constexpr std::size_t least_telling_rows = 1000;
constexpr double skewed_above = 1.5;  // Times an even share.
constexpr double helpful_below = 0.9;

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string percent(double share) {
  return fmt::format("{:.{}f}%", 100 * share, share < 0.01 ? 2 : (share < 0.1 ? 1 : 0));
}

std::map<NodeId, std::uint64_t> rows_per_node(const Layout& layout, const Ring& ring,
                                              const std::vector<KeySample>& samples) {
  std::map<Cell, std::uint64_t> rows_of_cell;
  for (std::size_t row = 0; row < samples.front().hashes().size(); ++row) {
    Cell cell;
    for (std::size_t k = 0; k < samples.size(); ++k)
      cell.push_back(layout.keys[k].sharding.bucket_of_hash(samples[k].hashes()[row]));
    ++rows_of_cell[cell];
  }
  std::map<NodeId, std::uint64_t> rows;
  for (const auto& [cell, count] : rows_of_cell) {
    for (const NodeId node : wanted_nodes(ring, layout, {.box = {cell}})) rows[node] += count;
  }
  return rows;
}

// Fullest for its weight.
std::string fullest_node(const Layout& layout, const Ring& ring,
                         const std::vector<KeySample>& samples) {
  std::map<NodeId, std::uint64_t> rows = rows_per_node(layout, ring, samples);
  const Member& fullest = *std::ranges::max_element(ring.members, {}, [&](const Member& member) {
    return static_cast<double>(rows[member.id]) / member.weight;
  });
  double total_weight = 0;
  for (const Member& member : ring.members) total_weight += member.weight;
  const auto copies = static_cast<double>(samples.front().hashes().size() * layout.replicas);
  return fmt::format("the fullest node, {}, should get about {} of the data (even would be {})",
                     fullest.name, percent(static_cast<double>(rows[fullest.id]) / copies),
                     percent(fullest.weight / total_weight));
}

double fullest_share(const KeySample& sample, const ShardingTable& table) {
  return static_cast<double>(std::ranges::max(sample.rows_per_bucket(table))) /
         static_cast<double>(sample.hashes().size());
}

std::string commonest_value(const arrow::Array& values, const KeySample& sample) {
  const auto& hashes = sample.hashes();
  const auto row = std::ranges::find(hashes, sample.frequencies().front().hash) - hashes.begin();
  return values.IsNull(row) ? "NULL" : in_quotes(unwrap(values.GetScalar(row))->ToString());
}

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

std::string layout_summary(const Layout& layout, const Ring& ring,
                           const std::vector<KeySample>& samples) {
  std::string summary = layout.keys.empty() ? "no keys, so parts are simply spread" : "sharded by";
  for (const Key& key : layout.keys) {
    const std::size_t pins = key.sharding.pins().size();
    summary += fmt::format("{} {} ({}{})", &key == layout.keys.data() ? "" : ",",
                           in_quotes(layout.schema.column(key.column).name),
                           counted(key.sharding.buckets(), "bucket"),
                           pins == 0 ? "" : ", " + counted(pins, "pin"));
  }
  summary += "; " + counted(layout.replicas, "replica");
  if (!samples.empty() && samples.front().hashes().size() >= least_telling_rows &&
      ring.members.size() > layout.replicas) {
    summary += "; " + fullest_node(layout, ring, samples);
  }
  return summary;
}

bool is_skewed(const KeySample& sample, const ShardingTable& table) {
  const auto rows = static_cast<double>(sample.hashes().size());
  const double even = 1.0 / table.buckets();
  // With few rows a bucket, chance alone makes some bucket much fuller than the rest.
  const double by_chance = even + (5 * std::sqrt(even * rows) + 5) / rows;
  return fullest_share(sample, table) > std::max(skewed_above * even, by_chance);
}

std::optional<std::string> skew_note(const Column& column, const ShardingTable& table,
                                     const arrow::Array& values, const KeySample& sample,
                                     bool may_pin) {
  if (sample.hashes().size() < least_telling_rows || !is_skewed(sample, table)) return std::nullopt;
  const auto rows = static_cast<double>(sample.hashes().size());
  const double even = 1.0 / table.buckets();
  const double fullest = fullest_share(sample, table);
  std::string note = fmt::format("key {} is skewed: one bucket gets about {} of the rows, not {}",
                                 in_quotes(column.name), percent(fullest), percent(even));
  const double commonest = static_cast<double>(sample.frequencies().front().rows) / rows;
  if (commonest > even) {
    note +=
        fmt::format(", and {} alone has {}", commonest_value(values, sample), percent(commonest));
  }
  if (!may_pin) return note;
  const double pinned = fullest_share(sample, sample.balanced_table(table.buckets()));
  if (pinned < helpful_below * fullest) {
    return fmt::format("{}; --sharding frequency would bring it to {}", note, percent(pinned));
  }
  return note + "; pins would help little, so prefer a key with more evenly spread values";
}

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
