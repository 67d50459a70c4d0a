#include "runtime/query/condition.hpp"

#include <map>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

template <class Edge>
Condition folded(SetTest<Edge> test) {
  if (test.values.edges.empty() && test.values.starts_inside == test.accepts_null) {
    return constant_condition(test.accepts_null);
  }
  return {std::move(test)};
}

// An edge at or beyond either end of the type's range divides nothing.
void add_edge(ValueSet<Int128>& set, Int128 edge, Type type) {
  const OrdinalRange range = ordinals_of(type);
  if (edge <= range.lowest) {
    set.starts_inside = !set.starts_inside;
  } else if (!set.edges.empty() && set.edges.back() == edge) {
    set.edges.pop_back();
  } else if (edge <= range.highest) {
    set.edges.push_back(edge);
  }
}

void add_edge(ValueSet<std::string>& set, std::string edge, Type /*type*/) {
  if (edge.empty()) {
    set.starts_inside = !set.starts_inside;
  } else {
    set.edges.push_back(std::move(edge));
  }
}

template <class Edge>
Condition set_condition(const Column& column, Comparison comparison, LiteralEdges<Edge> edges) {
  ValueSet<Edge> set{comparison.less, {}};
  if (comparison.less != comparison.equal) add_edge(set, std::move(edges.at_least), column.type);
  if (comparison.equal != comparison.greater) add_edge(set, std::move(edges.above), column.type);
  return folded(SetTest<Edge>{{column.id, column.type}, std::move(set)});
}

Condition literal_condition(const Column& column, Comparison comparison, const Literal& literal) {
  if (holds_bytes(column.type))
    return set_condition(column, comparison, byte_edges(literal, column));
  return set_condition(column, comparison, ordinal_edges(literal, column));
}

Condition pair_condition(const Column& left, Comparison comparison, const Column& right) {
  const auto both = [&](bool (*is)(const Type&)) { return is(left.type) && is(right.type); };
  if (left.type != right.type && !both(is_number) && !both(is_moment) && !both(holds_bytes)) {
    fail(Code::invalid, "column {} is {} and column {} is {}; use hh sql to cast one of them",
         in_quotes(left.name), type_name(left.type), in_quotes(right.name), type_name(right.type));
  }
  return {PairTest{{left.id, left.type}, {right.id, right.type}, comparison}};
}

bool is_null_literal(const Operand& operand) {
  const auto* literal = std::get_if<Literal>(&operand);
  return literal != nullptr && literal->form == Literal::Form::null;
}

void refuse_nested(const Operand& operand) {
  const auto* const* column = std::get_if<const Column*>(&operand);
  if (column == nullptr || !is_nested((*column)->type)) return;
  fail(Code::invalid, "column {} is {} and takes only IS [NOT] NULL; use hh sql to look inside it",
       in_quotes((*column)->name), in_quotes(type_name((*column)->type)));
}

// The set tests among a junction's parts, by column.
template <class Edge>
class SetTestGroups {
 public:
  bool take(Condition& part) {
    auto* test = std::get_if<SetTest<Edge>>(&part.test);
    if (test == nullptr) return false;
    const ColumnId column = test->column.id;
    groups_[column].push_back(std::move(*test));
    return true;
  }

  // In rounds of pairs, so that n tests take n log n steps.
  void merge_into(std::vector<Condition>& parts, bool any) {
    for (auto& [column, tests] : groups_) {
      for (std::size_t step = 1; step < tests.size(); step *= 2) {
        for (std::size_t i = 0; i + step < tests.size(); i += 2 * step) {
          SetTest<Edge>& a = tests[i];
          SetTest<Edge>& b = tests[i + step];
          a.values = merge_sets(std::move(a.values), std::move(b.values), any);
          a.accepts_null =
              any ? a.accepts_null || b.accepts_null : a.accepts_null && b.accepts_null;
          a.literals += b.literals;
        }
      }
      parts.push_back(folded(std::move(tests.front())));
    }
  }

 private:
  std::map<ColumnId, std::vector<SetTest<Edge>>> groups_;
};

}  // namespace

std::optional<bool> Condition::constant() const {
  const auto* junction = std::get_if<Junction>(&test);
  if (junction == nullptr || !junction->parts.empty()) return std::nullopt;
  return !junction->any;
}

Condition constant_condition(bool value) { return {Junction{!value, {}}}; }

Condition null_condition(const Operand& operand, bool negated) {
  if (std::holds_alternative<Literal>(operand)) {
    return constant_condition(is_null_literal(operand) != negated);
  }
  const Column& column = *std::get<const Column*>(operand);
  const TestedColumn tested{column.id, column.type};
  if (holds_bytes(column.type)) return {SetTest<std::string>{tested, {negated, {}}, !negated}};
  return {SetTest<Int128>{tested, {negated, {}}, !negated}};
}

Condition comparison_condition(const Operand& left, Comparison comparison, const Operand& right) {
  refuse_nested(left);
  refuse_nested(right);
  if (is_null_literal(left) || is_null_literal(right)) return constant_condition(false);
  return std::visit(
      TestCases{
          [&](const Column* a, const Column* b) { return pair_condition(*a, comparison, *b); },
          [&](const Column* a, const Literal& b) { return literal_condition(*a, comparison, b); },
          [&](const Literal& a, const Column* b) {
            return literal_condition(*b, comparison.mirrored(), a);
          },
          [&](const Literal& a, const Literal& b) {
            return constant_condition(comparison.accepts(compare_literals(a, b)));
          }},
      left, right);
}

// The prefix becomes a range, which statistics can prune by.
Condition like_condition(const Column& column, LikePattern pattern, bool negated) {
  refuse_nested(&column);
  if (column.type.kind != Kind::string) {
    fail(Code::invalid, "LIKE needs a string, but column {} is {}; use = or BETWEEN",
         in_quotes(column.name), type_name(column.type));
  }
  const std::string prefix = pattern.prefix();
  if (prefix.empty() && pattern.is_prefix_test()) {
    return negated ? constant_condition(false) : null_condition(&column, true);
  }
  std::vector<Condition> parts;
  if (pattern.is_exact() || !prefix.empty()) {
    std::string above = prefix;
    if (pattern.is_exact()) {
      above += '\0';
    } else {
      ++above.back();  // UTF-8 has no byte 0xff.
    }
    parts.push_back(set_condition(column, Comparison{.equal = true}.negated_if(negated),
                                  LiteralEdges<std::string>{prefix, above}));
  }
  if (!pattern.is_exact() && !pattern.is_prefix_test()) {
    parts.push_back({LikeTest{{column.id, column.type}, std::move(pattern), negated}});
  }
  return join_conditions(negated, std::move(parts));
}

Condition join_conditions(bool any, std::vector<Condition> parts) {
  if (parts.size() == 1) return std::move(parts.front());
  std::vector<Condition> kept;
  SetTestGroups<Int128> ordinal_tests;
  SetTestGroups<std::string> byte_tests;
  const auto add = [&](Condition& part) {
    if (!ordinal_tests.take(part) && !byte_tests.take(part)) kept.push_back(std::move(part));
  };
  for (Condition& part : parts) {
    if (auto* inner = std::get_if<Junction>(&part.test); inner != nullptr && inner->any == any) {
      std::ranges::for_each(inner->parts, add);
    } else {
      add(part);
    }
  }
  ordinal_tests.merge_into(kept, any);
  byte_tests.merge_into(kept, any);

  if (std::ranges::any_of(kept, [&](const Condition& part) { return part.constant() == any; })) {
    return constant_condition(any);
  }
  std::erase_if(kept, [](const Condition& part) { return part.constant().has_value(); });
  if (kept.size() == 1) return std::move(kept.front());
  std::ranges::stable_sort(kept, {}, [](const Condition& part) { return part.test.index(); });
  return {Junction{any, std::move(kept)}};
}

}  // namespace hh
