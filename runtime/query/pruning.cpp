#include "runtime/query/pruning.hpp"

#include <cmath>

#include "runtime/query/predicate.hpp"

namespace hh {
namespace {

Value listed_value(Type type, Int128 ordinal) { return value_at(type, ordinal); }
Value listed_value(Type /*type*/, std::string_view bytes) { return std::string(bytes); }

template <class Edge>
void list_test_hashes(SetTest<Edge>& test) {
  const Type type = test.column.type;
  const auto values = list_values(test.values, type, true, test.most_listed());
  if (!values) return;
  auto& hashes = test.hashes.emplace();
  for (const auto& value : *values) hashes.push_back(hash_value(type, listed_value(type, value)));
  if (test.accepts_null) hashes.push_back(hash_value(type, {}));
}

// Null if the test says nothing about the key's buckets.
template <class Edge>
const std::vector<std::uint32_t>* hashes_for(const SetTest<Edge>& test, const Key& key) {
  return key.column == test.column.id && test.hashes ? &*test.hashes : nullptr;
}

template <class Edge>
bool cell_allows(const SetTest<Edge>& test, const Evidence& evidence) {
  for (std::size_t k = 0; k < evidence.keys.size(); ++k) {
    if (const auto* hashes = hashes_for(test, evidence.keys[k])) {
      return std::ranges::any_of(*hashes, [&](std::uint32_t hash) {
        return evidence.box->has(k, evidence.keys[k].sharding.bucket_of_hash(hash));
      });
    }
  }
  return true;
}

const ColumnStats* stats_of(ColumnId column, const Evidence& evidence) {
  const auto found = std::ranges::find(evidence.stats, column, &ColumnStats::column);
  return found == evidence.stats.end() ? nullptr : &*found;
}

std::uint64_t count_or_zero(std::uint64_t count) { return count == unknown_count ? 0 : count; }

bool may_have_values(ColumnId column, const Evidence& evidence) {
  const ColumnStats* stats = stats_of(column, evidence);
  return stats == nullptr || count_or_zero(stats->nulls) < evidence.rows;
}

// A float or a decimal has integer bounds in the parts from before it was widened.
Int128 bound_ordinal(const Value& bound, Type type, Int128 unbounded) {
  if (const auto* real = std::get_if<double>(&bound))
    return is_real(type) && !std::isnan(*real) ? real_ordinal(*real) : unbounded;
  if (const auto* decimal = std::get_if<Int128>(&bound))
    return is_real(type) ? unbounded : *decimal;
  const auto* integer = std::get_if<std::int64_t>(&bound);
  if (integer == nullptr) return unbounded;
  if (is_real(type)) return real_ordinal(static_cast<double>(*integer));
  Int128 unscaled = *integer;
  for (int digit = 0; digit < type.scale; ++digit) {
    if (__builtin_mul_overflow(unscaled, 10, &unscaled)) return unbounded;
  }
  return unscaled;
}

bool values_allow(const SetTest<Int128>& test, const ColumnStats& stats, std::uint64_t rows) {
  const Type type = test.column.type;
  OrdinalRange range = ordinals_of(type);
  if (is_real(type)) {  // Bounds leave NaN out.
    if (stats.nans != 0 && test.values.contains(nan_ordinal)) return true;
    if (count_or_zero(stats.nulls) + count_or_zero(stats.nans) >= rows) return false;
    range.highest = infinity_ordinal;
  }
  const Int128 lower = bound_ordinal(stats.lower, type, range.lowest);
  const Int128 upper = bound_ordinal(stats.upper, type, range.highest);
  return test.values.overlaps(&lower, &upper);
}

bool values_allow(const SetTest<std::string>& test, const ColumnStats& stats,
                  std::uint64_t /*rows*/) {
  return test.values.overlaps(std::get_if<std::string>(&stats.lower),
                              std::get_if<std::string>(&stats.upper));
}

template <class Edge>
bool stats_allow(const SetTest<Edge>& test, const Evidence& evidence) {
  const ColumnStats* stats = stats_of(test.column.id, evidence);
  if (stats == nullptr || (test.accepts_null && stats->nulls != 0)) return true;
  return count_or_zero(stats->nulls) < evidence.rows && values_allow(test, *stats, evidence.rows);
}

}  // namespace

void list_hashes(Condition& condition) {
  std::visit(
      TestCases{[]<class Edge>(SetTest<Edge>& test) { list_test_hashes(test); },
                [](Junction& junction) { std::ranges::for_each(junction.parts, list_hashes); },
                [](PairTest&) {}, [](LikeTest&) {}},
      condition.test);
}

std::vector<bool> possible_buckets(const Condition& condition, const Key& key) {
  std::vector<bool> possible(key.sharding.buckets(), true);
  const auto of_set = [&]<class Edge>(const SetTest<Edge>& test) {
    const auto* hashes = hashes_for(test, key);
    if (hashes == nullptr) return;
    possible.assign(possible.size(), false);
    for (const std::uint32_t hash : *hashes)
      possible[raw(key.sharding.bucket_of_hash(hash))] = true;
  };
  const auto of_junction = [&](const Junction& junction) {
    possible.assign(possible.size(), !junction.any);
    for (const Condition& part : junction.parts) {
      const std::vector<bool> of_part = possible_buckets(part, key);
      for (std::size_t b = 0; b < possible.size(); ++b) {
        if (of_part[b] == junction.any) possible[b] = junction.any;
      }
    }
  };
  std::visit(TestCases{of_set, of_junction, [](const PairTest&) {}, [](const LikeTest&) {}},
             condition.test);
  return possible;
}

bool may_hold(const Condition& condition, const Evidence& evidence) {
  const auto part_may = [&](const Condition& part) { return may_hold(part, evidence); };
  return std::visit(
      TestCases{[&]<class Edge>(const SetTest<Edge>& test) {
                  return stats_allow(test, evidence) && cell_allows(test, evidence);
                },
                [&](const PairTest& test) {
                  return may_have_values(test.left.id, evidence) &&
                         may_have_values(test.right.id, evidence);
                },
                [&](const LikeTest& test) { return may_have_values(test.column.id, evidence); },
                [&](const Junction& junction) {
                  return junction.any ? std::ranges::any_of(junction.parts, part_may)
                                      : std::ranges::all_of(junction.parts, part_may);
                }},
      condition.test);
}

}  // namespace hh
