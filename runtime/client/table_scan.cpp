#include "runtime/client/table_scan.hpp"

#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include <condition_variable>
#include <deque>
#include <thread>

#include "runtime/client/cluster_client.hpp"
#include "runtime/client/run_reader.hpp"
#include "runtime/client/version_hold.hpp"

namespace hh {

class TableScan::State {
 public:
  State(ClusterClient&& cluster, const ScanOptions& options, const ScanTuning& tuning)
      : tuning_(tuning),
        limit_(options.limit),
        whole_parts_(options.where.empty()),
        reader_(plan_, options, tuning.patience) {
    plan_and_hold(cluster, options);
    stats_.parts_total = plan_.parts_total;
  }
  ~State() { close(); }

  void start() {
    // With a limit, each request depends on how many rows the ones before it gave.
    if (limit_) tuning_.streams = 1;
    // Arrow caches this on first use, with atomics that ThreadSanitizer cannot see.
    plan_.schema->fingerprint();
    while (workers_.size() < std::min(tuning_.streams, plan_.runs.size())) {
      workers_.emplace_back([this] { work(); });
    }
  }

  Batch next() {
    std::unique_lock lock(mutex_);
    while (true) {
      if (error_) throw *error_;
      if (window_.empty() && !more_runs()) return end();
      if (!window_.empty() && !window_.front().batches.empty()) break;
      if (!window_.empty() && window_.front().done) {
        stats_.add(window_.front().stats);
        window_.pop_front();
        changed_.notify_all();
      } else {
        changed_.wait(lock);
      }
    }
    auto& run = window_.front();
    auto [batch, bytes] = std::move(run.batches.front());
    run.batches.pop_front();
    run.bytes -= bytes;
    changed_.notify_all();
    return batch;
  }

  void close() {
    stop_with({Code::cancelled, "the scan was closed"});
    workers_.clear();
    hold_.reset();
  }

  const ScanPlan& plan() const { return plan_; }
  const ScanStats& stats() const { return stats_; }

 private:
  struct OpenRun {
    std::deque<std::pair<Batch, std::size_t>> batches;  // With their sizes.
    std::size_t bytes = 0;
    bool done = false;
    ScanStats stats;
  };

  void plan_and_hold(ClusterClient& cluster, const ScanOptions& options) {
    constexpr int most_tries = 5;
    for (int tries = 1; !hold_; ++tries) {
      plan_ = plan_scan(cluster, options, tuning_.run_bytes);
      if (plan_.runs.empty()) return;
      try {
        hold_.emplace(plan_, cluster.current_url(), tuning_.patience);
      } catch (const Error& error) {
        if (error.code() != Code::not_found || tries == most_tries) throw;
      }
    }
  }

  bool more_runs() const { return next_run_ < plan_.runs.size() && limit_ != stats_.rows; }

  Batch end() {
    hold_.reset();
    if (whole_parts_ && stats_.rows != std::min(plan_.rows, limit_.value_or(plan_.rows))) {
      fail(Code::corrupt, "the parts of {} should hold {} rows, but {} arrived", plan_.table,
           plan_.rows, stats_.rows);
    }
    return nullptr;
  }

  void work() {
    try {
      while (read_next_run()) {
      }
    } catch (...) {
      stop_with(current_error());
    }
  }

  bool read_next_run() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return error_ || window_.size() < tuning_.streams; });
    if (error_ || !more_runs()) return false;
    const PartRun& parts = plan_.runs[next_run_++];
    OpenRun& run = window_.emplace_back();
    const auto limit = limit_ ? std::optional(*limit_ - stats_.rows) : std::nullopt;
    lock.unlock();

    auto stats = reader_.read(parts, limit, [&](Batch batch) { push(run, std::move(batch)); });

    lock.lock();
    run.stats = std::move(stats);
    run.done = true;
    changed_.notify_all();
    return true;
  }

  void push(OpenRun& run, Batch batch) {
    // The constant bounds the queue also when batches have no columns.
    const auto bytes = static_cast<std::size_t>(arrow::util::TotalBufferSize(*batch)) + 4 * kib;
    std::unique_lock lock(mutex_);
    run.batches.emplace_back(std::move(batch), bytes);
    run.bytes += bytes;
    changed_.notify_all();
    changed_.wait(lock, [&] { return error_ || run.bytes < tuning_.run_buffer_bytes; });
    if (error_) throw *error_;
  }

  void stop_with(const Error& error) {
    const std::lock_guard lock(mutex_);
    if (!error_) error_ = error;
    reader_.cancel();
    changed_.notify_all();
  }

  ScanTuning tuning_;
  std::optional<std::uint64_t> limit_;
  bool whole_parts_;
  ScanPlan plan_;
  std::optional<VersionHold> hold_;
  RunReader reader_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t next_run_ = 0;
  std::deque<OpenRun> window_;  // Begun and not yet consumed, in the plan's order.
  ScanStats stats_;             // Of the runs consumed.
  std::optional<Error> error_;
  std::vector<std::jthread> workers_;
};

TableScan::TableScan(ClusterAddress cluster, const ScanOptions& options, ScanTuning tuning)
    : state_(std::make_unique<State>(ClusterClient(std::move(cluster), tuning.patience), options,
                                     tuning)) {
  state_->start();
}

TableScan::~TableScan() = default;

std::shared_ptr<arrow::Schema> TableScan::schema() const { return state_->plan().schema; }
const std::string& TableScan::acting_project() const { return state_->plan().credentials.project; }
ScanStats TableScan::stats() const { return state_->stats(); }

arrow::Status TableScan::ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) {
  try {
    *batch = state_->next();
    return arrow::Status::OK();
  } catch (...) {
    return to_status(current_error());
  }
}

arrow::Status TableScan::Close() {
  state_->close();
  return arrow::Status::OK();
}

std::uint64_t count_rows(ClusterAddress cluster, ScanOptions options) {
  options.columns.emplace();
  TableScan scan(std::move(cluster), options);
  std::uint64_t rows = 0;
  for (std::shared_ptr<arrow::RecordBatch> batch;; rows += batch->num_rows()) {
    if (const arrow::Status status = scan.ReadNext(&batch); !status.ok()) throw error_of(status);
    if (!batch) return rows;
  }
}

}  // namespace hh
