// Changes to users and tokens; docs/guides/projects.md explains each.
#pragma once

#include "runtime/meta/admin/draft.hpp"

namespace hh {

struct NewToken {
  std::string digest;
  std::string user;  // The caller, if it is empty.
  std::string project;
  std::string label;
  std::optional<std::uint64_t> lifetime_s;
  bool is_for_backup = false;
};

void add_token(Draft& draft, const NewToken& request);
void revoke_token(Draft& draft, const std::string& id);
void rotate_token(Draft& draft, const std::string& new_digest);  // The caller's.
void seed_token(Draft& draft, const std::string& digest);        // From a node's admin-token-file.

// One for each token's `user`.
void add_users(Draft& draft, const std::vector<NewToken>& tokens, bool admin);
void set_administrator(Draft& draft, const std::string& user, bool admin);
void remove_user(Draft& draft, const std::string& name);

// These two check no one's rights.
void make_room_for_token(Draft& draft, const std::string& user, TokenKind kind);
void erase_user(Directory& directory, const std::string& name);

}  // namespace hh
