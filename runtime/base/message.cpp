#include "runtime/base/message.hpp"

#include <kj/io.h>

#include "runtime/base/error.hpp"

namespace hh {
namespace {

struct OwningReader {
  OwningReader(Bytes aligned, capnp::ReaderOptions options)
      : bytes(std::move(aligned)),
        reader({reinterpret_cast<const capnp::word*>(bytes.data()),
                bytes.size() / sizeof(capnp::word)},
               options) {}

  Bytes bytes;
  capnp::FlatArrayMessageReader reader;
};

}  // namespace

Bytes serialize(capnp::MessageBuilder& builder) {
  Buffer buffer(capnp::computeSerializedSizeInWords(builder) * sizeof(capnp::word));
  kj::ArrayOutputStream out({reinterpret_cast<kj::byte*>(buffer.data()), buffer.size()});
  capnp::writeMessage(out, builder);
  return std::move(buffer).freeze();
}

std::shared_ptr<capnp::MessageReader> open_message(const Bytes& bytes) {
  if (bytes.empty() || bytes.size() % sizeof(capnp::word) != 0) {
    fail(Code::corrupt, "malformed message: {} bytes are not a whole message", bytes.size());
  }
  const bool aligned = reinterpret_cast<std::uintptr_t>(bytes.data()) % sizeof(capnp::word) == 0;
  capnp::ReaderOptions options;
  // Enough to read every field many times, yet a small message cannot pose as a huge one.
  options.traversalLimitInWords = 4 * bytes.size() + mib;
  auto owner =
      std::make_shared<OwningReader>(aligned ? bytes : Bytes::copy_of(bytes.view()), options);
  return {owner, &owner->reader};
}

}  // namespace hh
