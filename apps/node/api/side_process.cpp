#include "apps/node/api/side_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <iostream>

#include "apps/node/api/exchange.hpp"
#include "runtime/base/text.hpp"
#include "runtime/net/http/connection.hpp"

namespace hh {
namespace {

constexpr int task_fd = 3;
constexpr Duration memory_interval{50};

}  // namespace

SideProcess::SideProcess(const Api& api, const Json& task, std::size_t usual_bytes, int input)
    : budget_(api.node().memory), usual_bytes_(usual_bytes) {
  memory_->resize(usual_bytes);
  const std::string text = as_text(task);
  const http::Fd task_file(memfd_create("task", MFD_CLOEXEC));
  std::array<int, 2> ends{};
  if (!task_file || pwrite(task_file.get(), text.data(), text.size(), 0) != std::ssize(text) ||
      pipe2(ends.data(), O_CLOEXEC) != 0) {
    fail_errno("cannot start a side process");
  }
  output_ = http::Fd(ends[0]);
  const http::Fd its_output(ends[1]);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (input >= 0) posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, its_output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, task_file.get(), task_fd);
  posix_spawn_file_actions_addclosefrom_np(&actions, task_fd + 1);

  std::string program = "hh-actor-node";
  std::string argument(flag);
  std::string temporary = "TMPDIR=" + api.node().folder.scratch();
  const std::array<char*, 3> arguments{program.data(), argument.data(), nullptr};
  std::vector<char*> variables{temporary.data()};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("TMPDIR=")) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  const int error =
      posix_spawn(&pid_, "/proc/self/exe", &actions, nullptr, arguments.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    fail(Code::io, "cannot start a side process: {}", std::generic_category().message(error));
}

SideProcess::~SideProcess() {
  ::kill(pid_, SIGKILL);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

std::optional<Json> SideProcess::listen(Duration patience) {
  const http::Deadline deadline(patience);
  while (heard_.find('\n') == std::string::npos) {
    if (ended_) return std::nullopt;
    if (!http::wait_for(output_.get(), POLLIN, std::min(deadline.left(), memory_interval))) {
      claim_resident_memory();
      if (deadline.passed()) return std::nullopt;
      continue;
    }
    std::array<char, 4 * kib> piece{};
    const auto size = read(output_.get(), piece.data(), piece.size());
    ended_ = size <= 0;
    if (!ended_) heard_.append(piece.data(), size);
  }
  const std::string line = heard_.substr(0, heard_.find('\n') + 1);
  heard_.erase(0, line.size());
  return Json::parse(line);
}

// A limit set on the process would count address space, of which allocators reserve far more.
void SideProcess::claim_resident_memory() {
  std::size_t mapped = 0;
  std::size_t resident = 0;
  std::size_t shared = 0;
  std::ifstream(fmt::format("/proc/{}/statm", pid_)) >> mapped >> resident >> shared;
  const std::size_t bytes = (resident - shared) * static_cast<std::size_t>(getpagesize());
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
  return Json::parse(std::ifstream(fmt::format("/proc/self/fd/{}", task_fd)));
}

void SideProcess::say(const Json& message) { std::cout << as_text(message) + "\n" << std::flush; }

}  // namespace hh
