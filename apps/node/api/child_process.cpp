#include "apps/node/api/child_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <sstream>

#include "runtime/base/bytes.hpp"
#include "runtime/base/error.hpp"
#include "runtime/net/http/connection.hpp"

namespace hh {

ChildProcess::ChildProcess(Command command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_errno("cannot start a process");
  output_ = http::Fd(ends[0]);
  const http::Fd its_output(ends[1]);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (command.input >= 0) posix_spawn_file_actions_adddup2(&actions, command.input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, its_output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  if (command.task >= 0) posix_spawn_file_actions_adddup2(&actions, command.task, task_fd);
  posix_spawn_file_actions_addclosefrom_np(&actions, command.task >= 0 ? task_fd + 1 : task_fd);

  std::vector<char*> arguments(command.arguments.size() + 1);
  std::ranges::transform(command.arguments, arguments.begin(),
                         [](std::string& text) { return text.data(); });
  std::string temporary = "TMPDIR=" + command.temporary_folder;
  std::vector<char*> variables{temporary.data()};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("TMPDIR=")) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  // The node's threads block the signals that stop a program.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&pid_, command.program.c_str(), &actions, &attributes,
                                 arguments.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    fail(Code::io, "cannot run {}: {}", command.arguments.at(0),
         std::generic_category().message(error));
}

ChildProcess::~ChildProcess() {
  ::kill(pid_, SIGKILL);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

std::optional<Json> ChildProcess::listen(http::Millis patience) {
  const http::Deadline deadline(patience);
  while (heard_.find('\n') == std::string::npos) {
    if (ended_ || !http::wait_for(output_.get(), POLLIN, deadline.left())) return std::nullopt;
    std::array<char, 16 * kib> piece{};
    const auto size = read(output_.get(), piece.data(), piece.size());
    ended_ = size <= 0;
    if (!ended_) heard_.append(piece.data(), size);
  }
  const std::string line = heard_.substr(0, heard_.find('\n') + 1);
  heard_.erase(0, line.size());
  return Json::parse(line);
}

http::Millis ChildProcess::cpu_time() const {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid_)), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  // After the name come 11 other fields, and then the four times.
  std::int64_t ticks = 0;
  std::string field;
  for (int i = 0; i < 15 && fields >> field; ++i) ticks += i < 11 ? 0 : std::stoll(field);
  return http::Millis(ticks * 1000 / sysconf(_SC_CLK_TCK));
}

std::size_t ChildProcess::resident_bytes() const {
  std::size_t mapped = 0;
  std::size_t resident = 0;
  std::size_t shared = 0;
  std::ifstream(fmt::format("/proc/{}/statm", pid_)) >> mapped >> resident >> shared;
  return (resident - shared) * static_cast<std::size_t>(getpagesize());
}

}  // namespace hh
