#include "apps/node/api/side_process.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iostream>

#include "apps/node/api/exchange.hpp"
#include "runtime/base/text.hpp"
#include "runtime/net/http/connection.hpp"

namespace hh {
namespace {

constexpr Duration memory_interval{50};

}  // namespace

SideProcess::SideProcess(const Api& api, const Json& task, std::size_t usual_bytes, int input)
    : budget_(api.node().memory), usual_bytes_(usual_bytes) {
  memory_->resize(usual_bytes);
  const std::string text = as_text(task);
  const http::Fd task_file(memfd_create("task", MFD_CLOEXEC));
  if (!task_file || pwrite(task_file.get(), text.data(), text.size(), 0) != std::ssize(text))
    fail_errno("cannot start a side process");
  process_.emplace(ChildProcess::Command{"/proc/self/exe",
                                         {"hh-actor-node", std::string(flag)},
                                         api.node().folder.scratch(),
                                         input,
                                         task_file.get()});
}

std::optional<Json> SideProcess::listen(Duration patience) {
  const http::Deadline deadline(patience);
  while (true) {
    auto heard = process_->listen(std::min(deadline.left(), memory_interval));
    if (heard || has_ended()) return heard;
    claim_resident_memory();
    if (deadline.passed()) return std::nullopt;
  }
}

void SideProcess::claim_resident_memory() {
  const std::size_t bytes = process_->resident_bytes();
  if (bytes > budget_.limit()) {
    fail(Code::invalid, "this needs more than the node's memory of {}",
         format_size(budget_.limit()));
  }
  memory_->resize(std::max(bytes, usual_bytes_));
}

Json SideProcess::take_task() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::ofstream("/proc/self/oom_score_adj")
      << 1000;  // If memory runs out, this goes before the node.
  return Json::parse(std::ifstream(fmt::format("/proc/self/fd/{}", ChildProcess::task_fd)));
}

void SideProcess::say(const Json& message) { std::cout << as_text(message) + "\n" << std::flush; }

}  // namespace hh
