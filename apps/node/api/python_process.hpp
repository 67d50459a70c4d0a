// The node leaves SQL, jobs, signing in and peers to modules of the Python package, where their
// libraries are. Each runs in a process of its own, and is spoken to in lines of JSON.
#pragma once

#include "apps/node/api/child_process.hpp"
#include "runtime/meta/catalog/node.hpp"

namespace hh {

// A new folder in the node's scratch folder, which goes with this.
class TemporaryFolder {
 public:
  TemporaryFolder(const Node& node, std::string_view purpose);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }

 private:
  Disk& disk_;
  const std::string path_;
};

class PythonProcess {
 public:
  using Check = std::function<void()>;  // Throws if the work is to stop.

  PythonProcess(const std::string& module, const std::vector<std::string>& arguments,
                const std::string& temporary_folder);

  void send(std::string_view line, const Check& check);
  ChildProcess& process() { return *process_; }

 private:
  http::Fd input_;
  std::optional<ChildProcess> process_;
};

// One request and its reply. Throws the error that the module reports.
Json ask_python(
    const std::string& module, const Json& request, const std::string& temporary_folder,
    Duration patience, const PythonProcess::Check& check = [] {});

std::string hh_program();                            // Its path, for those modules.
std::string absolute_path(const std::string& path);  // Empty stays empty.

}  // namespace hh
