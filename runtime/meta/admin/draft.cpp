#include "runtime/meta/admin/draft.hpp"

#include "runtime/meta/access/directory_codec.hpp"
#include "runtime/meta/admin/safeguards.hpp"
#include "runtime/meta/catalog/cluster_clock.hpp"

namespace hh {
namespace {

constexpr std::size_t recent_changes_kept = 16;

// Version 0.1.0 stored names as they were typed. These are such names, by their clean forms.
template <class Value>
ByName<std::string> unclean_names(const PagedMap<Value>& map) {
  ByName<std::string> names;
  for (const Value& value : map.values()) {
    const auto is_plain = [](char c) { return c > ' '; };
    if (std::ranges::all_of(value.name, is_plain)) continue;
    if (std::string clean = clean_name(value.name); clean != value.name) names[clean] = value.name;
  }
  return names;
}

template <class Value>
std::string free_name(const PagedMap<Value>& taken, const ByName<std::string>& unclean,
                      std::string_view given, std::string_view kind, std::string_view remedy) {
  std::string name = clean_name(given);
  check_name(name, kind);
  const Value* other = taken.find(unclean.contains(name) ? unclean.at(name) : name);
  if (other == nullptr) return name;
  fail(Code::conflict, "there is already a {} {}{}", kind, in_quotes(other->name), remedy);
}

bool is_same_directory(const Directory& a, const Directory& b) {
  for (std::uint16_t number = 0; number < directory_page_count; ++number) {
    if (!is_same_page(a, b, number)) return false;
  }
  return a.seeds == b.seeds && a.peers == b.peers;
}

}  // namespace

std::string Draft::new_user_name(std::string_view given) {
  if (!unclean_users_) unclean_users_ = unclean_names(before.users);
  return free_name(after.users, *unclean_users_, given, "user",
                   "; `hh token create --user` makes another token");
}

std::string Draft::new_project_name(std::string_view given) const {
  return free_name(after.projects, unclean_names(before.projects), given, "project", "");
}

bool Draft::finish() {
  if (is_same_directory(before, after)) return false;
  const std::size_t orphans = end_orphaned_tokens(before, after);
  remember_ended_copies(before, after);
  check_no_one_is_locked_out(before, after, setting.now_ms);
  ++after.revision;
  if (!entry) return true;

  if (orphans > 0) entry->detail += fmt::format("; that ended {} more token(s)", orphans);
  if (const Token* token = before.tokens.find(setting.caller.token_digest)) {
    entry->user = token->user;
    entry->token = token->id;
  }
  entry->revision = after.revision;
  entry->node = setting.node;
  entry->time_ms = AgreedTime{setting.now_ms, setting.now_ms}.after(
      after.recent.empty() ? 0 : after.recent.back().time_ms);
  if (after.recent.size() >= recent_changes_kept) after.recent.erase(after.recent.begin());
  after.recent.push_back(*entry);
  return true;
}

void require_exact_name(std::string_view given, const std::string& found, std::string_view kind) {
  if (same_name(given, found)) return;
  fail(Code::not_found, "there is no {} {}; to remove {}, give exactly that name", kind,
       in_quotes(given), in_quotes(found));
}

}  // namespace hh
