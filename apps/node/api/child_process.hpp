// A program that the node has started, and that answers in lines of JSON on its stdout.
#pragma once

#include <sys/types.h>

#include <optional>

#include "apps/node/api/json.hpp"
#include "runtime/net/http/socket.hpp"

namespace hh {

class ChildProcess {
 public:
  struct Command {
    std::string program;  // A path, or a name on PATH.
    std::vector<std::string> arguments;
    std::string temporary_folder;
    int input = -1;  // Becomes its stdin, unless it is -1.
    int task = -1;   // Becomes its descriptor `task_fd`, unless it is -1.
  };
  static constexpr int task_fd = 3;

  explicit ChildProcess(Command command);  // Throws `io` if it cannot be started.
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();  // Kills it.

  // The next thing that it has said. Nothing if it is silent for `patience`, or has ended.
  std::optional<Json> listen(http::Millis patience);
  bool has_ended() const { return ended_; }
  // A limit set on the process would count address space, of which allocators reserve far more.
  std::size_t resident_bytes() const;
  http::Millis cpu_time() const;  // With that of the children it has waited for.

 private:
  pid_t pid_ = 0;
  http::Fd output_;
  std::string heard_;
  bool ended_ = false;
};

}  // namespace hh
