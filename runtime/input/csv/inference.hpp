// From the shapes of a column's values to its type and reading. The result depends only on which
// shapes were seen, so a sample that has them all gives the same as the whole input.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/input/format.hpp"
#include "runtime/input/matching.hpp"

namespace hh::csv {

struct Conventions {
  std::optional<char> decimal_mark;  // The user's.
  std::optional<bool> month_first;   // The user's.
  char delimiter = ',';
  Notation remembered;  // The table's.
};

struct Decision {
  Reading reading;
  Shapes ambiguous = 0;      // Values of this shape leave `reading` a mere guess.
  bool from_memory = false;  // Only the table's notation settles `reading`.
};

std::vector<Decision> decide(std::span<const Shapes> shapes, std::span<const ColumnRule> rules,
                             const Conventions& conventions);

// What the values of the columns of numbers and dates show, with the user's say on them.
Notation notation_shown(std::span<const Shapes> shapes, std::span<const ColumnRule> rules,
                        const Conventions& conventions);

}  // namespace hh::csv
