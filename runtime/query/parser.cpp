#include "runtime/query/parser.hpp"

#include <array>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/query/exact_number.hpp"
#include "runtime/query/lexer.hpp"

namespace hh {
namespace {

using TokenForm = FilterToken::Form;

constexpr Comparison equals{.equal = true};
constexpr Comparison at_least{.equal = true, .greater = true};
constexpr Comparison at_most{.less = true, .equal = true};

std::optional<Comparison> comparison_of(const FilterToken& token) {
  if (token.is("=") || token.is("==")) return equals;
  if (token.is("<>") || token.is("!=")) return equals.negated_if(true);
  if (token.is("<")) return at_least.negated_if(true);
  if (token.is(">")) return at_most.negated_if(true);
  if (token.is("<=")) return at_most;
  if (token.is(">=")) return at_least;
  return std::nullopt;
}

bool is_reserved(const FilterToken& token) {
  constexpr std::array<std::string_view, 7> words{"and", "or",   "not",    "in",
                                                  "is",  "like", "between"};
  return std::ranges::any_of(words, [&](std::string_view word) { return token.is(word); });
}

// Recursive descent. `negated` says that an odd number of NOTs encloses what is being read; De
// Morgan's laws hold with three truth values too.
class FilterParser {
 public:
  FilterParser(std::string_view filter, const Schema& schema)
      : filter_(filter), schema_(schema), tokens_(tokenize_filter(filter)) {}

  Condition whole() {
    if (peek().form == TokenForm::end) return constant_condition(true);
    Condition condition = disjunction(false);
    if (peek().form != TokenForm::end) refuse(peek(), "expected AND, OR or the end");
    return condition;
  }

 private:
  const FilterToken& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }

  bool accept(std::string_view word) {
    const bool found = peek().is(word);
    next_ += found ? 1 : 0;
    return found;
  }

  void expect(std::string_view word, std::string_view expected) {
    if (!accept(word)) refuse(peek(), fmt::format("expected {}", expected));
  }

  [[noreturn]] void refuse(const FilterToken& token, std::string_view cause) const {
    fail_in_filter(filter_, token.source, cause);
  }

  template <class Build>
  Condition blaming(const FilterToken& token, const Build& build) const {
    try {
      return build();
    } catch (const Error& error) {
      refuse(token, error.what());
    }
  }

  Condition disjunction(bool negated) {
    std::vector<Condition> parts;
    do parts.push_back(conjunction(negated));
    while (accept("or"));
    return join_conditions(!negated, std::move(parts));
  }

  Condition conjunction(bool negated) {
    std::vector<Condition> parts;
    do parts.push_back(factor(negated));
    while (accept("and"));
    return join_conditions(negated, std::move(parts));
  }

  Condition factor(bool negated) {
    while (accept("not")) negated = !negated;
    if (!peek().is("(") || at_operand_in_parentheses()) return test(negated);
    if (++depth_ > max_filter_depth) {
      refuse(peek(), fmt::format("parentheses nest at most {} deep; a chain of ANDs or ORs needs "
                                 "none",
                                 max_filter_depth));
    }
    ++next_;
    Condition inner = disjunction(negated);
    expect(")", "AND, OR or a closing parenthesis");
    --depth_;
    return inner;
  }

  // Tells (a) = 1 from (a = 1).
  bool at_operand_in_parentheses() const {
    std::size_t opened = 0;
    while (opened < max_filter_depth - depth_ && peek(opened).is("(")) ++opened;
    const FilterToken& first = peek(opened);
    const bool two_tokens = first.is("-") || first.is("+") || moment_form(opened);
    const std::size_t after = opened + (two_tokens ? 2 : 1);
    for (std::size_t i = 0; i < opened; ++i) {
      if (!peek(after + i).is(")")) return false;
    }
    return opened > 0 && !first.is("(");
  }

  Condition test(bool negated) {
    const FilterToken& start = peek();
    const Operand left = operand();
    if (const auto comparison = comparison_of(peek())) {
      ++next_;
      return compared(left, comparison->negated_if(negated));
    }
    if (accept("is")) return is_test(start, left, negated != accept("not"));
    const bool infix_not = accept("not");
    if (accept("between")) return between(left, negated != infix_not);
    if (accept("in")) return in_list(column_before(start, left, "IN"), negated != infix_not);
    if (accept("like")) return like(column_before(start, left, "LIKE"), negated != infix_not);
    if (infix_not) refuse(peek(), "expected IN, BETWEEN or LIKE after NOT");
    if (!is_truth_value(left)) {
      refuse(peek(),
             "expected a comparison, IN, BETWEEN, LIKE or IS NULL; for arithmetic and "
             "functions, use hh sql");
    }
    return has_truth(left, !negated);
  }

  // Reads the right operand.
  Condition compared(const Operand& left, Comparison comparison) {
    const FilterToken& start = peek();
    const Operand right = operand();
    return blaming(start, [&] { return comparison_condition(left, comparison, right); });
  }

  static bool is_truth_value(const Operand& operand) {
    if (const auto* literal = std::get_if<Literal>(&operand)) {
      return literal->form == Literal::Form::boolean || literal->form == Literal::Form::null;
    }
    return std::get<const Column*>(operand)->type.kind == Kind::boolean;
  }

  static Condition has_truth(const Operand& operand, bool truth) {
    return comparison_condition(operand, equals,
                                Literal{Literal::Form::boolean, truth ? "true" : "false"});
  }

  Condition is_test(const FilterToken& start, const Operand& left, bool negated) {
    if (accept("null")) return null_condition(left, negated);
    const bool truth = accept("true");
    if (!truth) expect("false", "NULL, TRUE or FALSE after IS; compare values with =");
    if (!is_truth_value(left)) refuse(start, "IS TRUE and IS FALSE need a bool column");
    if (!negated) return has_truth(left, truth);
    return join_conditions(true, {has_truth(left, !truth), null_condition(left, false)});
  }

  Condition between(const Operand& left, bool negated) {
    std::vector<Condition> parts;
    parts.push_back(compared(left, at_least.negated_if(negated)));
    expect("and", "AND between the two bounds");
    parts.push_back(compared(left, at_most.negated_if(negated)));
    return join_conditions(negated, std::move(parts));
  }

  const Column& column_before(const FilterToken& start, const Operand& left,
                              std::string_view keyword) const {
    if (const auto* const* column = std::get_if<const Column*>(&left)) return **column;
    refuse(start, fmt::format("expected a column before {}", keyword));
  }

  Condition in_list(const Column& column, bool negated) {
    expect("(", "a list in parentheses after IN");
    std::vector<Condition> parts;
    do parts.push_back(compared(&column, equals.negated_if(negated)));
    while (accept(","));
    expect(")", "a comma or a closing parenthesis");
    return join_conditions(!negated, std::move(parts));
  }

  Condition like(const Column& column, bool negated) {
    const FilterToken& start = peek();
    const auto pattern = text_or_null("a pattern");
    const auto escape = accept("escape") ? text_or_null("one character") : "";
    if (!pattern || !escape) return constant_condition(false);
    return blaming(start, [&] { return like_condition(column, {*pattern, *escape}, negated); });
  }

  std::optional<std::string> text_or_null(std::string_view expected) {
    if (accept("null")) return std::nullopt;
    if (peek().form != TokenForm::text) {
      refuse(peek(), fmt::format("expected {} in 'single quotes'", expected));
    }
    return tokens_[next_++].unquoted();
  }

  Operand operand() {
    std::size_t opened = 0;
    while (accept("(")) ++opened;
    Operand inner = bare_operand();
    for (; opened > 0; --opened) expect(")", "a closing parenthesis");
    return inner;
  }

  // DATE, TIME and TIMESTAMP are keywords only before text, so columns can have these names.
  std::optional<Literal::Form> moment_form(std::size_t ahead) const {
    if (peek(ahead + 1).form != TokenForm::text) return std::nullopt;
    if (peek(ahead).is("date")) return Literal::Form::date;
    if (peek(ahead).is("time")) return Literal::Form::time;
    if (peek(ahead).is("timestamp")) return Literal::Form::timestamp;
    if (peek(ahead).is("timestamptz")) return Literal::Form::timestamptz;
    return std::nullopt;
  }

  Operand bare_operand() {
    const FilterToken& token = peek();
    if (token.form == TokenForm::number || token.is("-") || token.is("+")) return number();
    if (const auto form = moment_form(0)) {
      next_ += 2;
      return Literal{*form, tokens_[next_ - 1].unquoted()};
    }
    if (token.form == TokenForm::symbol || token.form == TokenForm::end || is_reserved(token)) {
      refuse(token, is_reserved(token) && schema_.find(token.source)
                        ? "this is a keyword; put the column's name in \"double quotes\""
                        : "expected a column or a value");
    }
    ++next_;
    if (token.form == TokenForm::text) return Literal{Literal::Form::text, token.unquoted()};
    if (token.form == TokenForm::hex) return Literal{Literal::Form::hex, token.unquoted()};
    if (token.is("null")) return Literal{};
    if (token.is("true") || token.is("false")) {
      return Literal{Literal::Form::boolean, fold_case(token.source)};
    }
    return &named_column(token);
  }

  Literal number() {
    std::string text = accept("-") ? "-" : "";
    if (text.empty()) accept("+");
    const FilterToken& token = peek();
    text += token.source;
    if (token.form != TokenForm::number || !ExactNumber::parse(text)) {
      refuse(token,
             "expected a number; text goes in 'single quotes', and a column name that "
             "starts with a digit in \"double quotes\"");
    }
    ++next_;
    return {Literal::Form::number, std::move(text)};
  }

  const Column& named_column(const FilterToken& token) const {
    const bool quoted = token.form == TokenForm::quoted_name;
    if (!quoted && peek().is("(")) refuse(token, "a filter has no functions; use hh sql for those");
    try {
      return schema_.column(quoted ? token.unquoted() : std::string(token.source));
    } catch (const Error& error) {
      refuse(token, fmt::format("{}; text goes in 'single quotes'{}", error.what(),
                                quoted ? "" : ", and a name with spaces in \"double quotes\""));
    }
  }

  std::string_view filter_;
  const Schema& schema_;
  std::vector<FilterToken> tokens_;
  std::size_t next_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace

Condition parse_filter(std::string_view filter, const Schema& schema) {
  if (filter.size() > max_filter_size) {
    fail(Code::invalid,
         "the filter has {} bytes and the limit is {}; join with a table of the "
         "values in hh sql instead",
         format_count(filter.size()), format_count(max_filter_size));
  }
  if (!is_utf8(filter)) {
    fail(Code::invalid, "the filter is not valid UTF-8; write other bytes as X'c0ff'");
  }
  return FilterParser(filter, schema).whole();
}

}  // namespace hh
