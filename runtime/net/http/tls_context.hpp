#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

namespace hh::tls {

// PEM files. A client has only `ca`, and if that is empty, it trusts the system's authorities.
struct Files {
  std::string ca;
  std::string certificate;
  std::string key;
};

// Whom a process trusts and who it is, for TLS 1.3 alone. Thread-safe.
class Context {
 public:
  explicit Context(const Files& files);  // Throws `invalid`, naming the file at fault.

  SSL_CTX* get() const { return context_.get(); }

 private:
  std::shared_ptr<SSL_CTX> context_;
};

using ContextRef = std::shared_ptr<const Context>;  // Null stands for no TLS.

// The cause of OpenSSL's last failure on this thread, which it then forgets.
std::string take_reason();

}  // namespace hh::tls
