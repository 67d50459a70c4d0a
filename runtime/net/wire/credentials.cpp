#include "runtime/net/wire/credentials.hpp"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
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

// An encrypted text is a nonce, then the text under AES-256-GCM, then the tag.
constexpr std::size_t nonce_bytes = 12;
constexpr std::size_t tag_bytes = 16;

// Changes the text between the nonce and the tag, and writes or checks the tag.
bool run_cipher(std::string_view cluster_secret, std::string& box, bool encrypts) {
  const std::unique_ptr<unsigned char, void (*)(unsigned char*)> key(
      OPENSSL_hexstr2buf(derive(cluster_secret, "stored secrets").c_str(), nullptr),
      [](unsigned char* bytes) { OPENSSL_free(bytes); });
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> owned(EVP_CIPHER_CTX_new(),
                                                                              EVP_CIPHER_CTX_free);
  EVP_CIPHER_CTX* cipher = owned.get();
  auto* nonce = reinterpret_cast<unsigned char*>(box.data());
  unsigned char* text = nonce + nonce_bytes;
  unsigned char* tag = nonce + box.size() - tag_bytes;
  int size = static_cast<int>(tag - text);
  return (!encrypts || RAND_bytes(nonce, nonce_bytes) == 1) &&
         EVP_CipherInit(cipher, EVP_aes_256_gcm(), key.get(), nonce, encrypts ? 1 : 0) == 1 &&
         (encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, tag_bytes, tag) == 1) &&
         EVP_CipherUpdate(cipher, text, &size, text, size) == 1 &&
         EVP_CipherFinal(cipher, tag, &size) == 1 &&
         (!encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, tag_bytes, tag) == 1);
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

std::string broker_password(std::string_view cluster_secret, std::string_view token_digest) {
  return derive(cluster_secret, fmt::format("kafka:{}", token_digest));
}

std::string encrypt(std::string_view cluster_secret, std::string_view text) {
  std::string box = std::string(nonce_bytes, '\0').append(text).append(tag_bytes, '\0');
  if (!run_cipher(cluster_secret, box, true)) fail(Code::internal, "OpenSSL cannot encrypt");
  return box;
}

std::string decrypt(std::string_view cluster_secret, std::string_view encrypted) {
  std::string box(encrypted);
  if (box.size() < nonce_bytes + tag_bytes || !run_cipher(cluster_secret, box, false))
    fail(Code::conflict, "it was stored under another secret-file, and has to be given again");
  return box.substr(nonce_bytes, box.size() - nonce_bytes - tag_bytes);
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
