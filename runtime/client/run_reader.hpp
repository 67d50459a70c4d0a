#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <set>

#include "runtime/client/scan_plan.hpp"
#include "runtime/model/types/arrow_bridge.hpp"
#include "runtime/net/http/call.hpp"

namespace hh {

class Failures;

// Reads runs of one plan. When a node fails, another takes over at the very next row. Thread-safe.
class RunReader {
 public:
  using Deliver = std::function<void(Batch)>;

  RunReader(const ScanPlan& plan, ScanOptions options, http::Patience patience);

  // Delivers each of the run's rows once and in order, up to `limit`, or throws.
  ScanStats read(const PartRun& run, std::optional<std::uint64_t> limit, const Deliver& deliver);
  void cancel() const { cancel_.raise(); }

 private:
  struct Progress;

  bool read_from(const std::string& url, Progress& progress, Failures& failures);

  const ScanPlan& plan_;
  ScanOptions options_;
  http::Patience patience_;
  http::CancelSignal cancel_;
  mutable std::mutex mutex_;
  std::set<std::string> silent_urls_;  // Asked last, so that a frozen node costs one wait.
};

}  // namespace hh
