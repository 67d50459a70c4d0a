#pragma once

#include <string>
#include <vector>

#include "runtime/net/http/socket.hpp"

namespace hh {

// ZooKeeper's servers, as the `zookeeper` setting lists them. Its client is given only numeric
// addresses: it looks names up again on each turn of its I/O loop, so any trouble with DNS would
// stall a live session.
class EnsembleAddress {
 public:
  explicit EnsembleAddress(std::string_view setting);  // Throws `invalid`.

  // Of the servers whose addresses are known; throws `unavailable` if none is. Blocks only briefly.
  std::string numeric() const;

 private:
  std::vector<http::Endpoint> servers_;
  std::string chroot_;
};

}  // namespace hh
