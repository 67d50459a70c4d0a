#pragma once

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/options.h>

#include <string>
#include <utility>
#include <vector>

#include "runtime/model/types/arrow_bridge.hpp"
#include "runtime/model/types/type.hpp"

namespace hh {

// Arrow IPC on the calling thread, and as deep as our types nest: Arrow's own limit is 64.
template <class Options>
Options ipc_options() {
  auto options = Options::Defaults();
  options.use_threads = false;
  options.max_recursion_depth = max_nesting + 1;
  return options;
}

inline auto ipc_read_options() { return ipc_options<arrow::ipc::IpcReadOptions>(); }
inline auto ipc_write_options() { return ipc_options<arrow::ipc::IpcWriteOptions>(); }

// Collects what Arrow writes, keeping its buffers instead of copying them.
class PieceStream final : public arrow::io::OutputStream {
 public:
  std::vector<Bytes> take() {
    end_loose_bytes();
    return std::exchange(pieces_, {});
  }

  arrow::Status Write(const void* data, std::int64_t size) override {
    loose_.append(static_cast<const char*>(data), static_cast<std::size_t>(size));
    position_ += size;
    return arrow::Status::OK();
  }

  arrow::Status Write(const std::shared_ptr<arrow::Buffer>& buffer) override {
    constexpr std::int64_t worth_keeping = 1024;
    if (buffer->size() < worth_keeping) return Write(buffer->data(), buffer->size());
    end_loose_bytes();
    pieces_.push_back(from_arrow(buffer));
    position_ += buffer->size();
    return arrow::Status::OK();
  }

  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  void end_loose_bytes() {
    if (!loose_.empty()) pieces_.push_back(Bytes::copy_of(loose_));
    loose_.clear();
  }

  std::vector<Bytes> pieces_;
  std::string loose_;
  std::int64_t position_ = 0;
};

}  // namespace hh
