#include "runtime/parquet/checksum_table.hpp"

#include <algorithm>

#include "runtime/base/checksum.hpp"
#include "runtime/base/error.hpp"
#include "runtime/parquet/bit_packing.hpp"

namespace hh {
namespace {

constexpr std::string_view table_magic = "HHCRC32C";

}  // namespace

ChecksumTable ChecksumTable::parse(std::string_view tail, std::uint64_t body_bytes) {
  ByteReader in(tail);
  if (in.take(table_magic.size()) != table_magic) fail(Code::corrupt, "no checksum table");
  const auto version = in.fixed<std::uint32_t>();
  if (version > part_format_version) {
    fail(Code::unsupported, "part format {} is newer than this program's {}; upgrade the program",
         version, part_format_version);
  }
  ChecksumTable table(version);
  const auto count = in.fixed<std::uint32_t>();
  if (version == 0 || count != (body_bytes + table.stripe() - 1) / table.stripe() ||
      count > in.left() / sizeof(std::uint32_t)) {
    fail(Code::corrupt, "the checksum table does not fit the file");
  }
  table.body_bytes_ = body_bytes;
  table.crcs_.resize(count);
  for (std::uint32_t& crc : table.crcs_) crc = in.fixed<std::uint32_t>();
  return table;
}

std::string ChecksumTable::serialize() const {
  ByteWriter out;
  out.append(table_magic);
  out.fixed(format_);
  out.fixed(static_cast<std::uint32_t>(crcs_.size()));
  for (const std::uint32_t crc : crcs_) out.fixed(crc);
  return std::string(out.view());
}

void ChecksumTable::append(std::string_view body) {
  while (!body.empty()) {
    const std::uint64_t filled = body_bytes_ % stripe();
    if (filled == 0) crcs_.push_back(0);
    const std::string_view piece = body.substr(0, stripe() - filled);
    crcs_.back() = crc32c(piece, crcs_.back());
    body_bytes_ += piece.size();
    body.remove_prefix(piece.size());
  }
}

void ChecksumTable::verify(std::uint64_t offset, std::string_view stripes) const {
  const std::uint64_t end = offset + stripes.size();
  if (offset % stripe() != 0 || offset > end || end > body_bytes_ ||
      (end % stripe() != 0 && end != body_bytes_)) {
    fail(Code::corrupt, "bytes {} to {} are not whole checksummed stripes", offset, end);
  }
  for (std::uint64_t at = offset; at < end; at += stripe()) {
    if (crc32c(stripes.substr(at - offset, stripe())) != crcs_[at / stripe()]) {
      fail(Code::corrupt, "bytes {} to {} fail their checksum", at, std::min(at + stripe(), end));
    }
  }
}

std::vector<ByteRange> ChecksumTable::cover(std::vector<ByteRange> ranges) const {
  std::ranges::sort(ranges, {}, &ByteRange::offset);
  std::vector<ByteRange> covered;
  for (const ByteRange& range : ranges) {
    const std::uint64_t begin = range.offset / stripe() * stripe();
    const std::uint64_t end =
        std::min((range.end() + stripe() - 1) / stripe() * stripe(), body_bytes_);
    if (covered.empty() || begin > covered.back().end()) covered.push_back({begin, 0});
    covered.back().size = std::max(covered.back().size, end - covered.back().offset);
  }
  return covered;
}

}  // namespace hh
