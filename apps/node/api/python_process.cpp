#include "apps/node/api/python_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <filesystem>

#include "runtime/client/python_command.hpp"
#include "runtime/net/http/connection.hpp"
#include "runtime/net/http/error_body.hpp"

namespace hh {
namespace {

constexpr Duration python_check_interval{20};

}  // namespace

TemporaryFolder::TemporaryFolder(const Node& node, std::string_view purpose)
    : disk_(node.env.disk),
      path_(fmt::format("{}/{}-{:016x}", node.folder.scratch(), purpose, node.env.random.next())) {
  disk_.make_folders(path_);
}

TemporaryFolder::~TemporaryFolder() {
  try {
    disk_.remove(path_);
  } catch (const Error& error) {
    spdlog::warn("a temporary folder stays until the next start: {}", error.what());
  }
}

PythonProcess::PythonProcess(const std::string& module, const std::vector<std::string>& arguments,
                             const std::string& temporary_folder) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_errno("cannot start Python");
  const http::Fd its_input(ends[0]);
  input_ = http::Fd(ends[1]);
  fcntl(input_.get(), F_SETFL, O_NONBLOCK);
  std::vector<std::string> command = python_command(module);
  command.insert(command.end(), arguments.begin(), arguments.end());
  try {
    process_.emplace(
        ChildProcess::Command{command.front(), command, temporary_folder, its_input.get()});
  } catch (const Error& error) {
    throw error.within("this needs Python; set HH_PYTHON for the node");
  }
}

void PythonProcess::send(std::string_view line, const Check& check) {
  const std::string whole = std::string(line) + "\n";
  for (std::string_view rest = whole; !rest.empty();) {
    if (const auto sent = ::write(input_.get(), rest.data(), rest.size()); sent >= 0) {
      rest.remove_prefix(sent);
    } else if (errno != EAGAIN && errno != EINTR) {
      return;  // It has ended, which listening finds out.
    } else if (!http::wait_for(input_.get(), POLLOUT, python_check_interval)) {
      check();
    }
  }
}

Json ask_python(const std::string& module, const Json& request, const std::string& temporary_folder,
                Duration patience, const PythonProcess::Check& check) {
  const http::Deadline deadline(patience);
  const auto may_go_on = [&] {
    check();
    if (deadline.passed())
      fail(Code::unavailable, "{} gave no answer within {} s", module, patience.count() / 1000);
  };
  PythonProcess python(module, {}, temporary_folder);
  python.send(as_text(request), may_go_on);
  while (!python.process().has_ended()) {
    if (auto reply = python.process().listen(python_check_interval)) {
      if (reply->contains("error")) throw http::parse_error_object(as_text(reply->at("error")));
      return std::move(*reply);
    }
    may_go_on();
  }
  fail(
      Code::io,
      "{} ended with no answer; set HH_PYTHON for the node to a Python that has the hippos package",
      module);
}

std::string hh_program() {
  const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  // The second is where the build puts it.
  return std::filesystem::exists(folder / "hh") ? folder / "hh" : folder.parent_path() / "hh/hh";
}

std::string absolute_path(const std::string& path) {
  return path.empty() ? path : std::filesystem::absolute(path).string();
}

}  // namespace hh
