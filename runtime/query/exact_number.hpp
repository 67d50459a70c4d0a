#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/model/types/type.hpp"

namespace hh {

// A number as it was written, with any count of digits: sign × 0.digits × 10^point.
class ExactNumber {
 public:
  static std::optional<ExactNumber> parse(std::string_view text);

  struct Floor {
    Int128 value = 0;
    bool exact = true;
  };
  // The number × 10^scale, rounded down, and clamped to ±10^38.
  Floor floor(int scale) const;

  std::strong_ordering compare(const ExactNumber& other) const;

 private:
  int sign_ = 0;
  std::string digits_;  // No zero at either end.
  std::int64_t point_ = 0;
};

}  // namespace hh
