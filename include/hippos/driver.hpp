// The C++ API. docs/reference/driver.md has an example.
#pragma once

#include <arrow/type_fwd.h>

#include <future>
#include <memory>

#include "hippos/error.hpp"
#include "hippos/options.hpp"
#include "hippos/preview.hpp"

namespace hh {

// Owns a driver actor, which starts a publisher actor for each publish. Thread-safe. Failures are
// thrown as hh::Error. It acts in one project for as long as it lives.
class Driver {
 public:
  explicit Driver(ClusterAddress cluster = ClusterAddress::from_environment());
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver();  // Abandons unfinished publishes; each leaves all of its rows or none.

  // Returns at once, so publishes can run side by side. The result comes when it is durable.
  std::future<PublishResult> publish(PublishOptions options);

  // Streams one version of a table, failing over between replicas. The reader ends only after the
  // last row; otherwise it returns an error.
  std::shared_ptr<arrow::RecordBatchReader> scan(const ScanOptions& options);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hh
