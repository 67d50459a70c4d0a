#include "runtime/net/http/certificates.hpp"

#include <arpa/inet.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/net/http/tls_context.hpp"

namespace hh::tls {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

constexpr int authority_days = 20 * 365;
constexpr long clock_slack_s = 3600;
constexpr std::size_t max_common_name_bytes = 64;

void require(bool done) {
  if (!done) fail(Code::internal, "OpenSSL cannot make a certificate: {}", take_reason());
}

// It goes into OpenSSL's own syntax, so nothing but a name or an address may pass.
std::string alternative_name(const std::string& host) {
  in6_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1 ||
      inet_pton(AF_INET6, host.c_str(), &address) == 1) {
    return "IP:" + host;
  }
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_';
  };
  if (host.empty() || host.size() > 253 || host.front() == '.' ||
      !std::ranges::all_of(host, allowed)) {
    fail(Code::invalid, "{} is not a host's name or address", in_quotes(host));
  }
  return "DNS:" + host;
}

template <class Write>
std::string as_pem(Write write) {
  const Owned<BIO> memory(BIO_new(BIO_s_mem()), BIO_free_all);
  require(memory && write(memory.get()) == 1);
  char* start = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &start);
  return {start, start + size};
}

Owned<BIO> reader_of(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free_all};
}

class Draft {
 public:
  Draft(const std::string& name, int days) {
    const Owned<BIGNUM> serial(BN_new(), BN_free);
    require(key_ && certificate_ && serial &&
            BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1);
    X509* made = certificate_.get();
    const std::string cut = name.substr(0, max_common_name_bytes);
    require(X509_set_version(made, X509_VERSION_3) == 1 &&
            BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(made)) != nullptr &&
            X509_gmtime_adj(X509_getm_notBefore(made), -clock_slack_s) != nullptr &&
            X509_time_adj_ex(X509_getm_notAfter(made), days, 0, nullptr) != nullptr &&
            X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                                       reinterpret_cast<const unsigned char*>(cut.c_str()), -1, -1,
                                       0) == 1 &&
            X509_set_pubkey(made, key_.get()) == 1);
  }

  // With no issuer, it signs itself.
  Issued sign(std::vector<std::pair<int, std::string>> extensions, X509* issuer,
              EVP_PKEY* issuer_key) {
    X509* made = certificate_.get();
    if (issuer == nullptr) issuer = made;
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, made, nullptr, nullptr, 0);
    extensions.emplace_back(NID_subject_key_identifier, "hash");
    if (issuer != made) extensions.emplace_back(NID_authority_key_identifier, "keyid");
    for (const auto& [kind, value] : extensions) {
      const Owned<X509_EXTENSION> extension(
          X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()), X509_EXTENSION_free);
      require(extension && X509_add_ext(made, extension.get(), -1) == 1);
    }
    require(X509_set_issuer_name(made, X509_get_subject_name(issuer)) == 1 &&
            X509_sign(made, issuer == made ? key_.get() : issuer_key, EVP_sha256()) > 0);
    return {as_pem([&](BIO* out) { return PEM_write_bio_X509(out, made); }), as_pem([&](BIO* out) {
              return PEM_write_bio_PrivateKey(out, key_.get(), nullptr, nullptr, 0, nullptr,
                                              nullptr);
            })};
  }

 private:
  // Browsers take no Ed25519 certificates.
  Owned<EVP_PKEY> key_{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free};
  Owned<X509> certificate_{X509_new(), X509_free};
};

}  // namespace

Issued make_authority() {
  return Draft("Hungry Hippos cluster CA", authority_days)
      .sign({{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
             {NID_key_usage, "critical,keyCertSign,cRLSign"}},
            nullptr, nullptr);
}

Issued make_certificate(const Issued& authority, const std::vector<std::string>& hosts, int days) {
  const Owned<X509> issuer(
      PEM_read_bio_X509(reader_of(authority.certificate).get(), nullptr, nullptr, nullptr),
      X509_free);
  const Owned<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(reader_of(authority.key).get(), nullptr, nullptr, nullptr),
      EVP_PKEY_free);
  if (!issuer || !key || X509_check_private_key(issuer.get(), key.get()) != 1) {
    fail(Code::invalid, "the CA's certificate and key are not a pair in PEM: {}", take_reason());
  }
  std::string names;
  for (const std::string& host : hosts)
    names += (names.empty() ? "" : ",") + alternative_name(host);
  return Draft(hosts.at(0), days)
      .sign({{NID_basic_constraints, "critical,CA:FALSE"},
             {NID_key_usage, "critical,digitalSignature"},
             {NID_ext_key_usage, "serverAuth,clientAuth"},
             {NID_subject_alt_name, names}},
            issuer.get(), key.get());
}

}  // namespace hh::tls
