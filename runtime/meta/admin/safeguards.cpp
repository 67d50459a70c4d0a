#include "runtime/meta/admin/safeguards.hpp"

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

bool ends_administrators_token(const Directory& before, const Directory& after) {
  bool any = false;
  before.tokens.compare_with(after.tokens, [&](const Token& token, const Token* now) {
    any |=
        now == nullptr && token.kind == TokenKind::STANDING && before.users.find(token.user)->admin;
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
  // Each maker whose tokens end, with the one user whose tokens do not, if any.
  std::map<std::string, std::string> makers;
  before.tokens.compare_with(after.tokens, [&](const Token& token, const Token* now) {
    if (now == nullptr && token.kind != TokenKind::RUN) makers[token.id];
  });
  // A rotated token keeps its id.
  after.tokens.compare_with(before.tokens,
                            [&](const Token& token, const Token*) { makers.erase(token.id); });
  before.users.compare_with(after.users, [&](const User& user, const User* now) {
    if (now == nullptr || now->id != user.id) makers[maker_who_signed_in(user.name)];
    if (now == nullptr || !user.admin || now->admin) return;
    makers.emplace(maker_who_signed_in(user.name), user.name);
    for (const Token& token : after.tokens.values()) {
      if (token.user == user.name) makers.emplace(token.id, user.name);
    }
  });
  std::size_t count = 0;
  while (!makers.empty()) {
    const auto ending = std::exchange(makers, {});
    count += after.tokens.erase_if([&](const Token& token) {
      const auto maker = ending.find(token.made_by);
      if (maker == ending.end() || maker->second == token.user) return false;
      makers[token.id];
      return true;
    });
  }
  return count;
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
  if (demotes || ends_administrators_token(before, after)) {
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
