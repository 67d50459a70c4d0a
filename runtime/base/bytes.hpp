#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

namespace hh {

// An immutable run of bytes that shares its storage. Cheap to copy; safe across threads.
class Bytes {
 public:
  Bytes() = default;
  Bytes(std::shared_ptr<const void> owner, std::string_view view)
      : owner_(std::move(owner)), view_(view) {}
  static Bytes copy_of(std::string_view view);

  const char* data() const { return view_.data(); }
  std::size_t size() const { return view_.size(); }
  bool empty() const { return view_.empty(); }
  std::string_view view() const { return view_; }
  Bytes slice(std::size_t offset, std::size_t size = std::string_view::npos) const {
    return {owner_, view_.substr(offset, size)};
  }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view view_;
};

// Uninitialised bytes to fill and then freeze. The start is 64-byte aligned, and `padding` bytes
// past the end may be read or overwritten, so vector loops need no scalar tail.
class Buffer {
 public:
  static constexpr std::size_t padding = 64;

  Buffer() = default;
  explicit Buffer(std::size_t size);

  char* data() const { return data_; }
  std::size_t size() const { return size_; }
  Bytes freeze(std::size_t size) && { return {std::move(owner_), {data_, size}}; }
  Bytes freeze() && { return std::move(*this).freeze(size_); }

 private:
  std::shared_ptr<void> owner_;
  char* data_ = nullptr;
  std::size_t size_ = 0;
};

struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  std::uint64_t end() const { return offset + size; }
  bool operator==(const ByteRange&) const = default;
};

constexpr std::size_t kib = 1024;
constexpr std::size_t mib = 1024 * kib;
constexpr std::size_t gib = 1024 * mib;

}  // namespace hh
