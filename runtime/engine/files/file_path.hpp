// The paths of a project's files. Folders exist only through the files in them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/bytes.hpp"

namespace hh {

constexpr std::uint64_t most_file_bytes = 2 * gib;

// Both give the form that is stored, and throw `invalid` unless it is in one of the three folders.
std::string file_path(std::string_view given);
std::string file_or_folder_path(std::string_view given);  // It may end with a slash.

std::vector<std::string> folders_above(std::string_view path);

}  // namespace hh
