#include "runtime/engine/repair/inventory.hpp"

#include "runtime/base/message.hpp"
#include "schema/wire.capnp.h"

namespace hh {

std::string encode(const Inventory& inventory) {
  const auto message = Message<wire::Inventory>::build([&](wire::Inventory::Builder out) {
    out.setEpoch(inventory.epoch);
    out.setBytes(inventory.bytes);
    out.setLackingParts(inventory.lacking_parts);
  });
  return std::string(message.bytes().view());
}

Inventory decode_inventory(const std::string& encoded) {
  const Message<wire::Inventory> message(Bytes::copy_of(encoded));
  return {message.get().getEpoch(), message.get().getBytes(), message.get().getLackingParts()};
}

}  // namespace hh
