#include "runtime/net/http/tls_context.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <system_error>

#include "runtime/base/error.hpp"

namespace hh::tls {

std::string take_reason() {
  const auto code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason == nullptr ? "no reason given" : reason;
}

Context::Context(const Files& files) : context_(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
  SSL_CTX* context = context_.get();
  if (context == nullptr || SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) != 1) {
    fail(Code::internal, "OpenSSL cannot set up TLS 1.3: {}", take_reason());
  }
  // No session is ever resumed, so every connection proves its certificates afresh.
  SSL_CTX_set_num_tickets(context, 0);
  // Or an encrypted key would make a daemon wait for a terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });

  const auto check = [](int result, const std::string& path, std::string_view role) {
    if (result != 1) fail(Code::invalid, "cannot use {} as {}: {}", path, role, take_reason());
  };
  if (files.ca.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else {
    check(SSL_CTX_load_verify_file(context, files.ca.c_str()), files.ca, "the CA's certificate");
  }
  if (files.certificate.empty()) return;
  check(SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()), files.certificate,
        "a certificate");
  check(SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM), files.key,
        "the certificate's key");
  check(SSL_CTX_check_private_key(context), files.key, "the certificate's key");
}

}  // namespace hh::tls
