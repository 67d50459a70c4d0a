#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/input/input.hpp"
#include "runtime/input/source/source.hpp"

namespace hh {

// The rows that --rejects sets aside. They wait in a temporary file until the input has been read.
class Rejects {
 public:
  // Rows come in the input's order. One that is met again, after a seek, is ignored.
  void add(InputPosition start, std::string_view row, const std::string& reason);

  std::uint64_t count() const { return count_; }
  const std::vector<std::string>& first_reasons() const { return reasons_; }
  void save(const std::string& path) const { rows_.copy_to(path); }

 private:
  Spool rows_;
  std::uint64_t count_ = 0;
  std::optional<InputPosition> last_;
  std::vector<std::string> reasons_;
};

// Throws `invalid` if `path` is one of `inputs`, under any name, or cannot be written.
void check_rejects_path(const std::string& path, const std::vector<std::string>& inputs);

}  // namespace hh
