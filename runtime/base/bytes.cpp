#include "runtime/base/bytes.hpp"

#include <cstring>

namespace hh {

Bytes Bytes::copy_of(std::string_view view) {
  Buffer buffer(view.size());
  view.copy(buffer.data(), view.size());
  return std::move(buffer).freeze();
}

Buffer::Buffer(std::size_t size) : size_(size) {
  constexpr std::size_t alignment = 64;
  std::size_t space = size + padding + alignment;
  void* start = ::operator new(space);
  owner_ = std::shared_ptr<void>(start, [](void* memory) { ::operator delete(memory); });
  data_ = static_cast<char*>(std::align(alignment, size + padding, start, space));
  std::memset(data_ + size, 0, padding);
}

}  // namespace hh
