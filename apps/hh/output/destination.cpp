#include "apps/hh/output/destination.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>

#include "apps/hh/output/console.hpp"
#include "runtime/base/error.hpp"

namespace hh::cli {
namespace {

namespace fs = std::filesystem;

std::atomic<const char*> unfinished_file = nullptr;

void remove_unfinished_file(int number) {
  if (const char* path = unfinished_file) unlink(path);
  std::signal(number, SIG_DFL);
  std::raise(number);
}

// These lead to a file that is already open, perhaps a regular one that must not be replaced.
bool names_a_descriptor(const std::string& path) {
  return path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || path.starts_with("/proc/");
}

mode_t mode_for(const std::string& target) {
  if (struct stat old{}; stat(target.c_str(), &old) == 0) return old.st_mode & 0777;
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

}  // namespace

Destination::Destination(const std::string& path) : name_(path) {
  if (path.empty() || path == "-" || path == "/dev/stdout") {
    name_ = "the output";
    file_ = http::Fd(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  } else if (names_a_descriptor(path) || (fs::exists(path) && !fs::is_regular_file(path))) {
    file_ = http::Fd(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  } else {
    open_temporary(path);
  }
  if (!file_) fail_errno("cannot write " + name_);
}

void Destination::open_temporary(const std::string& path) {
  fs::path target = path;
  // A loop of links has already made fs::exists throw.
  while (fs::is_symlink(target)) target = target.parent_path() / fs::read_symlink(target);
  target_ = target;
  if (access(target_.c_str(), W_OK) != 0 && errno != ENOENT) fail_errno("cannot write " + name_);

  temporary_ = target.parent_path() / ".hh-scan-XXXXXX";
  file_ = http::Fd(mkostemp(temporary_.data(), O_CLOEXEC));
  if (!file_) return;
  fchmod(file_.get(), mode_for(target_));
  unfinished_file = temporary_.c_str();
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, remove_unfinished_file) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

Destination::~Destination() {
  if (const char* path = unfinished_file.exchange(nullptr)) unlink(path);
}

bool Destination::is_terminal() const { return isatty(file_.get()) != 0; }

void Destination::write(std::string_view bytes) { write_fully(file_.get(), bytes, name_); }

void Destination::commit() {
  // Some file systems report a full disk only on closing.
  if (close(file_.release()) != 0) fail_errno("cannot write " + name_);
  if (temporary_.empty()) return;
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail_errno("cannot write " + name_);
  unfinished_file = nullptr;
}

}  // namespace hh::cli
