#include "runtime/meta/catalog/cluster_clock.hpp"

#include <algorithm>

namespace hh {
namespace {

constexpr Duration reading_lifetime = std::chrono::minutes(2);
constexpr std::int64_t same_time_ms = 500;  // Clocks this close count as equal.
constexpr std::int64_t far_future_ms = 60'000;

std::int64_t whole_ms(Instant::duration span) {
  return std::chrono::duration_cast<Duration>(span).count();
}

std::int64_t lower_median(const std::vector<std::int64_t>& sorted) {
  return sorted[(sorted.size() - 1) / 2];
}

std::int64_t upper_median(const std::vector<std::int64_t>& sorted) {
  return sorted[sorted.size() / 2];
}

}  // namespace

std::int64_t AgreedTime::after(std::int64_t previous_ms) const {
  return previous_ms > latest_ms + far_future_ms ? ms : std::max(ms, previous_ms + 1);
}

void ClusterClock::note(NodeId whose, std::int64_t wall_ms, Instant asked) {
  if (wall_ms == 0) return;  // It did not say.
  const std::lock_guard lock(mutex_);
  readings_[whose] = {wall_ms, asked, own_.now()};
}

std::optional<std::int64_t> ClusterClock::lead_of(const Reading& reading) const {
  const Instant now = own_.now();
  if (now - reading.heard > reading_lifetime) return std::nullopt;
  const std::int64_t least = reading.wall_ms + whole_ms(now - reading.heard) - own_.wall_ms();
  const std::int64_t most = least + whole_ms(reading.heard - reading.asked);
  const std::int64_t lead = std::clamp<std::int64_t>(0, least, most);
  return std::abs(lead) <= same_time_ms ? 0 : lead;
}

std::vector<std::int64_t> ClusterClock::sorted_leads(bool with_zookeeper) const {
  std::vector<std::int64_t> leads{0};
  const std::lock_guard lock(mutex_);
  for (const auto& [whose, reading] : readings_) {
    if (whose == zookeeper && !with_zookeeper) continue;
    if (const auto lead = lead_of(reading)) leads.push_back(*lead);
  }
  std::ranges::sort(leads);
  return leads;
}

std::int64_t ClusterClock::agreed_lead(const std::vector<std::int64_t>& sorted) const {
  for (const std::int64_t stored_ms : {commit_ms_.load(), directory_ms_.load()}) {
    const std::int64_t least = stored_ms - far_future_ms - own_.wall_ms();
    if (lower_median(sorted) < least && least <= upper_median(sorted)) return upper_median(sorted);
  }
  return lower_median(sorted);
}

AgreedTime ClusterClock::now() const {
  const std::vector<std::int64_t> leads = sorted_leads();
  // ZooKeeper may share a node's machine, whose clock then has two votes.
  const std::vector<std::int64_t> of_nodes = sorted_leads(false);
  const std::int64_t own_ms = own_.wall_ms();
  return {own_ms + agreed_lead(leads),
          own_ms + std::max(upper_median(leads), upper_median(of_nodes)),
          own_ms + std::min(lower_median(leads), lower_median(of_nodes))};
}

bool ClusterClock::is_disputed() const {
  const std::vector<std::int64_t> leads = sorted_leads();
  return leads.front() != leads.back();
}

std::int64_t ClusterClock::skew_of(std::int64_t lead_ms) const {
  return lead_ms - agreed_lead(sorted_leads());
}

std::optional<std::int64_t> ClusterClock::skew_ms(NodeId whose) const {
  std::optional<std::int64_t> lead;
  if (const std::lock_guard lock(mutex_); readings_.contains(whose))
    lead = lead_of(readings_.at(whose));
  if (!lead) return std::nullopt;
  return skew_of(*lead);
}

}  // namespace hh
