// Spark 2, Hive and Spark's LEGACY mode count days by the Julian calendar before 1582-10-15, and
// convert times before 1900 with Java's old zone rules. Read as they are, such values are shifted.
#pragma once

#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

constexpr std::int64_t first_gregorian_day = -141'427;  // 1582-10-15, in days since 1970.

struct OldCalendar {
  bool dates = false;
  bool instants = false;  // Timestamps with a zone. Spark never shifted those without.
  bool in_utc = false;    // The writer's zone, without which an old instant cannot be recovered.
};

// The rows as their writer meant them. `meant` is their schema, but with a zone on every instant.
// Throws `invalid`, with the column, for a value that cannot be recovered.
Batch in_todays_calendar(const Batch& rows, const arrow::Schema& meant, OldCalendar calendar);

}  // namespace hh
