// Makes copies of often-read tables in DuckDB's own format, one at a time and in the background,
// and keeps them within the node's `sql-cache`. hippos/sql/served/copies.py says which and why.
#pragma once

#include <deque>
#include <mutex>
#include <thread>

#include "apps/node/sql/worker.hpp"

namespace hh {

class Copier {
 public:
  explicit Copier(const Api& api) : api_(api) {}

  // `request` is for a worker of `owner`. It is dropped if too many are waiting.
  void add(const std::string& owner, Json request);
  void stop();

 private:
  struct Order {
    std::string owner;
    Json request;
  };

  void run(const std::stop_token& stop);
  void evict() const;

  const Api& api_;
  std::mutex mutex_;
  std::deque<Order> waiting_;  // The first is being made.
  std::jthread thread_;
};

}  // namespace hh
