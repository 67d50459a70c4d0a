#include "runtime/s3/object_reader.hpp"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/future.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh::s3 {
namespace {

// A Parquet file is read at one place for each column, so the last few blocks are not enough.
constexpr std::size_t most_blocks = 64;
constexpr std::uint64_t blocks_ahead = 8;  // As many as Arrow has threads for requests.

std::string version_of(arrow::io::RandomAccessFile& file) {
  return unwrap(file.ReadMetadata())->Get("ETag").ValueOr("");
}

}  // namespace

ObjectReader::ObjectReader(std::string url) : url_(std::move(url)), file_(open(url_)) {
  if (!file_) fail(Code::invalid, "there is no file {}", in_quotes(url_));
  size_ = unwrap(file_->GetSize());
}

void ObjectReader::read(std::uint64_t offset, const Buffer& out) {
  for (std::size_t done = 0; done < out.size();) {
    const std::uint64_t index = (offset + done) / block_bytes;
    if (find(index) == blocks_.end()) fetch(index);
    blocks_.splice(blocks_.begin(), blocks_, find(index));
    const std::string_view bytes = std::string_view(*blocks_.front().bytes)
                                       .substr((offset + done) % block_bytes, out.size() - done);
    std::memcpy(out.data() + done, bytes.data(), bytes.size());
    done += bytes.size();
  }
}

std::list<ObjectReader::Block>::iterator ObjectReader::find(std::uint64_t index) {
  return std::ranges::find(blocks_, index, &Block::index);
}

void ObjectReader::fetch(std::uint64_t index) {
  const bool in_sequence = index > 0 && find(index - 1) != blocks_.end();
  std::vector<arrow::io::ReadRange> ranges;
  for (std::uint64_t at = index; at < index + (in_sequence ? blocks_ahead : 1); ++at) {
    if (at * block_bytes >= size_ || find(at) != blocks_.end()) break;
    ranges.push_back({static_cast<std::int64_t>(at * block_bytes),
                      static_cast<std::int64_t>(std::min(block_bytes, size_ - at * block_bytes))});
  }
  const auto replies = unwrap(arrow::All(file_->ReadManyAsync(ranges)).result());

  // Arrow cannot ask for one version of an object, so this looks afterwards.
  if (const auto now = open(url_); !now || version_of(*now) != version_of(*file_)) {
    fail(Code::invalid, "{} changed while it was being read; publish it once it is complete",
         in_quotes(url_));
  }
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    if (!replies[i].ok())
      fail(Code::io, "cannot read {}: {}", in_quotes(url_), replies[i].status().message());
    if ((*replies[i])->size() != ranges[i].length)
      fail(Code::io, "{} ends before its stated size", in_quotes(url_));
    blocks_.push_front({index + i, *replies[i]});
  }
  if (blocks_.size() > most_blocks) blocks_.resize(most_blocks);
}

}  // namespace hh::s3
