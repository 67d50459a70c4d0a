#include "runtime/query/set_sieve.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

#include "runtime/model/table/also_for_avx2.hpp"

namespace hh {
namespace {

__extension__ using Unsigned128 = unsigned __int128;

// Up to here, a vector pass for each gap is quicker than a lookup for each row.
constexpr std::size_t most_edges_for_passes = 16;

// A run of ordinals that are not in the set. Arithmetic wraps round, so that one gap covers both
// what is above a range and what is below it.
struct Gap {
  Unsigned128 from = 0;
  Unsigned128 size = 0;
};

// `wrap` is the lowest integer of the width that the ordinals are compared in.
std::vector<Gap> gaps_of(ValueSet<Int128> set, Int128 wrap) {
  if (set.edges.size() % 2 == 1) {
    set.edges.insert(set.edges.begin(), wrap);
    set.starts_inside = !set.starts_inside;
  }
  std::vector<Gap> gaps;
  for (std::size_t i = set.starts_inside ? 0 : 1; i < set.edges.size(); i += 2) {
    const auto from = static_cast<Unsigned128>(set.edges[i]);
    gaps.push_back({from, static_cast<Unsigned128>(set.edges[(i + 1) % set.edges.size()]) - from});
  }
  return gaps;
}

template <class Stored>
[[gnu::always_inline]] inline void strike_gap_loop(const Stored* values, Gap gap, RowMask mask) {
  using Unsigned = std::make_unsigned_t<decltype(ordinal_of(Stored{}))>;
  const auto from = static_cast<Unsigned>(gap.from);
  const auto size = static_cast<Unsigned>(gap.size);
  for (std::size_t row = 0; row < mask.size(); ++row) {
    mask[row] &= static_cast<Unsigned>(ordinal_of(values[row])) - from >= size ? 1 : 0;
  }
}

HH_ALSO_FOR_AVX2 void strike_gap(const std::int32_t* values, Gap gap, RowMask mask) {
  strike_gap_loop(values, gap, mask);
}
HH_ALSO_FOR_AVX2 void strike_gap(const std::int64_t* values, Gap gap, RowMask mask) {
  strike_gap_loop(values, gap, mask);
}
HH_ALSO_FOR_AVX2 void strike_gap(const float* values, Gap gap, RowMask mask) {
  strike_gap_loop(values, gap, mask);
}
HH_ALSO_FOR_AVX2 void strike_gap(const double* values, Gap gap, RowMask mask) {
  strike_gap_loop(values, gap, mask);
}

template <class Stored>
ValueSieve gap_sieve(const ValueSet<Int128>& set) {
  constexpr auto wrap = std::numeric_limits<decltype(ordinal_of(Stored{}))>::min();
  return [gaps = gaps_of(set, wrap)](const ColumnWindow& column, RowMask mask) {
    for (const Gap& gap : gaps) strike_gap(column.values<Stored>(), gap, mask);
  };
}

ValueSieve decimal_gap_sieve(const ValueSet<Int128>& set) {
  constexpr auto wrap = static_cast<Int128>(Unsigned128{1} << 127);
  return [gaps = gaps_of(set, wrap)](const ColumnWindow& column, RowMask mask) {
    const auto value = column.decimals();
    for (const Gap gap : gaps) {
      for (std::size_t row = 0; row < mask.size(); ++row) {
        mask[row] &= static_cast<Unsigned128>(value(row)) - gap.from >= gap.size ? 1 : 0;
      }
    }
  };
}

ValueSieve boolean_sieve(bool wanted) {
  return [wanted](const ColumnWindow& column, RowMask mask) {
    MaskSpace values;
    column.unpack_booleans({values.data(), mask.size()});
    const std::uint8_t flip = wanted ? 0 : 1;
    for (std::size_t row = 0; row < mask.size(); ++row) mask[row] &= values[row] ^ flip;
  };
}

ValueSieve constant_sieve(bool accepts) {
  return [accepts](const ColumnWindow&, RowMask mask) {
    if (!accepts) std::ranges::fill(mask, 0);
  };
}

template <class Accepts>
ValueSieve ordinal_sieve(Type type, Accepts accepts) {
  return [type, accepts = std::move(accepts)](const ColumnWindow& column, RowMask mask) {
    column.with_ordinals(type, [&](const auto ordinal) {
      keep_rows(mask, [&](std::size_t row) { return accepts(ordinal(row)); });
    });
  };
}

template <class Accepts>
ValueSieve string_sieve(Accepts accepts) {
  return [accepts = std::move(accepts)](const ColumnWindow& column, RowMask mask) {
    keep_rows(mask, [&, text = column.strings()](std::size_t row) { return accepts(text(row)); });
  };
}

ValueSieve many_edge_sieve(const SetTest<Int128>& test) {
  const Type type = test.column.type;
  for (const bool members : {true, false}) {
    if (const auto values = list_values(test.values, type, members, test.most_listed())) {
      boost::unordered_flat_set<Int128> listed(values->begin(), values->end());
      return ordinal_sieve(type, [members, listed = std::move(listed)](Int128 value) {
        return listed.contains(value) == members;
      });
    }
  }
  return ordinal_sieve(type, [&set = test.values](Int128 value) { return set.contains(value); });
}

}  // namespace

ValueSieve set_sieve(const SetTest<Int128>& test) {
  const ValueSet<Int128>& set = test.values;
  if (set.edges.empty()) return constant_sieve(set.starts_inside);
  if (set.edges.size() > most_edges_for_passes) return many_edge_sieve(test);
  switch (test.column.type.kind) {
    case Kind::boolean:
      return boolean_sieve(set.contains(1));
    case Kind::int32:
    case Kind::date:
      return gap_sieve<std::int32_t>(set);
    case Kind::float32:
      return gap_sieve<float>(set);
    case Kind::float64:
      return gap_sieve<double>(set);
    case Kind::decimal:
      return decimal_gap_sieve(set);
    default:
      return gap_sieve<std::int64_t>(set);
  }
}

ValueSieve set_sieve(const SetTest<std::string>& test) {
  if (test.values.edges.empty()) return constant_sieve(test.values.starts_inside);
  for (const bool members : {true, false}) {
    const auto values = list_values(test.values, test.column.type, members, test.most_listed());
    if (!values) continue;
    if (values->size() == 1) {
      return string_sieve([members, only = values->front()](std::string_view value) {
        return (value == only) == members;
      });
    }
    boost::unordered_flat_set<std::string_view, std::hash<std::string_view>> listed(values->begin(),
                                                                                    values->end());
    return string_sieve([members, listed = std::move(listed)](std::string_view value) {
      return listed.contains(value) == members;
    });
  }
  return string_sieve([&set = test.values](std::string_view value) { return set.contains(value); });
}

}  // namespace hh
