#include "runtime/meta/access/known_access.hpp"

#include "runtime/meta/access/tokens.hpp"

namespace hh {
namespace {

constexpr std::size_t most_waiting_refusals = 250;
constexpr std::size_t most_refusal_text_bytes = 400;

// A stranger chooses these texts.
std::string fit_for_log(const std::string& text) {
  const std::string safe = without_tokens(text);
  std::string kept;
  for (std::string_view rest = safe; !rest.empty() && kept.size() < most_refusal_text_bytes;) {
    const std::size_t size = rest.front() == '\0' ? 0 : utf8_character_size(rest);
    kept += size == 0 ? "?" : rest.substr(0, size);
    rest.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return kept;
}

}  // namespace

DirectoryRef KnownAccess::directory() const {
  const std::lock_guard lock(mutex_);
  return directory_;
}

void KnownAccess::learn(Directory directory) {
  const std::lock_guard lock(mutex_);
  if (directory.revision > directory_->revision)
    directory_ = std::make_shared<Directory>(std::move(directory));
}

void KnownAccess::note_refusal(const Bearer& bearer, AuditEntry entry) {
  for (std::string* text : {&entry.project, &entry.action, &entry.detail})
    *text = fit_for_log(*text);
  const std::lock_guard lock(mutex_);
  if (refusals_.size() == most_waiting_refusals) {
    ++left_out_;
    return;
  }
  if (const Token* token = directory_->tokens.find(bearer.token_digest)) {
    entry.user = token->user;
    entry.token = token->id;
  }
  // The log is paged by time.
  entry.time_ms = last_refusal_ms_ = std::max(entry.time_ms, last_refusal_ms_ + 1);
  refusals_.push_back(std::move(entry));
}

std::vector<AuditEntry> KnownAccess::take_refusals() {
  const std::lock_guard lock(mutex_);
  if (left_out_ > 0) {
    refusals_.push_back({.time_ms = ++last_refusal_ms_,
                         .node = refusals_.back().node,
                         .action = "more refusals",
                         .detail = fmt::format("{} more came too fast to be recorded",
                                               std::exchange(left_out_, 0))});
  }
  return std::exchange(refusals_, {});
}

}  // namespace hh
