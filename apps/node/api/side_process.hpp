#pragma once

#include <optional>

#include "apps/node/api/api.hpp"
#include "apps/node/api/child_process.hpp"

namespace hh {

// This program, run again for one task on a user's input, so that whatever that does to a library
// cannot stall or end the node. The task's input is private to the two, since it may hold a token.
// Its memory counts against the node's budget, and it is killed if it outgrows that.
class SideProcess {
 public:
  // Throws `busy` unless `usual_bytes` are free. `input` becomes its stdin, unless it is -1.
  SideProcess(const Api& api, const Json& task, std::size_t usual_bytes, int input = -1);

  // The next thing that it has said. Nothing if it is silent for `patience`, or has ended.
  // Throws if its memory does not fit.
  std::optional<Json> listen(Duration patience);
  bool has_ended() const { return process_->has_ended(); }

  // For the other side.
  static constexpr std::string_view flag = "--side-task";
  static Json take_task();
  static void say(const Json& message);

 private:
  void claim_resident_memory();

  const MemoryBudget budget_;
  const ClaimRef memory_ = budget_.claim();
  const std::size_t usual_bytes_;
  std::optional<ChildProcess> process_;
};

}  // namespace hh
