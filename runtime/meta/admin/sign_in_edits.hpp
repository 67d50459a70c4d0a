// Changes to how users sign in, and their sessions; docs/guides/sign-in.md explains each. Whoever
// calls these has checked the passwords and codes.
#pragma once

#include "runtime/meta/admin/draft.hpp"

namespace hh {

// Who someone has proved to be.
struct Proof {
  SignInMethod method = SignInMethod::NONE;
  std::string name;
  std::string identity;  // At the LDAP server or OIDC provider.
  SignIn checked;        // The password and TOTP secret that were asked for, if any.
};

// Null if the user has yet to be made. Throws `forbidden` if the name is someone else's.
const User* user_proved_by(const Directory& directory, const Proof& proof);

void start_session(Draft& draft, const Proof& proof, const std::string& digest);
void end_session(Draft& draft);  // The caller's.

// A user who changes their own must have proved that they know `checked`.
void set_password(Draft& draft, const std::string& user, const std::string& hash,
                  const std::optional<SignIn>& checked);
void set_totp(Draft& draft, const std::string& user, const std::string& secret,
              const std::optional<SignIn>& checked);
void set_sign_in_method(Draft& draft, const std::string& user, SignInMethod method);

}  // namespace hh
