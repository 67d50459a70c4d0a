// How dates and numbers are written in text. A table remembers what its inputs have shown, so that
// a later file with only values such as 01/02/2024 or 1.250 is read in the same way.
#pragma once

namespace hh {

// Each is set if it has been seen. A pair with both or neither settles nothing.
struct Notation {
  bool day_first = false;
  bool month_first = false;
  bool decimal_point = false;
  bool decimal_comma = false;

  Notation joined_with(Notation other) const {
    return {day_first || other.day_first, month_first || other.month_first,
            decimal_point || other.decimal_point, decimal_comma || other.decimal_comma};
  }

  // Keeps only the pairs of which `newer` shows nothing.
  Notation replaced_by(Notation newer) const {
    const Notation& dates = newer.day_first || newer.month_first ? newer : *this;
    const Notation& numbers = newer.decimal_point || newer.decimal_comma ? newer : *this;
    return {dates.day_first, dates.month_first, numbers.decimal_point, numbers.decimal_comma};
  }

  bool operator==(const Notation&) const = default;
};

}  // namespace hh
