// A filter after binding. The parser pushes every NOT down into the tests, so a condition only
// ever has to say whether it is TRUE, and SQL's UNKNOWN needs no representation.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "runtime/query/like_pattern.hpp"
#include "runtime/query/literal.hpp"
#include "runtime/query/value_set.hpp"

namespace hh {

// An operator, as the outcomes that it accepts: <= is {true, true, false}.
struct Comparison {
  bool less = false;
  bool equal = false;
  bool greater = false;

  Comparison negated_if(bool negate) const {
    return {less != negate, equal != negate, greater != negate};
  }
  Comparison mirrored() const { return {greater, equal, less}; }
  bool accepts(std::strong_ordering order) const {
    if (std::is_eq(order)) return equal;
    return std::is_lt(order) ? less : greater;
  }
};

struct TestedColumn {
  ColumnId id{};
  Type type;
};

// Any mix of comparisons with constants, IN, BETWEEN and IS NULL on one column.
template <class Edge>
struct SetTest {
  TestedColumn column;
  ValueSet<Edge> values;
  bool accepts_null = false;
  std::size_t literals = 1;  // How many went into it.
  // The bucket hashes of all that it accepts, where those are few. Set by list_hashes.
  std::optional<std::vector<std::uint32_t>> hashes;

  // Enough for all that a filter spells out, and for a short range.
  std::size_t most_listed() const { return literals + 64; }
};

struct PairTest {
  TestedColumn left;
  TestedColumn right;
  Comparison comparison;
};

struct LikeTest {
  TestedColumn column;
  LikePattern pattern;
  bool negated = false;
};

struct Condition;

// OR if `any`, else AND. With no parts, those are FALSE and TRUE.
struct Junction {
  bool any = false;
  std::vector<Condition> parts;
};

struct Condition {
  // From cheap to dear, which is the order in which a junction tries its parts.
  std::variant<SetTest<Int128>, SetTest<std::string>, PairTest, Junction, LikeTest> test;

  std::optional<bool> constant() const;
};

using Operand = std::variant<const Column*, Literal>;

Condition constant_condition(bool value);
Condition null_condition(const Operand& operand, bool negated);
// These two throw `invalid` if the types do not fit.
Condition comparison_condition(const Operand& left, Comparison comparison, const Operand& right);
Condition like_condition(const Column& column, LikePattern pattern, bool negated);
Condition values_condition(const Column& column, const arrow::Array& values);  // Also NULL.
// Folds constants, and merges the set tests of each column into one.
Condition join_conditions(bool any, std::vector<Condition> parts);

// For std::visit.
template <class... Cases>
struct TestCases : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
TestCases(Cases...) -> TestCases<Cases...>;

}  // namespace hh
