#include "runtime/input/paths.hpp"

#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

namespace fs = std::filesystem;

void add_file(std::string path, std::vector<std::string>& files) {
  if (files.size() == max_input_files) {
    fail(Code::invalid, "one publish reads at most {} files; publish them in several parts",
         format_count(max_input_files));
  }
  files.push_back(std::move(path));
}

void add_folder(const std::string& folder, std::vector<std::string>& files) {
  const auto first = static_cast<std::ptrdiff_t>(files.size());
  // A loop of links ends at the system's limit on links in a path, as an error.
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::follow_directory_symlink),
       end;
       entry != end; ++entry) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || name.starts_with('_')) {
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

}  // namespace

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
  return files;
}

}  // namespace hh
