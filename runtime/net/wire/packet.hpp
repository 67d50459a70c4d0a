#pragma once

#include <vector>

#include "runtime/base/error.hpp"
#include "runtime/base/message.hpp"

namespace hh {

// A Cap'n Proto message, and bulk bytes that travel beside it without being copied into it.
struct Packet {
  Bytes body;
  std::vector<Bytes> attachment;  // In pieces; one that has crossed the network is in one.

  std::size_t attachment_size() const;
  std::size_t size() const { return body.size() + attachment_size(); }
  Bytes joined_attachment() const;
};

Packet failure_packet(const Error& error);
Error failure_from(const Packet& packet);

}  // namespace hh
