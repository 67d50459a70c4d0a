// Reads an object of any size in small pieces, with few requests and bounded memory.
#pragma once

#include <arrow/type_fwd.h>

#include <list>

#include "runtime/s3/objects.hpp"

namespace hh::s3 {

// Not thread-safe.
class ObjectReader {
 public:
  static constexpr std::uint64_t block_bytes = 2 * mib;

  explicit ObjectReader(std::string url);  // Throws `invalid` if there is no such object.

  std::uint64_t size() const { return size_; }
  // Fills `out`. Throws `invalid` if the object has been replaced since this reader was made.
  void read(std::uint64_t offset, const Buffer& out);
  void forget_blocks() { blocks_.clear(); }

 private:
  struct Block {
    std::uint64_t index = 0;
    std::shared_ptr<arrow::Buffer> bytes;
  };

  std::list<Block>::iterator find(std::uint64_t index);
  void fetch(std::uint64_t index);

  std::string url_;
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::uint64_t size_ = 0;
  std::list<Block> blocks_;  // The one last used is first.
};

}  // namespace hh::s3
