#include "apps/node/api/spooled_body.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <charconv>

namespace hh {
namespace {

void append_to(const http::Fd& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto size = ::write(file.get(), bytes.data(), bytes.size());
    if (size < 0) fail_errno("the node cannot hold the upload");
    bytes.remove_prefix(size);
  }
}

}  // namespace

void spool_body(const Api& api, http::Request& request, RequestState& state, std::string_view what,
                std::uint64_t most_bytes) {
  const std::string_view length = request.header("content-length");
  std::uint64_t bytes = UINT64_MAX;
  std::from_chars(length.data(), length.data() + length.size(), bytes);
  if (bytes > most_bytes || !request.header("transfer-encoding").empty()) {
    fail(Code::invalid, "{} needs a Content-Length within the limit of {}", what,
         format_size(most_bytes));
  }
  std::string path = api.node().folder.scratch() + "/upload-XXXXXX";
  state.upload = http::Fd(mkostemp(path.data(), O_CLOEXEC));
  if (!state.upload) fail_errno("the node cannot hold the upload");
  unlink(path.c_str());
  request.take_body = [&state](std::string_view piece) { append_to(state.upload, piece); };
}

Bytes map_spooled_body(const RequestState& state) {
  const off_t size = lseek(state.upload.get(), 0, SEEK_END);
  // Vector loops read a little past the end of any Bytes.
  const std::size_t mapped = size + Buffer::padding;
  if (size < 0 || ftruncate(state.upload.get(), static_cast<off_t>(mapped)) != 0)
    fail_errno("the node cannot read the upload back");
  void* start = mmap(nullptr, mapped, PROT_READ, MAP_PRIVATE, state.upload.get(), 0);
  if (start == MAP_FAILED) fail_errno("the node cannot read the upload back");
  return {std::shared_ptr<void>(start, [mapped](void* at) { munmap(at, mapped); }),
          {static_cast<const char*>(start), static_cast<std::size_t>(size)}};
}

}  // namespace hh
