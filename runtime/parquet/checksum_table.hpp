// The table that starts a part's tail. Little-endian:
//   "HHCRC32C" | u32 format version | u32 count | count x u32 CRC32C, one per stripe of the body
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/bytes.hpp"

namespace hh {

// Format 2 adds zstd and the rows' origins, and has smaller stripes. A part that has neither is
// written as format 1.
constexpr std::uint32_t part_format_version = 2;

// The body is checksummed in stripes of this size; the last may be shorter. A lookup reads whole
// stripes for a page of each column, so the sorted copies have smaller ones.
constexpr std::uint64_t stripe_bytes(std::uint32_t format) { return (format == 1 ? 64 : 8) * kib; }

class ChecksumTable {
 public:
  explicit ChecksumTable(std::uint32_t format = 1) : format_(format) {}

  // Reads the table at the start of a verified tail. Throws `corrupt` or `unsupported`.
  static ChecksumTable parse(std::string_view tail, std::uint64_t body_bytes);
  std::string serialize() const;

  void append(std::string_view body);  // The body's next bytes, in pieces of any size.

  // Throws `corrupt` unless `stripes` are the body's whole stripes from `offset`.
  void verify(std::uint64_t offset, std::string_view stripes) const;

  // The whole stripes that hold `ranges` of the body: ascending, with neighbours joined.
  std::vector<ByteRange> cover(std::vector<ByteRange> ranges) const;

  std::uint64_t body_bytes() const { return body_bytes_; }
  std::size_t stripes() const { return crcs_.size(); }

 private:
  std::uint64_t stripe() const { return stripe_bytes(format_); }

  std::uint32_t format_;
  std::vector<std::uint32_t> crcs_;
  std::uint64_t body_bytes_ = 0;
};

}  // namespace hh
