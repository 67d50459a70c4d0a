#pragma once

#include <chrono>
#include <mutex>
#include <string>

#include "hippos/options.hpp"

namespace hh::cli {

// A line on stderr, drawn only on a terminal. Notes appear above it. Thread-safe.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  void update(const PublishProgress& progress);
  void note(const std::string& text);
  void draw();
  void erase();
  double seconds() const;

 private:
  void erase_locked();

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool on_terminal_;
  std::mutex mutex_;
  PublishProgress progress_;
  bool drawn_ = false;
};

}  // namespace hh::cli
