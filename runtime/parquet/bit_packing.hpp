// The bytes, varints and packed bits that Parquet's encodings are made of.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "runtime/base/bytes.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/little_endian.hpp"

namespace hh {

// A packed value must fit one 8-byte load at any bit offset.
constexpr unsigned max_packed_width = 56;

constexpr std::size_t packed_bytes(std::size_t count, unsigned width) {
  return (count * width + 7) / 8;
}

// A growing run of bytes, with Buffer's padding after it.
class ByteWriter {
 public:
  // Adds `size` bytes for the caller to fill.
  char* extend(std::size_t size) {
    if (size_ + size > buffer_.size() || buffer_.data() == nullptr) {
      Buffer larger(std::max({size_ + size, 2 * buffer_.size(), std::size_t{512}}));
      std::copy_n(buffer_.data(), size_, larger.data());
      buffer_ = std::move(larger);
    }
    return buffer_.data() + std::exchange(size_, size_ + size);
  }
  void reserve(std::size_t more) {
    extend(more);
    size_ -= more;
  }
  void append(std::string_view bytes) {
    std::copy_n(bytes.data(), bytes.size(), extend(bytes.size()));
  }
  template <class T>
  void fixed(T value) {
    append(bytes_of(value));
  }
  void varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) fixed(static_cast<std::uint8_t>(value | 0x80));
    fixed(static_cast<std::uint8_t>(value));
  }
  void zigzag(std::int64_t value) {
    varint((static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63));
  }

  // Packs `values`, each below 2^width, lowest bit first. The last byte is filled with zeros.
  template <class T>
  void pack(const T* values, std::size_t count, unsigned width) {
    char* out = extend(packed_bytes(count, width));
    std::uint64_t pending = 0;
    unsigned bits = 0;
    const auto put = [&](std::uint64_t value, unsigned value_bits) {
      pending |= value << bits;
      bits += value_bits;
      std::memcpy(out, &pending, sizeof pending);
      out += bits / 8;
      pending >>= bits & ~7U;
      bits &= 7;
    };
    // Each put waits for the one before, so narrow values are joined first.
    const auto pair = [&](std::size_t i) {
      return std::uint64_t{values[i]} | std::uint64_t{values[i + 1]} << width;
    };
    std::size_t i = 0;
    if (4 * width <= max_packed_width) {
      for (; i + 4 <= count; i += 4) put(pair(i) | pair(i + 2) << (2 * width), 4 * width);
    } else if (2 * width <= max_packed_width) {
      for (; i + 2 <= count; i += 2) put(pair(i), 2 * width);
    }
    for (; i < count; ++i) put(values[i], width);
  }

  void clear() { size_ = 0; }
  Bytes freeze() && { return std::move(buffer_).freeze(size_); }
  std::string_view view() const { return {buffer_.data(), size_}; }

 private:
  Buffer buffer_;
  std::size_t size_ = 0;
};

// Packed values, read in any order. Up to 8 bytes past the last one are loaded and ignored.
class PackedBits {
 public:
  PackedBits(const char* data, unsigned width)
      : data_(data), width_(width), mask_((std::uint64_t{1} << width) - 1) {}

  std::uint64_t operator[](std::size_t index) const { return bits_at(index * width_) & mask_; }

  // Calls `use(index, value)` for the first `count` values, in order.
  template <class Use>
  void for_each(std::size_t count, Use use) const {
    const PackedBits self = *this;  // A copy that `use` cannot alias stays in registers.
    std::size_t i = 0;
    if (4 * self.width_ <= max_packed_width) {
      for (; i + 4 <= count; i += 4) {
        std::uint64_t bits = self.bits_at(i * self.width_);
        for (std::size_t k = 0; k < 4; ++k, bits >>= self.width_) use(i + k, bits & self.mask_);
      }
    } else if (2 * self.width_ <= max_packed_width) {
      for (; i + 2 <= count; i += 2) {
        const std::uint64_t bits = self.bits_at(i * self.width_);
        use(i, bits & self.mask_);
        use(i + 1, (bits >> self.width_) & self.mask_);
      }
    }
    for (; i < count; ++i) use(i, self[i]);
  }

 private:
  std::uint64_t bits_at(std::size_t bit) const {
    return load_as<std::uint64_t>(data_ + bit / 8) >> (bit % 8);
  }

  const char* data_;
  std::size_t width_;
  std::uint64_t mask_;
};

// Consumes bytes from the front. Throws `corrupt` rather than pass the end.
class ByteReader {
 public:
  ByteReader() = default;
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) fail(Code::corrupt, "encoded data ends early");
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }
  template <class T>
  T fixed() {
    return load_as<T>(take(sizeof(T)).data());
  }
  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint64_t byte = fixed<std::uint8_t>();
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    fail(Code::corrupt, "a varint is too long");
  }
  std::int64_t zigzag() {
    const std::uint64_t value = varint();
    return static_cast<std::int64_t>((value >> 1) ^ -(value & 1));
  }
  // The bytes being read must be followed by padding, as a Buffer's are.
  PackedBits packed(std::size_t count, unsigned width) {
    if (width > max_packed_width) fail(Code::corrupt, "values are packed {} bits wide", width);
    return {take(packed_bytes(count, width)).data(), width};
  }

  std::size_t left() const { return rest_.size(); }

 private:
  std::string_view rest_;
};

}  // namespace hh
