#include "runtime/meta/catalog/copy_notes.hpp"

namespace hh {
namespace {

constexpr std::size_t max_suspects = 4096;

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

}  // namespace hh
