#include "runtime/meta/admin/safeguards.hpp"

#include <unordered_map>

#include "runtime/base/error.hpp"

namespace hh {
namespace {

constexpr std::size_t ended_tokens_kept = 64;

enum class WayIn : std::uint8_t { none, expiring, lasting };

// A password does not count, since failed attempts by anyone can lock it.
WayIn administrators_way_in(const Directory& directory, std::int64_t now_ms) {
  std::set<std::string> administrators;
  for (const User& user : directory.users.values()) {
    if (user.admin) administrators.insert(user.name);
  }
  WayIn best = WayIn::none;
  for (const Token& token : directory.tokens.values()) {
    if (token.kind == TokenKind::STANDING && token.project.empty() && !token.has_expired(now_ms) &&
        administrators.contains(token.user))
      best = std::max(best, token.expires_ms == 0 ? WayIn::lasting : WayIn::expiring);
  }
  return best;
}

bool demotes_anyone(const Directory& before, const Directory& after) {
  bool any = false;
  before.users.compare_with(after.users, [&](const User& user, const User* now) {
    any |= user.admin && (now == nullptr || !now->admin);
  });
  return any;
}

template <class Test>
bool ends_a_token(const Directory& before, const Directory& after, const Test& matters) {
  bool any = false;
  before.tokens.compare_with(after.tokens, [&](const Token& token, const Token* now) {
    any |= now == nullptr && matters(token);
  });
  return any;
}

void check_owners_remain(const Directory& before, const Directory& after) {
  std::set<std::string> bereft;
  before.users.compare_with(after.users, [&](const User& user, const User*) {
    for (const auto& [project, role] : user.roles) {
      if (role == ProjectRole::OWNER && after.projects.contains(project) &&
          after.role_of(user.name, project) != role)
        bereft.insert(project);
    }
  });
  if (bereft.empty()) return;
  for (const User& user : after.users.values()) {
    for (const auto& [project, role] : user.roles) {
      if (role == ProjectRole::OWNER) bereft.erase(project);
    }
  }
  if (bereft.empty()) return;
  fail(Code::conflict,
       "that is the last owner of project {}; first make another with `hh project add-member`",
       in_quotes(*bereft.begin()));
}

}  // namespace

std::size_t end_orphaned_tokens(const Directory& before, Directory& after) {
  const auto may_be_maker = [](const Token& token) { return token.kind != TokenKind::RUN; };
  if (!demotes_anyone(before, after) && !ends_a_token(before, after, may_be_maker)) return 0;
  for (std::size_t count = 0;;) {
    // Few tokens have made others.
    std::unordered_map<std::string, std::string> holders;
    for (const Token& token : after.tokens.values()) holders.try_emplace(token.made_by);
    for (const Token& token : after.tokens.values()) {
      if (const auto maker = holders.find(token.id); maker != holders.end())
        maker->second = token.user;
    }
    for (auto& [maker, holder] : holders) {
      if (maker.starts_with('@') && after.users.contains(maker.substr(1))) holder = maker.substr(1);
    }
    const std::size_t ended = after.tokens.erase_if([&](const Token& token) {
      if (token.made_by.empty()) return false;
      const std::string& maker = holders.at(token.made_by);
      return maker.empty() || (maker != token.user && !after.users.find(maker)->admin);
    });
    if (ended == 0) return count;
    count += ended;
  }
}

void remember_ended_copies(const Directory& before, Directory& after) {
  before.tokens.compare_with(after.tokens, [&](const Token& token, const Token* now) {
    if (now != nullptr || !token.origin || !after.users.contains(token.user)) return;
    std::vector<std::string>& ended = after.users.edit(token.user).ended_tokens;
    if (ended.size() == ended_tokens_kept) ended.erase(ended.begin());
    ended.push_back(token.digest);
  });
}

void check_no_one_is_locked_out(const Directory& before, const Directory& after,
                                std::int64_t now_ms) {
  const bool demotes = demotes_anyone(before, after);
  if (demotes && std::ranges::none_of(after.users.values(), &User::admin))
    fail(Code::conflict, "that is the last administrator; make another first");
  const auto is_way_in = [&](const Token& token) {
    return token.kind == TokenKind::STANDING && before.users.find(token.user)->admin;
  };
  if (demotes || ends_a_token(before, after, is_way_in)) {
    if (const WayIn left = administrators_way_in(after, now_ms);
        left < administrators_way_in(before, now_ms)) {
      fail(Code::conflict,
           "that would end the last administrator's token{}, since a token ends with the one that "
           "made it. `hh token rotate` replaces a token's secret; a new token in a node's "
           "admin-token-file depends on no other",
           left == WayIn::none ? "" : " that does not expire");
    }
  }
  check_owners_remain(before, after);
}

}  // namespace hh
