#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hh {

constexpr std::size_t max_input_files = 100'000;

// The files that "-" and files, folders and globs stand for, here or in S3. A name that exists is
// never a glob.
// Folders are read in name order and to any depth, without names that start with '.' or '_'.
// Throws `invalid` for a data file of a Delta Lake, Iceberg or Hudi table.
std::vector<std::string> expand_paths(const std::vector<std::string>& paths);

void check_room_for_file(std::size_t files_so_far);  // Throws `invalid` at the limit.

// Whether a file or folder of this name holds no rows, as _SUCCESS, .crc files and the
// ~$ locks of open workbooks do not.
bool is_hidden_name(std::string_view name);

bool may_belong_to_table(std::string_view file);  // Of one of those three, by its name.

// Throws `invalid` if `entry`, a path relative to the folder that `place` names, is part of the log
// of a Delta Lake, Iceberg or Hudi table.
void refuse_table_log(std::string_view place, std::string_view entry);

}  // namespace hh
