#include "runtime/input/source/paths.hpp"

#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/input/source/s3_paths.hpp"
#include "runtime/s3/objects.hpp"

namespace hh {
namespace {

namespace fs = std::filesystem;

void add_file(std::string path, std::vector<std::string>& files) {
  check_room_for_file(files.size());
  files.push_back(std::move(path));
}

void add_folder(const std::string& folder, std::vector<std::string>& files) {
  const auto first = static_cast<std::ptrdiff_t>(files.size());
  // A loop of links ends at the system's limit on links in a path, as an error.
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::follow_directory_symlink),
       end;
       entry != end; ++entry) {
    if (is_hidden_name(entry->path().filename().native())) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory()) {
      add_file(entry->path(), files);
    }
  }
  if (std::ssize(files) == first) fail(Code::invalid, "folder {} has no files", in_quotes(folder));
  std::sort(files.begin() + first, files.end());
}

void add_existing(const std::string& path, std::vector<std::string>& files) {
  if (fs::is_directory(path)) {
    add_folder(path, files);
  } else {
    add_file(path, files);
  }
}

void add_matches(const std::string& pattern, std::vector<std::string>& files) {
  glob_t found{};
  const int status = ::glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, ::globfree);
  if (status != 0) fail(Code::invalid, "there is no file {}", in_quotes(pattern));
  std::vector<std::string> matches(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::ranges::sort(matches);
  for (const std::string& match : matches) add_existing(match, files);
}

// However the files were named, the log lies in a folder above them.
void refuse_table_files(const std::vector<std::string>& files) {
  std::set<fs::path> seen;
  std::error_code ignored;  // A folder that cannot be listed shows no log.
  for (const std::string& file : files) {
    if (!may_belong_to_table(file) || s3::is_url(file)) continue;
    for (fs::path folder = fs::canonical(file, ignored).parent_path(); seen.insert(folder).second;
         folder = folder.parent_path()) {
      const std::string place = in_quotes(folder.native());
      for (const char* log : {"_delta_log/", ".hoodie/"}) {
        if (fs::exists(folder / log, ignored)) refuse_table_log(place, log);
      }
      for (const auto& entry : fs::directory_iterator(folder / "metadata", ignored)) {
        refuse_table_log(place, "metadata/" + entry.path().filename().native());
      }
    }
  }
}

}  // namespace

void check_room_for_file(std::size_t files_so_far) {
  if (files_so_far >= max_input_files) {
    fail(Code::invalid, "one publish reads at most {} files; publish them in several parts",
         format_count(max_input_files));
  }
}

bool is_hidden_name(std::string_view name) {
  return name.starts_with('.') || name.starts_with("~$") ||
         (name.starts_with('_') && name.find('=') == name.npos);
}

bool may_belong_to_table(std::string_view file) {
  return file.ends_with(".parquet") || file.ends_with(".orc");
}

void refuse_table_log(std::string_view place, std::string_view entry) {
  const auto has = [path = '/' + std::string(entry)](std::string_view part) {
    return path.find(part) != std::string::npos;
  };
  const auto refuse = [&](std::string_view kind, std::string_view format) {
    fail(Code::invalid,
         "{} holds {} table, whose files also have deleted and replaced rows; write its current "
         "rows to a new folder and publish that, as with spark.read.format('{}').load(TABLE)"
         ".write.parquet(FOLDER)",
         place, kind, format);
  };
  if (has("/_delta_log/")) refuse("a Delta Lake", "delta");
  if (has("/.hoodie/")) refuse("a Hudi", "hudi");
  if (has("/metadata/") && has(".metadata.json")) refuse("an Iceberg", "iceberg");
}

std::vector<std::string> expand_paths(const std::vector<std::string>& paths) {
  if (paths.empty()) fail(Code::invalid, "there is no input; name a file, a folder or -");
  if (std::ranges::count(paths, "-") > 1) fail(Code::invalid, "- can be named only once");
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    if (path.find('\0') != std::string::npos) {
      fail(Code::invalid, "{} cannot name a file", in_quotes(path));
    }
    try {
      if (path == "-") {
        add_file(path, files);
      } else if (s3::is_url(path)) {
        add_s3_objects(path, files);
      } else if (fs::exists(path)) {
        add_existing(path, files);
      } else {
        add_matches(path, files);
      }
    } catch (const fs::filesystem_error& error) {
      fail(Code::io, "cannot read {}: {}",
           in_quotes(error.path1().empty() ? path : error.path1().string()),
           error.code().message());
    }
  }
  refuse_table_files(files);
  return files;
}

}  // namespace hh
