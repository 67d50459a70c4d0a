// Checks passwords, TOTP codes and OIDC answers through the module hippos.sign_in, and limits the
// failed attempts on each name, over all nodes. Thread-safe.
#pragma once

#include <semaphore>

#include "apps/node/api/api.hpp"
#include "runtime/meta/admin/sign_in_edits.hpp"

namespace hh {

class SignInService {
 public:
  SignInService(const Api& api, const std::string& file);  // Throws `invalid` if that is.

  Json methods() const { return methods_; }
  Json ask(Json request);  // One of the module's tasks.

  struct Attempt {
    std::string name;
    std::string password;
    std::optional<std::string> code;
    bool needs_code = true;       // If the user has TOTP.
    std::string new_totp_secret;  // If set, the code is of this.
  };
  // Nothing if the password is right but a code is missing. Throws `unauthenticated`, or
  // `forbidden` after too many failures.
  std::optional<Proof> prove(const Attempt& attempt);
  void unlock(const std::string& name) const;

 private:
  class Counted;
  Json verify(const Attempt& attempt, const User* user, bool uses_ldap);
  bool spend_code(const std::string& user, const Json& step) const;

  const Api& api_;
  const std::string file_;
  Json methods_;
  std::counting_semaphore<> processes_{4};  // Each takes a core and 100 MiB for a moment.
};

}  // namespace hh
