// Every value that is not text has an ordinal: an integer that sorts as SQL sorts the value.
// Integers, dates, timestamps and unscaled decimals are their own. So one kind of set serves them
// all, and the rules for NaN and -0.0 live only here.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>

#include "runtime/model/types/type.hpp"

namespace hh {

constexpr std::int64_t infinity_ordinal = 0x7ff0000000000000;
constexpr std::int64_t nan_ordinal = infinity_ordinal + 1;
constexpr std::int64_t microseconds_per_day = 86'400'000'000;

constexpr Int128 power_of_ten(int exponent) {
  Int128 power = 1;
  for (int i = 0; i < exponent; ++i) power *= 10;
  return power;
}

// Greater than every ordinal.
constexpr Int128 beyond_ordinals = power_of_ten(max_decimal_precision);

// Both zeros give 0, and every NaN gives nan_ordinal.
constexpr std::int64_t real_ordinal(double value) {
  const auto bits = std::bit_cast<std::int64_t>(value);
  const std::int64_t magnitude = bits & std::numeric_limits<std::int64_t>::max();
  const std::int64_t number = bits < 0 ? -magnitude : magnitude;
  return magnitude > infinity_ordinal ? nan_ordinal : number;
}

template <class Stored>
constexpr auto ordinal_of(Stored value) {
  if constexpr (std::floating_point<Stored>) {
    return real_ordinal(value);
  } else {
    return value;
  }
}

inline Value value_at(Type type, Int128 ordinal) {
  if (type.kind == Kind::decimal) return ordinal;
  const auto narrow = static_cast<std::int64_t>(ordinal);
  if (!is_real(type)) return narrow;
  return narrow < 0 ? -std::bit_cast<double>(-narrow) : std::bit_cast<double>(narrow);
}

struct OrdinalRange {
  Int128 lowest = 0;
  Int128 highest = 0;
};

constexpr OrdinalRange ordinals_of(const Type& type) {
  switch (type.kind) {
    case Kind::boolean:
      return {0, 1};
    case Kind::int32:
    case Kind::date:
      return {std::numeric_limits<std::int32_t>::min(), std::numeric_limits<std::int32_t>::max()};
    case Kind::float32:
    case Kind::float64:
      return {-infinity_ordinal, nan_ordinal};
    case Kind::decimal:
      return {1 - beyond_ordinals, beyond_ordinals - 1};
    default:
      return {std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()};
  }
}

}  // namespace hh
