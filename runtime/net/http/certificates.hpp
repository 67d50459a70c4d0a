// A cluster's own certificate authority, and the nodes' certificates.
#pragma once

#include <string>
#include <vector>

namespace hh::tls {

// In PEM.
struct Issued {
  std::string certificate;
  std::string key;
};

Issued make_authority();

// Good for both ends of a connection. `hosts` are names and addresses. Throws `invalid`.
Issued make_certificate(const Issued& authority, const std::vector<std::string>& hosts, int days);

}  // namespace hh::tls
