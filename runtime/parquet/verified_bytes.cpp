#include "runtime/parquet/verified_bytes.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"

namespace hh {

void VerifiedBytes::fetch(std::vector<ByteRange> ranges) {
  for (const ByteRange& range : index_->checksums().cover(std::move(ranges))) {
    std::uint64_t at = range.offset;
    for (auto next = held_.upper_bound(at); next != held_.end() && at < range.end(); ++next) {
      read(at, std::min(next->first - next->second.size(), range.end()));
      at = next->first;
    }
    read(at, range.end());
  }
}

void VerifiedBytes::read(std::uint64_t begin, std::uint64_t end) {
  if (begin >= end) return;
  Bytes bytes = source_->read({begin, end - begin});
  if (bytes.size() != end - begin) fail(Code::corrupt, "the file ends before byte {}", end);
  index_->checksums().verify(begin, bytes.view());
  bytes_read_ += bytes.size();
  held_.emplace(end, std::move(bytes));
}

Bytes VerifiedBytes::at(ByteRange range) const {
  // The longest run of held bytes that starts at `offset`.
  const auto from = [&](std::uint64_t offset) {
    const auto found = held_.upper_bound(offset);
    if (found == held_.end() || found->first - offset > found->second.size()) {
      fail(Code::internal, "byte {} was not fetched", offset);
    }
    return found->second.slice(found->second.size() - (found->first - offset),
                               range.end() - offset);
  };
  if (Bytes whole = from(range.offset); whole.size() == range.size) return whole;
  Buffer joined(range.size);
  for (std::uint64_t done = 0; done < range.size;) {
    const Bytes piece = from(range.offset + done);
    std::copy_n(piece.data(), piece.size(), joined.data() + done);
    done += piece.size();
  }
  return std::move(joined).freeze();
}

}  // namespace hh
