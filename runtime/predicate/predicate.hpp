#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/table/part.hpp"

namespace hh {

// A --where expression bound to a schema. Immutable, cheap to copy and thread-safe.
class Predicate {
 public:
  Predicate() = default;  // True for every row.
  // Blank text is true for every row. Throws `invalid`, naming the place and the cause.
  static Predicate parse(std::string_view text, const Schema& schema);

  // The buckets of `key` that can hold a matching row, ascending; nullopt if any can.
  std::optional<std::vector<Bucket>> buckets(const Key& key) const;

  // False only if the part's cell or statistics prove that no row matches.
  bool may_match(const Layout& layout, const Part& part) const;
};

}  // namespace hh
