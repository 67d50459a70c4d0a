// Random filters against a model that takes a row at a time. The model neither parses nor casts:
// each type has a ladder of constants in ascending order, and it compares their rungs.
#include <doctest/doctest.h>

#include <cmath>
#include <functional>
#include <random>

#include "test/runtime/query/test_rows.hpp"
#include "test/support/buckets.hpp"

namespace hh {
namespace {

struct Rung {
  std::string sql;
  std::vector<Value> values;  // None if the type has no such value; several if they are equal.
};

struct Ladder {
  Type type;
  std::vector<Rung> rungs;
};

template <class Integer>
Ladder integer_ladder(Kind kind) {
  const std::int64_t lowest = std::numeric_limits<Integer>::min();
  const std::int64_t highest = std::numeric_limits<Integer>::max();
  Ladder ladder{{kind}, {{"-1e50"}, {std::to_string(lowest), {lowest}}, {"-30.5"}}};
  for (std::int64_t i = -30; i < 30; i += i % 4 == 0 ? 1 : 2) {
    ladder.rungs.push_back({std::to_string(i * (i > 9 ? 1000 : 1)), {i * (i > 9 ? 1000 : 1)}});
    if (i == 0) ladder.rungs.push_back({"0.5"});
  }
  ladder.rungs.push_back({std::to_string(highest), {highest}});
  ladder.rungs.push_back({"9223372036854775808"});
  return ladder;
}

template <class Real>
Ladder real_ladder(Kind kind) {
  Ladder ladder{{kind}, {{"'-Infinity'", {-HUGE_VAL}}, {"-1.5", {-1.5}}, {"-0.0", {0.0, -0.0}}}};
  for (int i = 1; i < 20; ++i) {
    ladder.rungs.push_back({fmt::format("{}.{}", i / 10, i % 10), {double{Real(i) / 10}}});
  }
  ladder.rungs.push_back({"'Infinity'", {HUGE_VAL}});
  ladder.rungs.push_back({"'NaN'", {std::nan(""), -std::nan("7")}});
  return ladder;
}

Ladder decimal_ladder() {
  Ladder ladder{decimal_type(38, 2),
                {{"-1e36"}, {"-1e18", {Int128{-1'000'000'000'000'000'000} * 100}}}};
  for (int i = -12; i < 12; ++i) {
    ladder.rungs.push_back({fmt::format("{:.2f}", i * 0.16), {Int128{i} * 16}});
    if (i % 3 == 0) ladder.rungs.push_back({fmt::format("{:.3f}", i * 0.16 + 0.001)});
  }
  return ladder;
}

Ladder string_ladder() {
  using namespace std::string_literals;
  const std::string tail(300, 'b');
  Ladder ladder{{Kind::string}, {}};
  for (const std::string& text : {""s,   "\0"s,  "%"s,    "A"s,       "_"s,
                                  "a"s,  "a\0"s, "a%b"s,  "aa"s,      "aab"s,
                                  "ab"s, "aba"s, "abab"s, "a" + tail, "a" + tail + "é",
                                  "aé"s, "aéb"s, "b"s,    "ba"s,      "é"s,
                                  "éa"s, "éé"s,  "🦛"s,   "🦛b"s}) {
    ladder.rungs.push_back({"'" + text + "'", {text}});
  }
  return ladder;
}

const std::vector<Ladder>& ladders() {
  using I = std::int64_t;
  static const std::vector<Ladder> all{
      integer_ladder<std::int32_t>(Kind::int32),
      integer_ladder<std::int64_t>(Kind::int64),
      real_ladder<float>(Kind::float32),
      real_ladder<double>(Kind::float64),
      decimal_ladder(),
      {{Kind::boolean}, {{"FALSE", {I{0}}}, {"TRUE", {I{1}}}}},
      {{Kind::date},
       {{"'1969-12-31'", {I{-1}}},
        {"TIMESTAMP '1969-12-31 23:00'"},
        {"DATE '1970-01-01'", {I{0}}}}},
      {{Kind::timestamp},
       {{"'1969-12-31 23:59:59.999999'", {I{-1}}}, {"DATE '1970-01-01'", {I{0}}}}},
      {{Kind::binary}, {{"X''", {""}}, {"'a'", {"a"}}, {"X'80'", {"\x80"}}, {"'\\xff'", {"\xff"}}}},
      string_ladder()};
  return all;
}

// Columns 2n and 2n + 1 share a ladder.
const Ladder& ladder_of(std::size_t column) { return ladders()[column / 2]; }
std::size_t column_count() { return 2 * ladders().size(); }

constexpr int null_rung = -1;
struct Field {
  int rung = null_rung;
  Value value;
};
using Row = std::vector<Field>;

// In this order, AND is the least, OR the greatest and NOT the mirror image.
enum Truth : std::uint8_t { no, unknown, yes };
Truth truth(bool value) { return value ? yes : no; }

struct Filter {
  std::string sql;
  std::function<Truth(const Row&)> judge;
};

bool naive_like(std::string_view text, std::span<const std::string_view> pattern) {
  if (pattern.empty()) return text.empty();
  const auto lead = text.empty() ? 0 : std::countl_one(static_cast<unsigned char>(text[0]));
  const auto rest = text.empty() ? text : text.substr(static_cast<std::size_t>(std::max(lead, 1)));
  if (pattern[0] == "%") {
    return naive_like(text, pattern.subspan(1)) || (!text.empty() && naive_like(rest, pattern));
  }
  const auto wanted = pattern[0].substr(pattern[0].starts_with('!') ? 1 : 0);
  return !text.empty() && (pattern[0] == "_" || text.starts_with(wanted)) &&
         naive_like(rest, pattern.subspan(1));
}

class Generator {
 public:
  explicit Generator(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }

  // Neighbouring values, as in a page, so that statistics have something to say.
  std::vector<Row> rows(std::size_t count) {
    std::vector<Row> rows(count, Row(column_count()));
    for (std::size_t c = 0; c < column_count(); ++c) {
      const auto& rungs = ladder_of(c).rungs;
      const std::size_t first = below(rungs.size());
      const std::size_t width = count > 100 ? rungs.size() : 1 + below(4);
      const std::size_t null_odds = below(3);
      for (Row& row : rows) {
        const std::size_t rung = (first + below(width)) % rungs.size();
        const auto& values = rungs[rung].values;
        if (values.empty() || below(5) < null_odds) continue;
        row[c] = {static_cast<int>(rung), values[below(values.size())]};
      }
    }
    return rows;
  }

  // Mostly on `focus`, so that tests on one column meet.
  Filter filter(std::size_t depth, std::size_t focus) {
    if (below(5) == 0) return negation(filter(depth, focus));
    if (depth == 0) return test(below(3) == 0 ? below(column_count()) : focus);
    const bool any = below(2) == 0;
    return junction(any, {filter(depth - 1, focus), filter(below(depth), focus)});
  }

 private:
  struct Term {
    std::string sql;
    std::function<int(const Row&)> rung;
  };

  static Term column_term(std::size_t c) {
    return {fmt::format("c{}", c), [c](const Row& row) { return row[c].rung; }};
  }

  Term other_term(std::size_t c, std::size_t odds_of_no_constant = 10) {
    if (below(odds_of_no_constant) == 0) return column_term(c ^ 1);
    const auto& rungs = ladder_of(c).rungs;
    if (below(2 * odds_of_no_constant) == 0) return {"NULL", [](const Row&) { return null_rung; }};
    const std::size_t rung = below(rungs.size());
    return {rungs[rung].sql, [rung](const Row&) { return static_cast<int>(rung); }};
  }

  static Filter comparison(const Term& a, std::string_view op, const Term& b) {
    return {fmt::format("{} {} {}", a.sql, op, b.sql), [=](const Row& row) {
              const int x = a.rung(row);
              const int y = b.rung(row);
              if (x == null_rung || y == null_rung) return unknown;
              return truth(op.find(x == y ? '=' : (x < y ? '<' : '>')) != std::string_view::npos);
            }};
  }

  static Filter negation(const Filter& inner) {
    return {"NOT " + inner.sql,
            [judge = inner.judge](const Row& row) { return static_cast<Truth>(yes - judge(row)); }};
  }

  static Filter junction(bool any, const std::vector<Filter>& parts) {
    std::string sql;
    for (const Filter& part : parts)
      sql += (sql.empty() ? "(" : (any ? " OR " : " AND ")) + part.sql;
    return {sql + ")", [=](const Row& row) {
              Truth all = truth(!any);
              for (const Filter& part : parts) {
                all = any ? std::max(all, part.judge(row)) : std::min(all, part.judge(row));
              }
              return all;
            }};
  }

  Filter infix(std::size_t c, std::string_view before, const std::string& sql,
               const Filter& meaning) {
    if (below(3) != 0) return {fmt::format("c{} {}{}", c, before, sql), meaning.judge};
    return {fmt::format("c{} {}NOT {}", c, before, sql), negation(meaning).judge};
  }

  Filter in_list(std::size_t c) {
    std::string list;
    std::vector<Filter> parts;
    const std::size_t count = 1 + below(below(2) == 0 ? 3 : 25);
    while (parts.size() < count) {
      const Term item = other_term(c, 10 * count);
      list += (list.empty() ? "" : ", ") + item.sql;
      parts.push_back(comparison(column_term(c), "=", item));
    }
    return infix(c, "", "IN (" + list + ")", junction(true, parts));
  }

  Filter like(std::size_t c) {
    constexpr std::array<std::string_view, 10> symbols{"%", "%", "_",  "a",  "a",
                                                       "b", "é", "🦛", "!%", "!_"};
    std::vector<std::string_view> pattern(below(5));
    std::string text;
    for (auto& symbol : pattern) text += symbol = symbols[below(symbols.size())];
    const auto judge = [=](const Row& row) {
      if (row[c].rung == null_rung) return unknown;
      return truth(naive_like(std::get<std::string>(row[c].value), pattern));
    };
    return infix(c, "", "LIKE '" + text + "' ESCAPE '!'", {"", judge});
  }

  Filter test(std::size_t c) {
    if (ladder_of(c).type.kind == Kind::string && below(2) == 0) return like(c);
    const Term column = column_term(c);
    const Term other = other_term(c);
    constexpr std::array<std::string_view, 7> ops{"=", "=", "<>", "<", "<=", ">", ">="};
    switch (below(6)) {
      case 0:
        return infix(c, "IS ", "NULL",
                     {"", [c](const Row& row) { return truth(row[c].rung == null_rung); }});
      case 1:
        return in_list(c);
      case 2: {
        const Term upper = other_term(c);
        return infix(
            c, "", "BETWEEN " + other.sql + " AND " + upper.sql,
            junction(false, {comparison(column, ">=", other), comparison(column, "<=", upper)}));
      }
      case 3:
        return comparison(other, ops[below(ops.size())], column);
      default:
        return comparison(column, ops[below(ops.size())], other);
    }
  }

  std::mt19937_64 random_;
};

TestRows as_arrays(const std::vector<Row>& rows) {
  TestRows arrays;
  for (std::size_t c = 0; c < column_count(); ++c) {
    std::vector<Value> values(rows.size());
    std::ranges::transform(rows, values.begin(), [c](const Row& row) { return row[c].value; });
    arrays.add(fmt::format("c{}", c), ladder_of(c).type, values);
  }
  return arrays;
}

ColumnStats exact_stats(const std::vector<Row>& rows, std::size_t c, ColumnId id) {
  ColumnStats stats{id};
  std::vector<Field> fields;
  for (const Row& row : rows) {
    const auto* real = std::get_if<double>(&row[c].value);
    if (row[c].rung == null_rung) {
      ++stats.nulls;
    } else if (real != nullptr && std::isnan(*real)) {
      ++stats.nans;
    } else {
      fields.push_back(row[c]);
    }
  }
  if (fields.empty()) return stats;
  stats.lower = std::ranges::min(fields, {}, &Field::rung).value;
  stats.upper = std::ranges::max(fields, {}, &Field::rung).value;
  return stats;
}

// Each fact is sometimes missing or loose, as in real files.
std::vector<ColumnStats> stats_of(const std::vector<Row>& rows, const Schema& schema,
                                  Generator& generator) {
  const auto sometimes = [&] { return generator.below(10) == 0; };
  std::vector<ColumnStats> all;
  for (std::size_t c = 0; c < column_count(); ++c) {
    ColumnStats stats = exact_stats(rows, c, schema.columns[c].id);
    if (sometimes()) stats.nulls = unknown_count;
    if (sometimes()) stats.nans = unknown_count;
    if (sometimes()) stats.lower = {};
    if (sometimes()) stats.upper = {};
    if (auto* text = std::get_if<std::string>(&stats.lower); text != nullptr && sometimes()) {
      text->resize(text->size() / 2);
    }
    if (!sometimes()) all.push_back(stats);
  }
  return all;
}

std::vector<std::uint32_t> model_matches(const Filter& filter, const std::vector<Row>& rows) {
  std::vector<std::uint32_t> matches;
  for (std::uint32_t row = 0; row < rows.size(); ++row) {
    if (filter.judge(rows[row]) == yes) matches.push_back(row);
  }
  return matches;
}

}  // namespace

TEST_CASE("matching_rows agrees with the model") {
  for (const std::size_t row_count : {0, 1, 150, 4200}) {
    Generator generator(row_count);
    const std::vector<Row> rows = generator.rows(row_count);
    const TestRows arrays = as_arrays(rows);
    for (std::size_t round = 0; round < (row_count == 150 ? 4000 : 100); ++round) {
      const Filter filter = generator.filter(generator.below(4), round % column_count());
      INFO(row_count, " rows, ", filter.sql);
      REQUIRE(arrays.matching(Predicate::parse(filter.sql, arrays.schema)) ==
              model_matches(filter, rows));
    }
  }
}

TEST_CASE("statistics never exclude a matching row, and exclude most pages without one") {
  const Schema schema = as_arrays({}).schema;
  std::size_t fruitless = 0;
  std::size_t pruned = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Generator generator(seed);
    const std::vector<Row> rows = generator.rows(1 + generator.below(6));
    const std::vector<ColumnStats> stats = stats_of(rows, schema, generator);
    const Part part{.rows = rows.size(), .stats = PartStats(stats)};
    for (std::size_t c = 0; c < column_count(); ++c) {
      const Filter filter = generator.filter(generator.below(3), c);
      INFO("seed ", seed, ", ", filter.sql);
      const Predicate predicate = Predicate::parse(filter.sql, schema);
      const bool may = predicate.may_match(stats, rows.size());
      const bool does = !model_matches(filter, rows).empty();
      REQUIRE(may >= does);
      REQUIRE(predicate.may_match(Layout{schema}, part) == may);
      fruitless += does ? 0 : 1;
      pruned += may ? 0 : 1;
    }
  }
  CHECK(pruned > fruitless / 2);
}

TEST_CASE("buckets and cells never exclude a matching row, and often exclude others") {
  Generator generator(7);
  const std::vector<Row> rows = generator.rows(120);
  Layout layout{as_arrays({}).schema};
  std::size_t pruned_rows = 0;
  for (std::size_t round = 0; round < 2000; ++round) {
    const std::array columns{round % column_count(), (round + 1 + round % 7) % column_count()};
    layout.keys.clear();
    for (const std::size_t c : columns) {
      const std::uint32_t hash = hash_value(ladder_of(c).type, rows[round % rows.size()][c].value);
      const auto pins = hash == 0 ? std::vector<Pin>() : std::vector<Pin>{{hash, Bucket{5}}};
      layout.keys.push_back({layout.schema.columns[c].id, {ladder_of(c).type, 64, pins}});
    }
    const Filter filter = generator.filter(generator.below(3), columns[0]);
    INFO(filter.sql);
    const Predicate predicate = Predicate::parse(filter.sql, layout.schema);
    const auto buckets = predicate.buckets(layout.keys[0]);
    for (const Row& row : rows) {
      const Part part{.box = {{bucket_of(layout.keys[0].sharding, row[columns[0]].value),
                               bucket_of(layout.keys[1].sharding, row[columns[1]].value)}},
                      .rows = 1};
      const bool listed = !buckets || std::ranges::binary_search(*buckets, part.box.cell[0]);
      const bool may = predicate.may_match(layout, part);
      REQUIRE((listed >= may && may >= (filter.judge(row) == yes)));
      pruned_rows += listed ? 0 : 1;
    }
  }
  CHECK(pruned_rows > 2000 * rows.size() / 10);
}

}  // namespace hh
