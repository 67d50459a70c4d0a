#include "runtime/query/sieves.hpp"

#include <bit>
#include <boost/unordered/unordered_flat_set.hpp>

#include "runtime/base/also_for_avx2.hpp"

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

// Spares most values that are not in a list the slower look into a hash set.
class LowBits {
 public:
  explicit LowBits(const std::vector<Int128>& values)
      : words_(std::bit_ceil(values.size() + 1)), mask_(64 * words_.size() - 1) {
    for (const Int128 value : values) words_[place(value) / 64] |= 1ULL << place(value) % 64;
  }
  bool may_have(Int128 value) const {
    return (words_[place(value) / 64] >> place(value) % 64 & 1) != 0;
  }

 private:
  std::uint64_t place(Int128 value) const { return static_cast<std::uint64_t>(value) & mask_; }

  std::vector<std::uint64_t> words_;
  std::uint64_t mask_;
};

ValueSieve many_edge_sieve(const SetTest<Int128>& test) {
  const Type type = test.column.type;
  for (const bool members : {true, false}) {
    if (const auto values = list_values(test.values, type, members, test.most_listed())) {
      boost::unordered_flat_set<Int128> listed(values->begin(), values->end());
      return ordinal_sieve(
          type, [members, listed = std::move(listed), marks = LowBits(*values)](Int128 value) {
            return (marks.may_have(value) && listed.contains(value)) == members;
          });
    }
  }
  return ordinal_sieve(type, [&set = test.values](Int128 value) { return set.contains(value); });
}

// Only one side of a comparison is ever scaled, so clamping keeps the order.
void scale_up(std::span<Int128> ordinals, Int128 factor) {
  for (Int128& ordinal : ordinals) {
    const Int128 limit = ordinal < 0 ? -beyond_ordinals : beyond_ordinals;
    if (Int128 product = 0; __builtin_mul_overflow(ordinal, factor, &product)) {
      ordinal = limit;
    } else {
      ordinal = product;
    }
  }
}

void round_to_real(std::span<Int128> ordinals, int scale, Kind real) {
  constexpr Int128 exact_in_double = Int128{1} << 53;
  const Int128 unit = power_of_ten(scale);
  const auto divisor = static_cast<double>(unit);
  for (Int128& ordinal : ordinals) {
    const bool small = ordinal < exact_in_double && ordinal > -exact_in_double;
    const Int128 whole = small ? 0 : ordinal / unit;
    const double value =
        static_cast<double>(whole) + static_cast<double>(ordinal - whole * unit) / divisor;
    ordinal = real_ordinal(real == Kind::float32 ? static_cast<float>(value) : value);
  }
}

// The column's ordinals in the type that SQL compares `own` with `other` in.
void load_comparable(const ColumnWindow& column, Type own, Type other, std::span<Int128> out) {
  column.with_ordinals(own, [&](const auto ordinal) {
    for (std::size_t row = 0; row < out.size(); ++row) out[row] = ordinal(row);
  });
  if (is_real(own)) return;
  if (is_real(other)) {
    round_to_real(out, own.scale, other.kind);
  } else if (own.kind == Kind::date && other.kind != Kind::date) {
    scale_up(out, microseconds_per_day);
  } else if (own.scale < other.scale) {
    scale_up(out, power_of_ten(other.scale - own.scale));
  }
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

void sift_pairs(const PairTest& test, const ColumnWindow& left, const ColumnWindow& right,
                RowMask mask) {
  if (holds_bytes(test.left.type)) {
    keep_rows(mask, [&, a = left.strings(), b = right.strings()](std::size_t row) {
      return test.comparison.accepts(a(row) <=> b(row));
    });
    return;
  }
  std::array<Int128, window_rows> a;
  std::array<Int128, window_rows> b;
  load_comparable(left, test.left.type, test.right.type, {a.data(), mask.size()});
  load_comparable(right, test.right.type, test.left.type, {b.data(), mask.size()});
  // A table, since a branch on the outcome would often be mispredicted.
  const std::array accepted{test.comparison.less, test.comparison.equal, test.comparison.greater};
  for (std::size_t row = 0; row < mask.size(); ++row) {
    const auto outcome =
        static_cast<std::size_t>(a[row] >= b[row]) + static_cast<std::size_t>(a[row] > b[row]);
    mask[row] &= static_cast<std::uint8_t>(accepted[outcome]);
  }
}

}  // namespace hh
