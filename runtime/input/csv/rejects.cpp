#include "runtime/input/csv/rejects.hpp"

#include <unistd.h>

#include <filesystem>

#include "runtime/base/text.hpp"

namespace hh {

void Rejects::add(InputPosition start, std::string_view row, const std::string& reason) {
  constexpr std::size_t most_reasons = 10;
  if (last_ && start <= *last_) return;
  rows_.append(std::string(row) + '\n');
  last_ = start;
  ++count_;
  if (reasons_.size() < most_reasons) reasons_.push_back(reason);
}

void check_rejects_path(const std::string& path, const std::vector<std::string>& inputs) {
  namespace fs = std::filesystem;
  std::error_code absent;
  const bool exists = fs::exists(path, absent);
  for (std::size_t i = 0; exists && i < inputs.size(); ++i) {
    if (fs::equivalent(path, inputs[i] == "-" ? "/dev/stdin" : inputs[i], absent)) {
      fail(Code::invalid, "--rejects {} is also an input, and would be overwritten; name another",
           in_quotes(path));
    }
  }
  const fs::path folder = fs::absolute(path, absent).parent_path();
  if (path == "-" || fs::is_directory(path, absent) ||
      ::access(exists ? path.c_str() : folder.c_str(), W_OK) != 0) {
    fail(Code::invalid, "--rejects {} is not a file that can be written", in_quotes(path));
  }
}

}  // namespace hh
