// Numbers in stored and transmitted bytes.
#pragma once

#include <bit>
#include <cstring>
#include <string>
#include <string_view>

namespace hh {

static_assert(std::endian::native == std::endian::little);

template <class Number>
void append_number(std::string& out, Number number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

// The caller has checked that `bytes` is long enough.
template <class Number>
Number number_at(std::string_view bytes, std::size_t offset) {
  Number number{};
  std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

}  // namespace hh
