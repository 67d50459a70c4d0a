// One aggregate's running values, for all groups. Arrow's own kernels wrap integer sums silently
// and skip NaN in min and max, which SQL engines do not.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

enum class AggregateFunction : std::uint8_t { count, sum, min, max };

struct Aggregate {
  AggregateFunction function = AggregateFunction::count;
  std::optional<Column> column;  // None counts rows.

  // Throws `invalid` if there is no such function, or it does not take that column.
  static Aggregate parse(std::string_view function, std::optional<Column> column);
  Type result_type() const;
};

class Accumulator {
 public:
  using Groups = std::span<const std::uint32_t>;

  static std::unique_ptr<Accumulator> of(const Aggregate& aggregate);
  virtual ~Accumulator() = default;

  virtual void grow_to(std::size_t groups) = 0;
  // `groups` has each row's group. `values` is null if the aggregate has no column.
  virtual void add(const arrow::Array* values, Groups groups) = 0;
  virtual std::size_t bytes() const = 0;
  virtual std::shared_ptr<arrow::Array> results(Groups groups) const = 0;
};

}  // namespace hh
