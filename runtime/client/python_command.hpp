// How our programs run a module of the Python package.
#pragma once

#include <string>
#include <vector>

namespace hh {

// The program and its first arguments; the module's own may follow.
std::vector<std::string> python_command(const std::string& module);

}  // namespace hh
