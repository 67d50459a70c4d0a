#include "runtime/parquet/page_compression.hpp"

#include <arrow/util/compression.h>

#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {
namespace {

// Arrow's build of Snappy. Debian 12's, 1.1.9, calls memmove for every few bytes it decompresses.
arrow::util::Codec& snappy_codec() {
  static const auto codec = unwrap(arrow::util::Codec::Create(arrow::Compression::SNAPPY));
  return *codec;
}

const std::uint8_t* unsigned_bytes(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

// A Snappy stream of one literal, which readers decompress with one copy.
std::string_view snappy_literal(std::string_view bytes, ByteWriter& out) {
  constexpr std::uint8_t length_in_four_bytes = 63 << 2;
  out.clear();
  out.varint(bytes.size());
  out.fixed(length_in_four_bytes);
  out.fixed(static_cast<std::uint32_t>(bytes.size() - 1));
  out.append(bytes);
  return out.view();
}

}  // namespace

std::string_view compress_page(std::string_view page, ByteWriter& scratch) {
  const std::int64_t room = snappy_codec().MaxCompressedLen(std::ssize(page), unsigned_bytes(page));
  scratch.clear();
  char* out = scratch.extend(room);
  const std::size_t size = unwrap(snappy_codec().Compress(
      std::ssize(page), unsigned_bytes(page), room, reinterpret_cast<std::uint8_t*>(out)));
  // A saving under an eighth is not worth the readers' time.
  if (page.size() < kib || size <= page.size() - page.size() / 8) return {out, size};
  return snappy_literal(page, scratch);
}

std::string_view decompress_page(std::string_view compressed, std::uint64_t max_bytes,
                                 ByteWriter& scratch) {
  const std::uint64_t size = ByteReader(compressed).varint();
  if (size > std::min(max_bytes, 2 * gib)) fail(Code::corrupt, "a page claims {} bytes", size);
  scratch.clear();
  unwrap(snappy_codec().Decompress(std::ssize(compressed), unsigned_bytes(compressed),
                                   static_cast<std::int64_t>(size),
                                   reinterpret_cast<std::uint8_t*>(scratch.extend(size))),
         Code::corrupt);
  return scratch.view();
}

}  // namespace hh
