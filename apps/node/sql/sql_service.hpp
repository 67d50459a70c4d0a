// Runs users' SQL in worker processes, and shares out the node's connections, workers and disk so
// that no user takes them all. The PostgreSQL port and /v1/sql both come here. Thread-safe.
#pragma once

#include <condition_variable>
#include <list>

#include "apps/node/sql/copier.hpp"
#include "apps/node/sql/worker.hpp"

namespace hh {

struct SqlCaller {
  std::string token;
  Bearer bearer;  // If it names no project, the statement's first table chooses one.
  std::string user;
};

// A worker writes the whole result to a file, so a client that reads slowly holds up no one.
struct SqlResult {
  Json reply;
  http::Fd file;                // Unless the statement has no rows to give.
  std::shared_ptr<void> place;  // The file counts against its user's disk while this lasts.
};

class SqlService {
 public:
  explicit SqlService(const Api& api);

  // A place among the connections, which is free again when the result goes. Throws `busy`.
  std::shared_ptr<void> connect(const std::string& user);

  // Waits for a worker, and has it answer `request`. Throws the statement's error, or that of
  // `check`, which is called many times a second. `timeout` can only shorten the node's own.
  SqlResult run(const SqlCaller& caller, Json request, const SqlWorker::Check& check,
                std::optional<Duration> timeout = {});

  std::string metrics();
  void stop();  // After the last call of the others.

 private:
  struct Usage {
    std::size_t connections = 0;
    std::size_t queries = 0;
    std::uint64_t disk_bytes = 0;
  };
  struct Idle {
    std::unique_ptr<SqlWorker> worker;
    Instant since;
  };
  class Turn;
  class DiskShare;

  bool may_run(const std::string& user);
  void retire_idle_workers(const std::stop_token& stop);

  const Api& api_;
  const SqlSettings& settings_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<std::string, Usage> by_user_;
  Usage total_;
  std::list<std::string> waiting_users_;  // One entry for each query, the oldest first.
  std::list<Idle> idle_;                  // The one that was used last comes first.
  Copier copier_;
  std::jthread retirer_;
};

}  // namespace hh
