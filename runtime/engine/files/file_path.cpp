#include "runtime/engine/files/file_path.hpp"

#include <algorithm>
#include <ranges>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

// Notebook servers keep the files on a disk, so these are a file system's limits.
constexpr std::size_t most_path_bytes = 1024;
constexpr std::size_t most_path_segment_bytes = 255;

}  // namespace

std::string file_or_folder_path(std::string_view given) {
  const std::string_view path = given.substr(0, given.size() - (given.ends_with('/') ? 1 : 0));
  const auto refuse = [&](std::string_view why) {
    fail(Code::invalid, "{} is not the path of a project's file: {}", in_quotes(given), why);
  };
  const std::string_view top = path.substr(0, path.find('/'));
  if (top != "Resources" && top != "Logs" && top != "Notebooks")
    refuse("it must begin with Resources/, Logs/ or Notebooks/");
  if (path.size() > most_path_bytes) refuse(fmt::format("it is over {} bytes", most_path_bytes));
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7f; };
  if (!is_utf8(path) || std::ranges::any_of(path, is_control))
    refuse("it has a control character, or is not UTF-8");
  for (const auto piece : std::views::split(path, '/')) {
    const std::string_view name(piece.begin(), piece.end());
    if (name.empty() || name == "." || name == "..") refuse("a name in it is empty, '.' or '..'");
    if (name.size() > most_path_segment_bytes)
      refuse(fmt::format("a name in it is over {} bytes", most_path_segment_bytes));
  }
  return std::string(path);
}

std::string file_path(std::string_view given) {
  std::string path = file_or_folder_path(given);
  if (path != given || path.find('/') == path.npos)
    fail(Code::invalid, "{} is a folder; add the name of a file", in_quotes(given));
  return path;
}

std::vector<std::string> folders_above(std::string_view path) {
  std::vector<std::string> folders;
  for (auto slash = path.find('/'); slash != path.npos; slash = path.find('/', slash + 1))
    folders.emplace_back(path.substr(0, slash));
  return folders;
}

}  // namespace hh
