#pragma once

#include <string>
#include <vector>

namespace hh {

constexpr std::size_t max_input_files = 100'000;

// The files that files, folders, globs and "-" stand for. A name that exists is never a glob.
// Folders are read in name order and to any depth, without names that start with '.' or '_'.
std::vector<std::string> expand_paths(const std::vector<std::string>& paths);

}  // namespace hh
