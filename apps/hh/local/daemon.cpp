#include "apps/hh/local/daemon.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <fstream>
#include <iterator>
#include <nlohmann/json.hpp>
#include <sstream>
#include <thread>

#include "apps/hh/local/home_files.hpp"
#include "apps/hh/output/console.hpp"
#include "runtime/base/bytes.hpp"
#include "runtime/base/error.hpp"
#include "runtime/client/local_home.hpp"
#include "runtime/net/http/connection.hpp"

namespace hh::cli {
namespace {

namespace fs = std::filesystem;

std::vector<char*> null_terminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (auto& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn_detached(std::vector<std::string>& command, std::vector<std::string>& environment,
                     const fs::path& folder, const http::Fd& log) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, log.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log.get(), STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, command[0].c_str(), &actions, &attributes, null_terminated(command).data(),
                  null_terminated(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) fail_errno("cannot run " + command[0]);
  return pid;
}

// Makes Ctrl-C and its like wait until the end of a scope.
class HeldSignals {
 public:
  HeldSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

// A node logs JSON, and ZooKeeper plain text.
std::string message_in(const std::string& line) {
  const auto entry = nlohmann::json::parse(line, nullptr, false);
  const auto message = entry.find("message");
  return message != entry.end() && message->is_string() ? message->get<std::string>() : line;
}

bool all_end_within(const std::vector<Daemon>& daemons, http::Millis timeout) {
  const http::Deadline deadline(timeout);
  while (std::ranges::any_of(daemons, [](const Daemon& d) { return d.pid().has_value(); })) {
    if (deadline.passed()) return false;
    std::this_thread::sleep_for(http::Millis(10));
  }
  return true;
}

}  // namespace

Daemon::Daemon(std::string name, fs::path folder, const std::string& log_name,
               const std::string& record_name)
    : name_(std::move(name)),
      folder_(std::move(folder)),
      log_(folder_ / log_name),
      record_(folder_ / record_name) {}

// A number is reused, but not with the same start time in the same boot. The folder's inode keeps
// a copy of the folder from claiming the original's process.
std::optional<std::string> Daemon::identity(pid_t pid) const {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), line);
  std::istringstream after_name(line.substr(line.rfind(')') + 1));
  const std::vector<std::string> fields{std::istream_iterator<std::string>(after_name), {}};
  constexpr std::size_t state = 0;
  constexpr std::size_t threads = 17;
  constexpr std::size_t start_time = 19;
  if (fields.size() <= start_time) return std::nullopt;
  // A zombie's other threads may still hold its ports and locks.
  if (fields[state] == "Z" && std::stol(fields[threads]) <= 1) return std::nullopt;

  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  struct stat folder{};
  stat(folder_.c_str(), &folder);
  return fmt::format("{} {} {} {}\n", pid, fields[start_time], boot, folder.st_ino);
}

std::optional<pid_t> Daemon::pid() const {
  const auto record = read_home_file(record_);
  pid_t pid = 0;
  if (record) std::istringstream(*record) >> pid;
  return pid > 0 && identity(pid) == record ? std::optional(pid) : std::nullopt;
}

pid_t Daemon::start(std::vector<std::string> command, std::vector<std::string> extra_environment) {
  if (fs::exists(log_) && fs::file_size(log_) > 16 * mib) fs::rename(log_, log_.string() + ".old");
  const http::Fd log(open(log_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!log) fail_errno("cannot write " + log_.string());
  log_start_ = fs::file_size(log_);

  auto environment = std::move(extra_environment);  // The first setting of a name counts.
  for (char** entry = environ; *entry != nullptr; ++entry) environment.emplace_back(*entry);
  const HeldSignals held;  // Nothing could find a child that is not recorded.
  const pid_t child = spawn_detached(command, environment, folder_, log);
  try {
    write_home_file(record_, identity(child).value_or(""));
  } catch (...) {
    kill(child, SIGKILL);
    throw;
  }
  return child;
}

int Daemon::run(std::vector<std::string> command, std::vector<std::string> extra_environment) {
  int status = 0;
  if (waitpid(start(std::move(command), std::move(extra_environment)), &status, 0) < 0)
    fail_errno("cannot wait for " + name_);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

void Daemon::signal(int number) const {
  const auto target = pid();
  if (!target) return;
  // A descriptor that was opened before the second check cannot come to mean another process.
  const http::Fd handle(static_cast<int>(syscall(SYS_pidfd_open, *target, 0)));
  if (pid() != target) return;
  const auto result = handle ? syscall(SYS_pidfd_send_signal, handle.get(), number, nullptr, 0)
                             : kill(*target, number);
  if (result != 0 && errno != ESRCH) fail_errno("cannot stop " + name_);
}

void Daemon::fail_with_log(std::string_view what_happened) const {
  std::ifstream log(log_);
  const std::uintmax_t size = fs::file_size(log_);
  log.seekg(static_cast<std::streamoff>(std::max(log_start_, size - std::min(size, 4 * kib))));
  std::deque<std::string> lines;
  for (std::string line; std::getline(log, line);) {
    lines.push_back(printable(message_in(line)));
    if (lines.size() > 12) lines.pop_front();
  }
  std::string tail;
  for (const auto& line : lines) tail += "\n  " + line;
  fail(Code::unavailable, "{} {}; {} {}{}", name_, what_happened, log_.string(),
       lines.empty() ? "has nothing from this run" : "ends with:", tail);
}

std::size_t stop_daemons(const std::vector<Daemon>& daemons) {
  constexpr std::chrono::seconds grace(20);
  std::size_t running = 0;
  for (const auto& daemon : daemons) {
    if (daemon.pid()) ++running;
    daemon.signal(SIGTERM);
    daemon.signal(SIGCONT);  // A suspended process would never see the first.
  }
  if (all_end_within(daemons, grace)) return running;
  for (const auto& daemon : daemons) {
    if (!daemon.pid()) continue;
    print_note(
        fmt::format("{} did not stop within {} s; killing it", daemon.name(), grace.count()));
    daemon.signal(SIGKILL);
  }
  if (all_end_within(daemons, grace)) return running;
  fail(Code::io, "a process outlasts SIGKILL; its disk may be hanging");
}

}  // namespace hh::cli
