#include "runtime/parquet/page_compression.hpp"

#include <arrow/util/compression.h>

#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {
namespace {

constexpr int zstd_level = 1;
constexpr std::uint8_t snappy_length_in_four_bytes = 63 << 2;
constexpr std::size_t lz4_most_in_token = 15;

// Arrow's builds. Debian 12's Snappy, 1.1.9, calls memmove for every few bytes it decompresses.
arrow::util::Codec& library_for(Codec codec) {
  static const auto snappy = unwrap(arrow::util::Codec::Create(arrow::Compression::SNAPPY));
  static const auto zstd = unwrap(arrow::util::Codec::Create(arrow::Compression::ZSTD, zstd_level));
  static const auto lz4 = unwrap(arrow::util::Codec::Create(arrow::Compression::LZ4));
  return codec == Codec::snappy ? *snappy : codec == Codec::zstd ? *zstd : *lz4;
}

const std::uint8_t* unsigned_bytes(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

// A Snappy stream of one literal, which readers decompress with one copy.
std::string_view snappy_literal(std::string_view bytes, ByteWriter& out) {
  out.clear();
  out.varint(bytes.size());
  out.fixed(snappy_length_in_four_bytes);
  out.fixed(static_cast<std::uint32_t>(bytes.size() - 1));
  out.append(bytes);
  return out.view();
}

// The same for LZ4: a block of one sequence, whose length goes on for as long as its bytes are
// full.
std::string_view lz4_literal(std::string_view bytes, ByteWriter& out) {
  out.clear();
  out.fixed(static_cast<std::uint8_t>(std::min(bytes.size(), lz4_most_in_token) << 4));
  if (bytes.size() >= lz4_most_in_token) {
    const std::size_t rest = bytes.size() - lz4_most_in_token;
    std::memset(out.extend(rest / UINT8_MAX), UINT8_MAX, rest / UINT8_MAX);
    out.fixed(static_cast<std::uint8_t>(rest % UINT8_MAX));
  }
  out.append(bytes);
  return out.view();
}

// The same for zstd: a frame of raw blocks, as RFC 8878 describes it.
std::string_view zstd_raw_frame(std::string_view bytes, ByteWriter& out) {
  constexpr std::uint32_t magic = 0xfd2fb528;
  constexpr std::uint8_t one_segment_with_size_in_four_bytes = 0xa0;
  constexpr std::size_t most_block_bytes = 128 * kib;
  out.clear();
  out.fixed(magic);
  out.fixed(one_segment_with_size_in_four_bytes);
  out.fixed(static_cast<std::uint32_t>(bytes.size()));
  while (!bytes.empty()) {
    const std::string_view block = bytes.substr(0, most_block_bytes);
    bytes.remove_prefix(block.size());
    const std::size_t header = block.size() << 3 | (bytes.empty() ? 1 : 0);
    out.fixed(static_cast<std::uint16_t>(header));
    out.fixed(static_cast<std::uint8_t>(header >> 16));
    out.append(block);
  }
  return out.view();
}

// Arrow has no call for this, and keeps its zstd to itself. Our frames all state their size.
std::uint64_t take_zstd_header(ByteReader& in) {
  in.take(sizeof(std::uint32_t));
  const auto flags = in.fixed<std::uint8_t>();
  if (const bool one_segment = (flags & 0x20) != 0; !one_segment) in.take(1);
  if (flags >> 6 == 0) return in.fixed<std::uint8_t>();
  return flags >> 6 == 1 ? in.fixed<std::uint16_t>() + 256U : in.fixed<std::uint32_t>();
}

// Moves past the start of a page that is one literal or raw block, and says whether it is.
bool take_wrapping(Codec codec, ByteReader& in) {
  if (codec == Codec::zstd) {
    const std::uint64_t size = take_zstd_header(in);
    const std::uint64_t low = in.fixed<std::uint16_t>();
    const std::uint64_t header = low | std::uint64_t{in.fixed<std::uint8_t>()} << 16;
    return header == (size << 3 | 1) && size == in.left();
  }
  if (codec == Codec::snappy) {
    const std::uint64_t size = in.varint();
    return in.left() == size + 5 && in.fixed<std::uint8_t>() == snappy_length_in_four_bytes &&
           in.fixed<std::uint32_t>() == size - 1;
  }
  std::uint64_t size = in.fixed<std::uint8_t>() >> 4;
  for (std::uint8_t more = size == lz4_most_in_token ? UINT8_MAX : 0; more == UINT8_MAX;
       size += more)
    more = in.fixed<std::uint8_t>();
  return size == in.left();
}

// An LZ4 block does not state its size, but cannot grow over 255 times.
std::uint64_t room_for(Codec codec, std::string_view compressed, std::uint64_t max_bytes) {
  if (codec == Codec::lz4)
    return std::min({max_bytes, UINT8_MAX * compressed.size(), std::uint64_t{INT32_MAX}});
  ByteReader in(compressed);
  return codec == Codec::snappy ? in.varint() : take_zstd_header(in);
}

}  // namespace

std::string_view compress_page(Codec codec, std::string_view page, ByteWriter& scratch) {
  arrow::util::Codec& library = library_for(codec);
  const std::int64_t room = library.MaxCompressedLen(std::ssize(page), unsigned_bytes(page));
  scratch.clear();
  char* out = scratch.extend(room);
  const std::size_t size = unwrap(library.Compress(std::ssize(page), unsigned_bytes(page), room,
                                                   reinterpret_cast<std::uint8_t*>(out)));
  return {out, size};
}

std::string_view wrap_page(Codec codec, std::string_view page, ByteWriter& scratch) {
  if (codec == Codec::lz4) return lz4_literal(page, scratch);
  return codec == Codec::snappy ? snappy_literal(page, scratch) : zstd_raw_frame(page, scratch);
}

std::string_view decompress_page(Codec codec, std::string_view compressed, std::uint64_t max_bytes,
                                 ByteWriter& scratch) {
  if (ByteReader in(compressed); take_wrapping(codec, in) && in.left() <= max_bytes)
    return in.take(in.left());
  const std::uint64_t size = room_for(codec, compressed, max_bytes);
  if (size > std::min(max_bytes, 2 * gib)) fail(Code::corrupt, "a page claims {} bytes", size);
  scratch.clear();
  const std::int64_t found =
      unwrap(library_for(codec).Decompress(std::ssize(compressed), unsigned_bytes(compressed),
                                           static_cast<std::int64_t>(size),
                                           reinterpret_cast<std::uint8_t*>(scratch.extend(size))),
             Code::corrupt);
  if (codec != Codec::lz4 && std::cmp_not_equal(found, size))
    fail(Code::corrupt, "a page has {} bytes, not {}", found, size);
  return scratch.view().substr(0, found);
}

}  // namespace hh
