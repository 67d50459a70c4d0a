#include "runtime/input/csv/splitter.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace hh::csv {
namespace {

using Mask = std::uint64_t;  // A bit for each byte of a block, the first byte lowest.
constexpr std::size_t block_size = 64;
static_assert(block_size <= Buffer::padding && std::endian::native == std::endian::little);

struct Portable {
  static Mask find(const char* block, char wanted) {
    constexpr Mask ones = 0x0101010101010101;
    constexpr Mask low_bits = 0x7f * ones;
    Mask found = 0;
    for (std::size_t i = 0; i < block_size; i += 8) {
      Mask word = 0;
      std::memcpy(&word, block + i, 8);
      word ^= ones * static_cast<unsigned char>(wanted);
      const Mask zero_bytes = ~(((word & low_bits) + low_bits) | word | low_bits) >> 7;
      found |= (zero_bytes * 0x0102040810204080 >> 56) << i;  // Gathers the eight flags.
    }
    return found;
  }
  static Mask prefix_xor(Mask bits) {
    for (unsigned shift = 1; shift < block_size; shift *= 2) bits ^= bits << shift;
    return bits;
  }
  static void write_offsets(std::uint32_t* out, std::size_t base, Mask bits) {
    for (; bits != 0; bits &= bits - 1) *out++ = base + std::countr_zero(bits);
  }
};

#ifdef __x86_64__
// For each byte, the positions of its set bits.
constexpr auto bit_positions = [] {
  std::array<std::array<std::uint8_t, 8>, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    std::size_t count = 0;
    for (unsigned bits = byte; bits != 0; bits &= bits - 1)
      table[byte][count++] = std::countr_zero(bits);
  }
  return table;
}();

#define HH_AVX2 gnu::target("avx2,bmi,bmi2,pclmul,popcnt")
struct Avx2 {
  [[HH_AVX2]] static Mask find(const char* block, char wanted) {
    const auto* halves = reinterpret_cast<const __m256i*>(block);
    const __m256i all = _mm256_set1_epi8(wanted);
    const int low = _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256(halves), all));
    const int high = _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256(halves + 1), all));
    return static_cast<std::uint32_t>(low) | Mask{static_cast<std::uint32_t>(high)} << 32;
  }
  [[HH_AVX2]] static Mask prefix_xor(Mask bits) {
    const __m128i wide = _mm_cvtsi64_si128(static_cast<long long>(bits));
    return static_cast<Mask>(_mm_cvtsi128_si64(_mm_clmulepi64_si128(wide, _mm_set1_epi8(-1), 0)));
  }
  // Writes eight at a time, past the last if need be: a loop over the bits would be mispredicted.
  [[HH_AVX2]] static void write_offsets(std::uint32_t* out, std::size_t base, Mask bits) {
    __m256i first = _mm256_set1_epi32(static_cast<int>(base));
#pragma GCC unroll 8
    for (std::size_t shift = 0; shift < block_size; shift += 8) {
      const std::size_t byte = bits >> shift & 0xff;
      const __m256i positions = _mm256_cvtepu8_epi32(
          _mm_loadl_epi64(reinterpret_cast<const __m128i*>(&bit_positions[byte])));
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), _mm256_add_epi32(first, positions));
      first = _mm256_add_epi32(first, _mm256_set1_epi32(8));
      out += std::popcount(byte);
    }
  }
};

// Flattening compiles the whole job, which is written once, with these instructions.
template <class Job>
[[HH_AVX2, gnu::flatten]] auto run_with_avx2(const Job& job) {
  return job(Avx2{});
}
#endif

template <class Job>
auto run_with([[maybe_unused]] Instructions instructions, const Job& job) {
#ifdef __x86_64__
  if (instructions == Instructions::avx2) return run_with_avx2(job);
#endif
  return job(Portable{});
}

Mask bytes_within(std::string_view text, std::size_t base) {
  if (base + block_size <= text.size()) [[likely]]
    return ~Mask{0};
  return (Mask{1} << (text.size() - base)) - 1;
}

bool starts_field(std::string_view text, std::size_t at, Dialect dialect) {
  while (dialect.padded && at > 0 && text[at - 1] == ' ') --at;
  return at == 0 || text[at - 1] == dialect.delimiter || is_line_end(text[at - 1]);
}

// Carries the quoting state from each block to the next.
template <class Cpu>
class BlockScanner {
 public:
  struct Outside {
    Mask delimiters;
    Mask line_feeds;
    Mask returns;
  };

  BlockScanner(std::string_view text, Dialect dialect) : text_(text), dialect_(dialect) {}

  Outside scan(std::size_t base) {
    const char* block = text_.data() + base;
    const Mask within = bytes_within(text_, base);
    const Mask delimiters = Cpu::find(block, dialect_.delimiter) & within;
    const Mask line_feeds = Cpu::find(block, '\n') & within;
    const Mask returns = Cpu::find(block, '\r') & within;
    const Mask separators = delimiters | line_feeds | returns;

    Mask quotes = dialect_.quotes ? Cpu::find(block, '"') & within : 0;
    Mask inside = Cpu::prefix_xor(quotes) ^ inside_;
    const Mask may_open = (separators | quotes) << 1 | after_separator_ | after_close_;
    if ((quotes & inside & ~may_open) != 0) [[unlikely]] {
      quotes = without_literals(quotes, base);
      inside = Cpu::prefix_xor(quotes) ^ inside_;
    }
    const Mask closes = quotes & ~inside;
    irregular_ |= (closes << 1 | after_close_) & ~separators & within;
    inside_ = 0 - (inside >> 63);
    after_separator_ = separators >> 63;
    after_close_ = closes >> 63;
    return {delimiters & ~inside, line_feeds & ~inside, returns & ~inside};
  }

  bool inside_quotes() const { return inside_ != 0; }
  bool plain_quotes() const { return (irregular_ | inside_) == 0; }

 private:
  Mask without_literals(Mask quotes, std::size_t base) const {
    bool inside = inside_quotes();
    Mask reopens = after_close_;  // The second quote of "".
    for (Mask rest = quotes; rest != 0; rest &= rest - 1) {
      const auto index = static_cast<std::size_t>(std::countr_zero(rest));
      const Mask bit = Mask{1} << index;
      if (inside) {
        inside = false;
        reopens = bit << 1;
      } else if (reopens == bit || starts_field(text_, base + index, dialect_)) {
        inside = true;
      } else {
        quotes ^= bit;
      }
    }
    return quotes;
  }

  std::string_view text_;
  Dialect dialect_;
  Mask inside_ = 0;
  Mask after_separator_ = 1;
  Mask after_close_ = 0;
  Mask irregular_ = 0;
};

template <class Cpu>
Separators split_blocks(std::string_view text, Dialect dialect, std::size_t enough) {
  constexpr std::size_t slack = 2 * block_size;
  std::size_t capacity = std::min(text.size() / 6, enough) + slack;
  Buffer storage(capacity * sizeof(std::uint32_t));
  auto* ends = reinterpret_cast<std::uint32_t*>(storage.data());
  std::size_t count = 0;
  std::size_t records = 0;
  Mask after_line_end = 1;
  BlockScanner<Cpu> scanner(text, dialect);
  for (std::size_t base = 0; base < text.size(); base += block_size) {
    if (count + slack > capacity) [[unlikely]] {
      if (count >= enough) return {std::move(storage), {ends, count}, records, false};
      capacity = std::min(2 * capacity, text.size() + slack);
      Buffer larger(capacity * sizeof(std::uint32_t));
      std::memcpy(larger.data(), ends, count * sizeof(std::uint32_t));
      storage = std::move(larger);
      ends = reinterpret_cast<std::uint32_t*>(storage.data());
    }
    const auto outside = scanner.scan(base);
    const Mask line_ends = outside.line_feeds | outside.returns;
    const Mask record_ends = line_ends & ~(line_ends << 1 | after_line_end);
    after_line_end = line_ends >> 63;
    Cpu::write_offsets(ends + count, base, outside.delimiters | record_ends);
    count += static_cast<std::size_t>(std::popcount(outside.delimiters | record_ends));
    records += static_cast<std::size_t>(std::popcount(record_ends));
  }
  if (!text.empty() && (scanner.inside_quotes() || !is_line_end(text.back()))) {
    ends[count++] = static_cast<std::uint32_t>(text.size());
    ++records;
  }
  return {std::move(storage), {ends, count}, records, scanner.plain_quotes()};
}

template <class Cpu>
std::size_t find_last_boundary(std::string_view text, Dialect dialect) {
  // The last CRs may belong to an LF that is yet to come; cutting there would count a line twice.
  while (text.ends_with('\r')) text.remove_suffix(1);
  // The answer is nearly always close to the end, so at first only that part is searched.
  for (const std::size_t from : {text.size() - std::min(text.size(), 4 * kib), std::size_t{0}}) {
    BlockScanner<Cpu> scanner(text, dialect);
    std::size_t base = 0;
    for (; base < from; base += block_size) scanner.scan(base);
    std::size_t size = 0;
    for (; base < text.size(); base += block_size) {
      const auto outside = scanner.scan(base);
      const Mask line_ends = outside.line_feeds | outside.returns;
      if (line_ends != 0) size = base + block_size - std::countl_zero(line_ends);
    }
    if (size != 0 || from == 0) return size;
  }
  return 0;
}

template <class Cpu>
std::uint64_t count_in_blocks(std::string_view text) {
  std::uint64_t count = 0;
  bool carry = false;
  for (std::size_t base = 0; base < text.size(); base += block_size) {
    const Mask within = bytes_within(text, base);
    const Mask line_feeds = Cpu::find(text.data() + base, '\n') & within;
    const Mask returns = Cpu::find(text.data() + base, '\r') & within;
    count += static_cast<std::uint64_t>(std::popcount(line_feeds | returns));
    if (returns != 0 || carry) {
      // Takes back the one or two CRs before each LF.
      for (Mask rest = line_feeds; rest != 0; rest &= rest - 1) {
        const std::size_t at = base + static_cast<std::size_t>(std::countr_zero(rest));
        if (at >= 1 && text[at - 1] == '\r') count -= at >= 2 && text[at - 2] == '\r' ? 2 : 1;
      }
    }
    carry = returns >> 63 != 0;
  }
  return count;
}

}  // namespace

Instructions best_instructions() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
      __builtin_cpu_supports("pclmul")) {
    return Instructions::avx2;
  }
#endif
  return Instructions::portable;
}

Separators split(std::string_view text, Dialect dialect, Instructions with, std::size_t enough) {
  return run_with(with, [&]<class Cpu>(Cpu) { return split_blocks<Cpu>(text, dialect, enough); });
}

std::size_t whole_records_size(std::string_view text, Dialect dialect, Instructions with) {
  return run_with(with, [&]<class Cpu>(Cpu) { return find_last_boundary<Cpu>(text, dialect); });
}

bool drop_line(std::string_view& text) {
  const std::size_t end = text.find_first_of("\r\n");
  text.remove_prefix(std::min(end, text.size()));
  for (const std::string_view line_end : {"\r\r\n", "\r\n", "\r", "\n"}) {
    if (!text.starts_with(line_end)) continue;
    text.remove_prefix(line_end.size());
    return true;
  }
  return false;
}

std::uint64_t count_line_ends(std::string_view text, Instructions with) {
  return run_with(with, [&]<class Cpu>(Cpu) { return count_in_blocks<Cpu>(text); });
}

}  // namespace hh::csv
