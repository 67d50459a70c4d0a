#include "runtime/meta/catalog/contact.hpp"

namespace hh {
namespace {

// Long enough for an election in ZooKeeper, and short enough that a removed user soon loses a node
// that is cut off.
constexpr Duration longest_unconfirmed = std::chrono::seconds(10);
constexpr Duration longest_without_zookeeper = std::chrono::hours(1);

}  // namespace

void Contact::confirm(Instant asked, std::set<NodeId> live) {
  const std::lock_guard lock(mutex_);
  if (asked < confirmed_) return;
  confirmed_ = asked;
  companions_ = std::move(live);
}

void Contact::confirm_by_peers(Instant asked) {
  const std::lock_guard lock(mutex_);
  confirmed_by_peers_ = std::max(confirmed_by_peers_, asked);
}

void Contact::note_witnessed(NodeId other) {
  const std::lock_guard lock(mutex_);
  if (!companions_.contains(other)) companions_.clear();
}

bool Contact::is_in_touch(Instant now) const {
  const std::lock_guard lock(mutex_);
  return now < confirmed_ + directory_lease;
}

bool Contact::may_finish_work(Instant now) const {
  const std::lock_guard lock(mutex_);
  return now < std::max(confirmed_, confirmed_by_peers_) + longest_unconfirmed &&
         now < confirmed_ + longest_without_zookeeper;
}

std::set<NodeId> Contact::companions() const {
  const std::lock_guard lock(mutex_);
  return companions_;
}

}  // namespace hh
