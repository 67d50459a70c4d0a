#include "runtime/net/wire/packet.hpp"

#include "schema/wire.capnp.h"

namespace hh {

std::size_t Packet::attachment_size() const {
  std::size_t size = 0;
  for (const Bytes& piece : attachment) size += piece.size();
  return size;
}

Bytes Packet::joined_attachment() const {
  if (attachment.size() == 1) return attachment.front();
  Buffer joined(attachment_size());
  char* next = joined.data();
  for (const Bytes& piece : attachment) next += piece.view().copy(next, piece.size());
  return std::move(joined).freeze();
}

Packet failure_packet(const Error& error) {
  const auto fill = [&](wire::Failure::Builder out) {
    out.setCode(raw(error.code()));
    out.setMessage(error.what());
  };
  return {Message<wire::Failure>::build(fill).bytes(), {}};
}

Error failure_from(const Packet& packet) {
  const Message<wire::Failure> failure(packet.body);
  return {static_cast<Code>(failure.get().getCode()), text_of(failure.get().getMessage())};
}

}  // namespace hh
