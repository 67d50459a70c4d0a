// The time by which versions are dated and expire. A machine's clock can be days off, so this is
// the median of the clocks that this node has heard lately: its own, ZooKeeper's and other nodes'.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>

#include "runtime/base/clock.hpp"
#include "runtime/base/ids.hpp"

namespace hh {

// The three differ only if one machine's clock could have swayed the median. Counting retention
// from the latest, and ending it by the earliest, then destroys nothing early.
struct AgreedTime {
  std::int64_t ms = 0;
  std::int64_t latest_ms = 0;
  std::int64_t earliest_ms = 0;

  // For an entry that follows another. A time far in the future was a mistake, and is not carried
  // on.
  std::int64_t after(std::int64_t previous_ms) const;
};

// Thread-safe.
class ClusterClock {
 public:
  static constexpr NodeId zookeeper{};

  explicit ClusterClock(Clock& own) : own_(own) {}

  // What another clock showed at some moment between `asked` and now.
  void note(NodeId whose, std::int64_t wall_ms, Instant asked);

  // The dates of the newest commit and change of permissions. They settle a tie between clocks,
  // since one that is well before them is wrong.
  void note_commit(std::int64_t time_ms) { commit_ms_ = time_ms; }
  void note_directory(std::int64_t time_ms) { directory_ms_ = time_ms; }

  AgreedTime now() const;
  std::int64_t now_ms() const { return now().ms; }
  bool is_disputed() const;  // Some clock differs from this node's.

  // How far a clock is ahead of the agreed time.
  std::int64_t own_skew_ms() const { return skew_of(0); }
  std::optional<std::int64_t> skew_ms(NodeId whose) const;

 private:
  // Kept against the steady clock, so that it stays right if this node's wall clock jumps.
  struct Reading {
    std::int64_t wall_ms = 0;
    Instant asked;
    Instant heard;
  };

  std::optional<std::int64_t> lead_of(const Reading& reading) const;  // Over this node's clock.
  std::vector<std::int64_t> sorted_leads(bool with_zookeeper = true) const;
  std::int64_t agreed_lead(const std::vector<std::int64_t>& sorted) const;
  std::int64_t skew_of(std::int64_t lead_ms) const;

  Clock& own_;
  std::atomic<std::int64_t> commit_ms_ = 0;
  std::atomic<std::int64_t> directory_ms_ = 0;
  mutable std::mutex mutex_;
  std::map<NodeId, Reading> readings_;
};

}  // namespace hh
