#pragma once

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "runtime/client/scan_plan.hpp"
#include "runtime/net/http/call.hpp"

namespace hh {

// Keeps vacuum from removing a plan's version while this object lives. If its node fails, a thread
// takes the hold on another.
class VersionHold {
 public:
  // Throws `not_found` if the version has expired since it was planned. If no node grants the
  // hold, the read goes without: its own requests will say what is wrong.
  VersionHold(const ScanPlan& plan, std::string first_url, http::Patience patience);
  VersionHold(const VersionHold&) = delete;
  VersionHold& operator=(const VersionHold&) = delete;
  ~VersionHold() { cancel_.raise(); }

 private:
  bool take(bool resume);
  void keep();

  const ScanPlan& plan_;
  const http::Patience patience_;
  std::vector<std::string> urls_;  // The next to ask comes first.
  http::CancelSignal cancel_;
  std::unique_ptr<http::Call> call_;
  std::jthread keeper_;
};

}  // namespace hh
