#include <unistd.h>

#include <cstdlib>

#include "apps/hh/commands.hpp"
#include "runtime/base/error.hpp"
#include "runtime/client/local_home.hpp"

namespace hh::cli {

void run_python(const std::string& module, std::vector<std::string> arguments) {
  auto python = environment_variable("HH_PYTHON");
  if (python.empty()) python = "python3";
  arguments.insert(arguments.begin(), {python, "-m", module});
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(), [](auto& text) { return text.data(); });

  setenv("PYTHONSAFEPATH", "1", 1);  // Or -m would import modules from the current folder.
  execvp(python.c_str(), pointers.data());
  fail(Code::io, "cannot run {}: {}; set HH_PYTHON to a Python that has the hippos package", python,
       std::generic_category().message(errno));
}

}  // namespace hh::cli
