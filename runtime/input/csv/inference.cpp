#include "runtime/input/csv/inference.hpp"

namespace hh::csv {
namespace {

std::optional<char> mark_of(Notation notation) {
  if (notation.decimal_point == notation.decimal_comma) return std::nullopt;
  return notation.decimal_point ? '.' : ',';
}

// What a column can go by if its own values leave a doubt.
struct Hints {
  Hints(Notation shown, Notation remembered) : mark(mark_of(shown)) {
    // The table's notation counts only while no column of the input contradicts it.
    const Notation all = shown.joined_with(remembered);
    if (!mark) {
      mark = mark_of(all);
      mark_is_remembered = mark.has_value();
    }
    if (all.day_first != all.month_first && (remembered.day_first || remembered.month_first))
      month_first = all.month_first;
  }

  std::optional<char> mark;
  bool mark_is_remembered = false;
  std::optional<bool> month_first;
};

void choose_mark(Shapes shapes, const Conventions& conventions, const Hints& hints,
                 Decision& decision) {
  const std::optional<char> common = hints.mark;
  const bool is_usual = common == '.' && conventions.delimiter == ',';
  decision.from_memory = hints.mark_is_remembered && !is_usual && !conventions.decimal_mark &&
                         !has(shapes, shape::point_number | shape::comma_number) &&
                         has(shapes, shape::point_or_group | shape::comma_or_group);
  char& mark = decision.reading.decimal_mark;
  const bool semicolons = conventions.delimiter == ';';
  if (conventions.decimal_mark) {
    mark = *conventions.decimal_mark;
  } else if (has(shapes, shape::point_number)) {
    mark = '.';
  } else if (has(shapes, shape::comma_number) ||
             (has(shapes, shape::dotted) && (semicolons || common == ','))) {
    mark = ',';
  } else if (has(shapes, shape::comma_or_group)) {
    mark = common.value_or('.');
    if (!common && conventions.delimiter != ',') decision.ambiguous = shape::comma_or_group;
  } else if (has(shapes, shape::point_or_group)) {
    // Where the comma is the decimal mark, programs delimit with something else.
    const bool commas = conventions.delimiter == ',';
    if (!commas && common == ',') {
      mark = ',';
    } else if (commas ? common == ',' : !common) {
      decision.ambiguous = shape::point_or_group;
    }
  }
}

void choose_order(Shapes shapes, const Conventions& conventions, const Hints& hints,
                  Decision& decision) {
  const bool day_first = has(shapes, shape::day_first);
  const bool month_first = has(shapes, shape::month_first);
  decision.reading.month_first = conventions.month_first.value_or(month_first && !day_first);
  if (conventions.month_first || day_first || month_first || !has(shapes, shape::any_order)) return;
  if (hints.month_first) {
    decision.reading.month_first = *hints.month_first;
    decision.from_memory = true;
  } else {
    decision.ambiguous = shape::any_order;
  }
}

Kind number_kind(Shapes shapes, char mark) {
  const bool point = mark == '.';
  if (has(shapes, point ? shape::comma_number | shape::dotted : shape::point_number)) {
    return Kind::string;
  }
  if (!has(shapes, shape::fraction | (point ? shape::point_or_group : shape::comma_or_group))) {
    return Kind::int64;
  }
  return has(shapes, shape::beyond_float | shape::rounded) ? Kind::string : Kind::float64;
}

Kind moment_kind(Shapes shapes) {
  if (has(shapes, shape::zone)) {
    return has(shapes, shape::no_zone | shape::number_or_date) ? Kind::string : Kind::timestamptz;
  }
  return has(shapes, shape::time) ? Kind::timestamp : Kind::date;
}

Decision decide_column(Shapes shapes, const ColumnRule& rule, const Conventions& conventions,
                       const Hints& hints) {
  Decision decision{.reading = {.strict = rule.strict}};
  Type& type = decision.reading.type;
  if (rule.type) {
    type = *rule.type;
    if (is_number(type)) choose_mark(shapes, conventions, hints, decision);
    if (is_moment(type)) choose_order(shapes, conventions, hints, decision);
    return decision;
  }
  if (proves_text(shapes)) return decision;
  if (has(shapes, shape::numbers)) {
    choose_mark(shapes, conventions, hints, decision);
    type.kind = number_kind(shapes, decision.reading.decimal_mark);
  } else if (has(shapes, shape::boolean)) {
    if (!has(shapes, shape::number_or_date)) type.kind = Kind::boolean;
  } else if (has(shapes, shape::time_of_day)) {
    if (!has(shapes, shape::number_or_date)) type.kind = Kind::time;
  } else if (has(shapes, shape::dates | shape::number_or_date)) {
    choose_order(shapes, conventions, hints, decision);
    type.kind = moment_kind(shapes);
  }
  return type.kind == Kind::string ? Decision{.reading = {.strict = rule.strict}} : decision;
}

}  // namespace

std::vector<Decision> decide(std::span<const Shapes> shapes, std::span<const ColumnRule> rules,
                             const Conventions& conventions) {
  const Hints hints(notation_shown(shapes, rules, conventions), conventions.remembered);
  std::vector<Decision> decisions;
  decisions.reserve(shapes.size());
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    decisions.push_back(decide_column(shapes[i], rules[i], conventions, hints));
  }
  return decisions;
}

Notation notation_shown(std::span<const Shapes> shapes, std::span<const ColumnRule> rules,
                        const Conventions& conventions) {
  Shapes numbers = 0;
  Shapes dates = 0;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const std::optional<Type>& type = rules[i].type;
    if (type ? is_number(*type) : !proves_text(shapes[i])) numbers |= shapes[i];
    if (type ? is_moment(*type) : !proves_text(shapes[i])) dates |= shapes[i];
  }
  Notation shown{has(dates, shape::day_first), has(dates, shape::month_first),
                 has(numbers, shape::point_number), has(numbers, shape::comma_number)};
  if (conventions.month_first && has(dates, shape::dates)) {
    shown.month_first = *conventions.month_first;
    shown.day_first = !shown.month_first;
  }
  if (conventions.decimal_mark && has(numbers, shape::numbers & ~shape::number)) {
    shown.decimal_point = conventions.decimal_mark == '.';
    shown.decimal_comma = !shown.decimal_point;
  }
  return shown;
}

}  // namespace hh::csv
