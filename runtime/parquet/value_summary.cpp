#include "runtime/parquet/value_summary.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "runtime/base/also_for_avx2.hpp"
#include "runtime/base/characters.hpp"
#include "runtime/base/text.hpp"
#include "runtime/parquet/bit_packing.hpp"

namespace hh {
namespace {

// A prefix sorts no later than its string. Text is cut between characters, as readers decode it.
std::string short_lower_bound(std::string_view value, bool text) {
  std::size_t size = std::min(value.size(), max_bound_bytes);
  while (text && size > 0 && size < value.size() && continues_character(value[size])) --size;
  return std::string(value.substr(0, size));
}

// A prefix with its last byte raised sorts after its string.
Value short_upper_bound(std::string_view value, bool text) {
  std::string bound(value.substr(0, max_bound_bytes));
  if (bound.size() == value.size()) return bound;
  for (; !bound.empty(); bound.pop_back()) {
    if (bound.back() == '\xff') continue;
    bound.back() = static_cast<char>(static_cast<unsigned char>(bound.back()) + 1);
    if (!text || is_utf8(bound)) return bound;
  }
  return {};
}

// The first 8 bytes as a number that orders as they do. Reads into the span's padding.
std::uint64_t leading_word(std::string_view value) {
  const std::size_t bits = 4 * std::min<std::size_t>(value.size(), 8);
  const std::uint64_t beyond = ~std::uint64_t{0} >> bits >> bits;
  return __builtin_bswap64(load_as<std::uint64_t>(value.data())) & ~beyond;
}

template <class At>
ValueSummary summarize_strings(std::size_t count, Type type, At at) {
  if (count == 0) return {};
  std::string_view least = at(0);
  std::string_view most = least;
  std::uint64_t least_word = leading_word(least);
  std::uint64_t most_word = least_word;
  for (std::size_t i = 1; i < count; ++i) {
    const std::string_view value = at(i);
    const std::uint64_t word = leading_word(value);
    if (word <= least_word && value < least) {
      least = value;
      least_word = word;
    }
    if (word >= most_word && value > most) {
      most = value;
      most_word = word;
    }
  }
  const bool text = type.kind == Kind::string;
  return {.ordered = count,
          .lower = short_lower_bound(least, text),
          .upper = short_upper_bound(most, text),
          .exact = std::max(least.size(), most.size()) <= max_bound_bytes};
}

ValueSummary summarize_span(const StringSpan& values, Type type) {
  return summarize_strings(values.size(), type, [&](std::size_t i) { return values[i]; });
}

// NaN loses every comparison, so it is never taken. Several lanes hide the comparisons' latency.
template <std::floating_point T>
std::pair<T, T> extremes(std::span<const T> values, T least, T most) {
  constexpr std::size_t lanes = 4;
  std::array<T, lanes> lows{least, least, least, least};
  std::array<T, lanes> highs{most, most, most, most};
  std::size_t i = 0;
  for (; i + lanes <= values.size(); i += lanes) {
    for (std::size_t k = 0; k < lanes; ++k) {
      lows[k] = values[i + k] < lows[k] ? values[i + k] : lows[k];
      highs[k] = values[i + k] > highs[k] ? values[i + k] : highs[k];
    }
  }
  for (; i < values.size(); ++i) {
    least = values[i] < least ? values[i] : least;
    most = values[i] > most ? values[i] : most;
  }
  return {std::min(least, std::ranges::min(lows)), std::max(most, std::ranges::max(highs))};
}

template <std::floating_point T>
ValueSummary summarize_span(std::span<const T> values, Type /*type*/) {
  const std::uint64_t nans = std::ranges::count_if(values, [](T x) { return std::isnan(x); });
  if (nans == values.size()) return {.nans = nans};
  constexpr T infinity = std::numeric_limits<T>::infinity();
  const auto [least, most] = extremes(values, infinity, -infinity);
  // The zeros compare equal here, but not in every reader.
  return {.nans = nans,
          .ordered = values.size() - nans,
          .lower = least == 0 ? -0.0 : double{least},
          .upper = most == 0 ? 0.0 : double{most},
          .exact = least != 0 && most != 0};
}

template <class T>
[[gnu::always_inline]] inline std::pair<T, T> extremes(std::span<const T> values) {
  T least = values[0];
  T most = least;
  for (const T value : values) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
  return {least, most};
}

using hh::least_and_most;
template <class T>
std::pair<T, T> least_and_most(std::span<const T> values) {
  return extremes(values);
}

template <class T>
ValueSummary summarize_span(std::span<const T> values, Type type) {
  if (values.empty()) return {};
  const auto [least, most] = least_and_most(values);
  const auto as_value = [&](T x) {
    return type.kind == Kind::decimal ? Value(Int128{x}) : Value(static_cast<std::int64_t>(x));
  };
  return {.ordered = values.size(), .lower = as_value(least), .upper = as_value(most)};
}

}  // namespace

HH_ALSO_FOR_AVX2 std::pair<std::int32_t, std::int32_t> least_and_most(
    std::span<const std::int32_t> values) {
  return extremes(values);
}

HH_ALSO_FOR_AVX2 std::pair<std::int64_t, std::int64_t> least_and_most(
    std::span<const std::int64_t> values) {
  return extremes(values);
}

void ValueSummary::add(const ValueSummary& other) {
  nulls += other.nulls;
  nans += other.nans;
  if (other.ordered == 0) return;
  const auto unbounded = [](const Value& x) { return std::holds_alternative<std::monostate>(x); };
  if (ordered == 0 || other.lower < lower) lower = other.lower;
  if (ordered == 0 || unbounded(other.upper) || (!unbounded(upper) && other.upper > upper)) {
    upper = other.upper;
  }
  ordered += other.ordered;
  exact = exact && other.exact;
}

ValueSummary summarize(const ValueSpan& values, Type type) {
  return std::visit([&](const auto& span) { return summarize_span(span, type); }, values);
}

ValueSummary summarize(const StringSpan& values, std::span<const std::uint32_t> positions,
                       Type type) {
  return summarize_strings(positions.size(), type,
                           [&](std::size_t i) { return values[positions[i]]; });
}

}  // namespace hh
