#include "runtime/catalog/copy_notes.hpp"

namespace hh {
namespace {

constexpr std::size_t max_suspects = 4096;
constexpr Duration loan = std::chrono::seconds(15);

}  // namespace

void CopyNotes::suspect(StoredPart copy) {
  const std::lock_guard lock(mutex_);
  const PartId id = copy.part.id;
  if (suspects_.size() < max_suspects) suspects_.emplace(id, std::move(copy));
}

std::vector<StoredPart> CopyNotes::take_suspects() {
  const std::lock_guard lock(mutex_);
  std::vector<StoredPart> taken;
  taken.reserve(suspects_.size());
  for (auto& [id, copy] : suspects_) taken.push_back(std::move(copy));
  suspects_.clear();
  return taken;
}

void CopyNotes::lend(PartId part, Instant now) {
  const std::lock_guard lock(mutex_);
  if (now > next_sweep_) {
    std::erase_if(lent_until_, [&](const auto& entry) { return entry.second < now; });
    next_sweep_ = now + loan;
  }
  lent_until_[part] = now + loan;
}

bool CopyNotes::is_lent(PartId part, Instant now) const {
  const std::lock_guard lock(mutex_);
  const auto found = lent_until_.find(part);
  return found != lent_until_.end() && now < found->second;
}

}  // namespace hh
