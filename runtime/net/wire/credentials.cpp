#include "runtime/net/wire/credentials.hpp"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>

#include "runtime/base/checksum.hpp"
#include "runtime/base/error.hpp"

namespace hh {
namespace {

std::string derive(std::string_view secret, std::string_view purpose) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  if (HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
           reinterpret_cast<const unsigned char*>(purpose.data()), purpose.size(), digest.data(),
           nullptr) == nullptr) {
    fail(Code::internal, "OpenSSL cannot compute HMAC-SHA256");
  }
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

Message<wire::Hello> greeting(wire::Role role, const std::string& credential, NodeId target,
                              const std::string& project) {
  return Message<wire::Hello>::build([&](wire::Hello::Builder out) {
    out.setRole(role);
    out.setCredential(credential);
    out.setProject(project);
    encode(target, out.initTarget());
  });
}

}  // namespace

std::string node_credential(std::string_view cluster_secret, NodeId target) {
  return derive(cluster_secret, "node:" + target.hex());
}

std::string zookeeper_password(std::string_view cluster_secret) {
  return derive(cluster_secret, "zookeeper");
}

bool same_secret(std::string_view a, std::string_view b) {
  const std::string digest_a = sha256_hex(a);
  const std::string digest_b = sha256_hex(b);
  return CRYPTO_memcmp(digest_a.data(), digest_b.data(), digest_a.size()) == 0;
}

Message<wire::Hello> node_greeting(std::string_view cluster_secret, NodeId target) {
  return greeting(wire::Role::NODE, node_credential(cluster_secret, target), target, "");
}

Message<wire::Hello> user_greeting(const std::string& token, NodeId target,
                                   const std::string& project) {
  return greeting(wire::Role::USER, token, target, project);
}

}  // namespace hh
