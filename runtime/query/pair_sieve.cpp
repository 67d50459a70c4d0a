#include "runtime/query/pair_sieve.hpp"

namespace hh {
namespace {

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
