#include "apps/hh/local/java.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "runtime/base/error.hpp"
#include "runtime/client/local_home.hpp"
#include "runtime/client/python_command.hpp"
#include "runtime/net/http/socket.hpp"

namespace hh::cli {

std::string find_java() {
  std::istringstream folders(environment_variable("PATH") + ":" +
                             environment_variable("JAVA_HOME") + "/bin:/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    auto java = folder + "/java";
    if (folder.starts_with('/') && access(java.c_str(), X_OK) == 0) return java;
  }
  fail(Code::not_found,
       "`hh up` needs Java 17 or later; install it, and put it on PATH or set JAVA_HOME");
}

std::string install_jars(const std::string& server) {
  std::vector<std::string> command = python_command("hippos.jars");
  command.push_back(server);
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });

  const http::Fd answer(memfd_create("class path", MFD_CLOEXEC));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, answer.get(), STDOUT_FILENO);
  pid_t child = 0;
  errno = posix_spawnp(&child, words.front(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  if (errno != 0 || waitpid(child, &status, 0) < 0) fail_errno("cannot run " + command.front());
  if (status != 0) fail(Code::unavailable, "{} could not be installed", server);
  return read_home_file(fmt::format("/proc/self/fd/{}", answer.get())).value();
}

}  // namespace hh::cli
