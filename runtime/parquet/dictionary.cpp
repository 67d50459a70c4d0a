#include "runtime/parquet/dictionary.hpp"

#include <xxhash.h>

#include <array>

#include <arrow/array/data.h>
#include "runtime/parquet/bit_packing.hpp"
#include "runtime/parquet/value_summary.hpp"

namespace hh {
namespace {

constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;

// The table uses a hash's high bits.
struct NumberKey {
  std::uint64_t bits;

  std::uint64_t hash() const { return (bits ^ bits >> 32) * golden_ratio; }
  bool operator==(const NumberKey&) const = default;
};

struct WideKey {
  std::uint64_t low;
  std::uint64_t high;

  std::uint64_t hash() const { return NumberKey{low + NumberKey{high}.hash()}.hash(); }
  bool operator==(const WideKey&) const = default;
};

// Holds a string's first bytes as words, so that short ones of mixed lengths hash and compare
// without a branch to mispredict.
struct StringKey {
  static constexpr std::size_t head_bytes = 24;

  std::array<std::uint64_t, head_bytes / 8> head;
  std::string_view value;

  std::uint64_t hash() const {
    if (value.size() > head_bytes) return XXH3_64bits(value.data(), value.size());
    return NumberKey{head[0] * golden_ratio + head[1] * 0xc2b2ae3d27d4eb4f + head[2] + value.size()}
        .hash();
  }
  bool operator==(const StringKey& other) const {
    return ((head[0] ^ other.head[0]) | (head[1] ^ other.head[1]) | (head[2] ^ other.head[2]) |
            (value.size() ^ other.value.size())) == 0 &&
           (value.size() <= head_bytes || value == other.value);
  }
};

StringKey key_of(std::string_view value) {
  static constexpr std::array<std::int64_t, 6> ones_then_zeros{-1, -1, -1, 0, 0, 0};
  const char* mask = reinterpret_cast<const char*>(ones_then_zeros.data()) + StringKey::head_bytes -
                     std::min(value.size(), StringKey::head_bytes);
  const auto word = [&](std::size_t at) {
    return load_as<std::uint64_t>(value.data() + at) & load_as<std::uint64_t>(mask + at);
  };
  return {{word(0), word(8), word(16)}, value};
}

// Strings of under eight bytes, each as one word that has its length too.
struct ShortStrings {
  StringSpan strings;

  static bool fit(const StringSpan& strings) {
    std::size_t lengths = 0;
    for (std::size_t i = 0; i < strings.size(); ++i) lengths |= strings[i].size();
    return lengths < sizeof(std::uint64_t);
  }
  std::size_t size() const { return strings.size(); }
  std::uint64_t operator[](std::size_t i) const {
    const std::uint64_t end_mark = std::uint64_t{1} << 8 * strings[i].size();
    return (load_as<std::uint64_t>(strings[i].data()) & (end_mark - 1)) | end_mark;
  }
};

WideKey key_of(Int128 value) { return load_as<WideKey>(&value); }

template <class T>
NumberKey key_of(T value) {
  NumberKey key{};
  std::memcpy(&key.bits, &value, sizeof value);
  return key;
}

constexpr std::uint16_t no_code = UINT16_MAX;  // Codes leave its highest bit clear.

// Gives each distinct value a code, by a hash table.
template <class Values>
class Coder {
 public:
  Coder(Values values, std::size_t max_entries)
      : values_(values),
        max_entries_(max_entries),
        slots_(std::bit_ceil(4 * max_entries + 2)),
        shift_(64 - std::countr_zero(slots_.size())) {}

  // no_code if the values are not worth a dictionary.
  std::uint16_t find(std::size_t position) {
    const auto key = key_of(values_[position]);
    std::size_t slot = key.hash() >> shift_;
    for (int probes = 0; slots_[slot] != 0 && !(keys_[slots_[slot] - 1] == key);) [[unlikely]] {
      if (++probes == most_probes) return no_code;
      slot = (slot + 1) & (slots_.size() - 1);
    }
    if (slots_[slot] == 0) [[unlikely]] {
      if (keys_.size() == max_entries_ || (position < sample && keys_.size() > hopeless))
        return no_code;
      keys_.emplace_back() = key;
      entries.push_back(static_cast<std::uint32_t>(position));
      slots_[slot] = static_cast<std::uint16_t>(keys_.size());
    }
    return slots_[slot] - 1;
  }

  std::vector<std::uint32_t> entries;

 private:
  static constexpr int most_probes = 64;  // So that values that collide cost a bounded time.
  // Among values drawn from max_dictionary_entries, a sample this size has 12% repeats.
  static constexpr std::size_t sample = 4096;
  static constexpr std::size_t hopeless = sample * 92 / 100;

  const Values values_;
  const std::size_t max_entries_;
  std::vector<decltype(key_of(values_[0]))> keys_;
  std::vector<std::uint16_t> slots_;  // An entry + 1, or 0.
  const int shift_;
};

template <class Values>
bool code_each(Coder<Values>& coder, std::span<std::uint16_t> codes) {
  for (std::size_t i = 0; i < codes.size(); ++i) {
    codes[i] = coder.find(i);
    if (codes[i] == no_code) return false;
  }
  return true;
}

// The same, but faster, for values that have numbers below `numbers`: equal ones if they are equal.
// Only the first value with each number is hashed.
template <class Values, class NumberOf>
bool code_numbered(Coder<Values>& coder, std::span<std::uint16_t> codes, std::size_t numbers,
                   NumberOf number_of) {
  std::vector<std::uint16_t> table(numbers, no_code);
  std::uint16_t* const code_of = table.data();
  constexpr std::size_t at_once = 16;
  for (std::size_t first = 0; first < codes.size(); first += at_once) {
    if (first + at_once <= codes.size()) {
      std::uint16_t any = 0;
      for (std::size_t i = first; i < first + at_once; ++i) any |= codes[i] = code_of[number_of(i)];
      if (any != no_code) continue;
    }
    for (std::size_t i = first; i < std::min(first + at_once, codes.size()); ++i) {
      std::uint16_t& code = code_of[number_of(i)];
      if (code == no_code) code = coder.find(i);
      if (code == no_code) return false;
      codes[i] = code;
    }
  }
  return true;
}

template <class Values>
bool code_all(Coder<Values>& coder, const Values& values, const ColumnValues& column,
              std::span<std::uint16_t> codes) {
  if (column.coded) {
    return code_numbered(
        coder, codes, column.coded->dictionary->length,
        [known = column.coded->GetValues<std::uint16_t>(1)](std::size_t i) { return known[i]; });
  }
  using T = std::remove_cvref_t<decltype(values[0])>;
  if constexpr (std::is_same_v<T, std::int32_t> || std::is_same_v<T, std::int64_t>) {
    const auto [least, most] = least_and_most(values);
    if (const Int128 range = Int128{most} - least; range < max_dictionary_entries) {
      return code_numbered(
          coder, codes, static_cast<std::size_t>(range) + 1,
          [at = values.data(), least = least](std::size_t i) { return at[i] - least; });
    }
  }
  return code_each(coder, codes);
}

template <class Values>
std::optional<Dictionary> build_from(const Values values, const ColumnValues& column,
                                     std::size_t max_entries) {
  Coder coder(values, max_entries);
  Buffer storage(values.size() * sizeof(std::uint16_t));
  const std::span codes(reinterpret_cast<std::uint16_t*>(storage.data()), values.size());
  if (!code_all(coder, values, column, codes)) return std::nullopt;
  return Dictionary{std::move(coder.entries), std::move(storage)};
}

}  // namespace

std::optional<Dictionary> build_dictionary(const ColumnValues& column, std::size_t max_entries) {
  max_entries = std::min(max_entries, max_dictionary_entries);
  const auto build = [&](const auto& values) { return build_from(values, column, max_entries); };
  const auto* strings = std::get_if<StringSpan>(&column.values);
  if (strings != nullptr && ShortStrings::fit(*strings)) return build(ShortStrings{*strings});
  return std::visit(build, column.values);
}

}  // namespace hh
