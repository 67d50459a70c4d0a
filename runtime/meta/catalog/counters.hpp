#pragma once

#include <atomic>
#include <cstdint>

namespace hh {

// What a node's actors tell its operator; apps/node/api/metrics.cpp explains each.
struct Counters {
  using Count = std::atomic<std::uint64_t>;

  Count commits = 0;
  Count failed_commits = 0;
  Count committed_rows = 0;
  Count abandoned_transactions = 0;
  Count actor_restarts = 0;
  Count gossip_rounds = 0;
  Count damaged_copies = 0;
  Count repaired_bytes = 0;
  Count rebuilt_runs = 0;

  Count zookeeper_up = 0;
  Count open_transactions = 0;
  Count open_attempts = 0;
  Count last_event = 0;
  Count stored_bytes = 0;
  Count lacking_parts = 0;
  Count takes_jobs = 0;
  Count running_jobs = 0;
};

}  // namespace hh
