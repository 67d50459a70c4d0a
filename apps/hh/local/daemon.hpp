#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace hh::cli {

// A background program with a folder of its own, which holds its log and a record of its process.
class Daemon {
 public:
  Daemon(std::string name, std::filesystem::path folder, const std::string& log_name,
         const std::string& record_name = "process");

  const std::string& name() const { return name_; }
  const std::filesystem::path& folder() const { return folder_; }
  // Nothing if it has ended, even if another process has its number now.
  std::optional<pid_t> pid() const;

  // Runs `command` in the folder, in a session of its own, with none of our descriptors.
  pid_t start(std::vector<std::string> command, std::vector<std::string> extra_environment = {});
  // Starts it, waits, and gives its exit status.
  int run(std::vector<std::string> command, std::vector<std::string> extra_environment = {});
  void signal(int number) const;

  // Throws an error that ends with the last lines of the log.
  [[noreturn]] void fail_with_log(std::string_view what_happened) const;

 private:
  std::optional<std::string> identity(pid_t pid) const;

  std::string name_;
  std::filesystem::path folder_;
  std::filesystem::path log_;
  std::filesystem::path record_;
  std::uintmax_t log_start_ = 0;  // Where the run that we started begins.
};

// Sends SIGTERM and waits; SIGKILL follows for any that take too long. Returns how many ran.
std::size_t stop_daemons(const std::vector<Daemon>& daemons);

}  // namespace hh::cli
