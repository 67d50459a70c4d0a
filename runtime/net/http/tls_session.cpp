#include "runtime/net/http/tls_session.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "runtime/base/error.hpp"

namespace hh::tls {
namespace {

std::string_view remedy_for(long verdict) {
  switch (verdict) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return "use a name that it is for, or give `hh tls init` this one too";
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return "check the clocks, or renew it with `hh tls init`";
    default:
      return "HH_CA_FILE, or a node's tls-ca-file, must name the cluster's ca.pem";
  }
}

}  // namespace

Session::Session(const Context& context) : ssl_(SSL_new(context.get()), SSL_free) {
  if (!ssl_) fail(Code::internal, "OpenSSL cannot start a session: {}", take_reason());
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_verify(ssl_.get(), SSL_VERIFY_PEER, nullptr);
}

Session Session::accepting(const Context& context, Ask ask) {
  Session session(context);
  if (ask == Ask::nothing) SSL_set_verify(session.ssl_.get(), SSL_VERIFY_NONE, nullptr);
  SSL_set_accept_state(session.ssl_.get());
  return session;
}

Session Session::connecting(const Context& context, const std::string& host) {
  Session session(context);
  SSL* ssl = session.ssl_.get();
  SSL_set_connect_state(ssl);
  SSL_set_hostflags(ssl,
                    X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const bool is_address = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host.c_str()) == 1;
  if (!is_address && (host.empty() || SSL_set1_host(ssl, host.c_str()) != 1 ||
                      SSL_set_tlsext_host_name(ssl, host.c_str()) != 1)) {
    fail(Code::invalid, "no certificate can be for the host '{}'", host);
  }
  return session;
}

void Session::receive(std::string_view bytes) {
  std::size_t taken = 0;
  if (!bytes.empty() &&
      BIO_write_ex(SSL_get_rbio(ssl_.get()), bytes.data(), bytes.size(), &taken) != 1) {
    fail(Code::unavailable, "TLS cannot buffer its input: {}", take_reason());
  }
}

void Session::move_output_to(std::vector<char>& bytes) {
  BIO* output = SSL_get_wbio(ssl_.get());
  char* start = nullptr;
  const long size = BIO_get_mem_data(output, &start);
  bytes.insert(bytes.end(), start, start + size);
  std::ignore = BIO_reset(output);
}

// Whether the call succeeded. If not, it needs more input, or the peer has closed.
bool Session::settle(int result) {
  if (result > 0) return true;
  const int error = SSL_get_error(ssl_.get(), result);
  peer_closed_ |= error == SSL_ERROR_ZERO_RETURN;
  if (error == SSL_ERROR_WANT_READ || peer_closed_) return false;
  const bool plain = ERR_GET_REASON(ERR_peek_error()) == SSL_R_WRONG_VERSION_NUMBER;
  const std::string reason = take_reason();
  if (const long verdict = SSL_get_verify_result(ssl_.get()); verdict != X509_V_OK) {
    fail(Code::unavailable, "its TLS certificate is refused ({}); {}",
         X509_verify_cert_error_string(verdict), remedy_for(verdict));
  }
  if (plain) fail(Code::unavailable, "it does not speak TLS");
  fail(Code::unavailable, "TLS failed: {}", reason);
}

// Here and below, SSL_get_error() would take an earlier error of this thread for the call's.
bool Session::shake_hands() {
  ERR_clear_error();
  return settle(SSL_do_handshake(ssl_.get()));
}

bool Session::peer_is_certified() const {
  return SSL_get0_peer_certificate(ssl_.get()) != nullptr &&
         SSL_get_verify_result(ssl_.get()) == X509_V_OK;
}

bool Session::readable() {
  ERR_clear_error();
  char first = 0;
  return settle(SSL_peek(ssl_.get(), &first, 1)) || peer_closed_;
}

std::size_t Session::read(std::span<char> into) {
  ERR_clear_error();
  std::size_t total = 0;
  for (std::size_t size = 0; total < into.size(); total += size) {
    if (!settle(SSL_read_ex(ssl_.get(), into.data() + total, into.size() - total, &size))) break;
  }
  return total;
}

void Session::write(std::string_view bytes) {
  ERR_clear_error();
  std::size_t size = 0;
  if (!bytes.empty() && !settle(SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &size))) {
    fail(Code::unavailable, "the TLS connection has closed");
  }
}

void Session::close() {
  SSL_shutdown(ssl_.get());
  ERR_clear_error();
}

void check_own_certificate(const Context& context, const std::string& host) {
  Session speaker = Session::connecting(context, host);
  Session listener = Session::accepting(context, Session::Ask::certificate);
  // TLS 1.3 has three flights, and the last must be taken in too.
  for (int turn = 0; turn < 4; ++turn) {
    speaker.shake_hands();
    std::vector<char> flight;
    speaker.move_output_to(flight);
    listener.receive({flight.data(), flight.size()});
    std::swap(speaker, listener);
  }
}

}  // namespace hh::tls
