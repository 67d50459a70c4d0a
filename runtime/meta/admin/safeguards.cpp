#include "runtime/meta/admin/safeguards.hpp"

#include <algorithm>
#include <ranges>

#include "runtime/base/error.hpp"

namespace hh {
namespace {

enum class WayIn : std::uint8_t { none, expiring, lasting };

WayIn administrators_way_in(const Directory& directory, std::int64_t now_ms) {
  WayIn best = WayIn::none;
  for (const Token& token : directory.tokens | std::views::values) {
    if (!token.project.empty() || token.has_expired(now_ms) ||
        !directory.users.at(token.user).admin)
      continue;
    best = std::max(best, token.expires_ms == 0 ? WayIn::lasting : WayIn::expiring);
  }
  return best;
}

bool has_owner(const Project& project) {
  return std::ranges::count(project.members | std::views::values, ProjectRole::OWNER) > 0;
}

}  // namespace

std::size_t end_orphaned_tokens(Directory& directory) {
  const std::size_t count = directory.tokens.size();
  for (bool any = true; any;) {
    std::map<std::string, std::string> holders;
    for (const Token& token : directory.tokens | std::views::values) holders[token.id] = token.user;
    const auto is_orphan = [&](const auto& each) {
      const Token& token = each.second;
      if (token.made_by.empty()) return false;
      const auto maker = holders.find(token.made_by);
      return maker == holders.end() ||
             (maker->second != token.user && !directory.users.at(maker->second).admin);
    };
    any = std::erase_if(directory.tokens, is_orphan) > 0;
  }
  return count - directory.tokens.size();
}

void check_no_one_is_locked_out(const Directory& before, const Directory& after,
                                std::int64_t now_ms) {
  if (std::ranges::none_of(after.users | std::views::values, &User::admin))
    fail(Code::conflict, "that is the last administrator; make another first");
  if (const WayIn left = administrators_way_in(after, now_ms);
      left < administrators_way_in(before, now_ms)) {
    fail(Code::conflict,
         "that would end the last administrator's token{}, since a token ends with the one that "
         "made it. `hh token rotate` replaces a token's secret; a new token in a node's "
         "admin-token-file depends on no other",
         left == WayIn::none ? "" : " that does not expire");
  }
  for (const auto& [name, project] : after.projects) {
    const auto earlier = before.projects.find(name);
    if (has_owner(project) || earlier == before.projects.end() || !has_owner(earlier->second))
      continue;
    fail(Code::conflict,
         "that is the last owner of project {}; first make another with `hh project add-member`",
         in_quotes(name));
  }
}

}  // namespace hh
