#include <arrow/array/array_binary.h>
#include <arrow/scalar.h>
#include <fmt/format.h>

#include <map>

#include "runtime/parquet/block_pruning.hpp"
#include "test/runtime/parquet/scanned_part.hpp"

namespace hh::sample {
namespace {

std::string quoted_text(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' ? 2 : 1, c);
  return quoted + "'";
}

// Writes filters whose literals are values of the rows, mostly from where a bound comes from.
class FilterWriter {
 public:
  FilterWriter(const Schema& schema, Batch rows, Random& random)
      : schema_(schema), rows_(std::move(rows)), random_(random) {}

  std::string filter(int depth) {
    switch (depth == 0 ? 0 : below(3)) {
      case 0:
        return test(static_cast<int>(below(rows_->num_columns())));
      case 1:
        return "NOT (" + filter(depth - 1) + ")";
      default:
        std::string left = filter(depth - 1);
        left += below(2) == 0 ? ") AND (" : ") OR (";
        return "(" + left + filter(depth - 1) + ")";
    }
  }

  std::string test(int column) {
    const std::string& name = schema_.columns[column].name;
    const std::string_view negation = below(3) == 0 ? "NOT " : "";
    const std::string a = literal(column);
    const std::string b = literal(column);
    switch (below(8)) {
      case 0:
        return fmt::format("{} IS {}NULL", name, below(2) == 0 ? "NOT " : "");
      case 1:
        return fmt::format("{} {}IN ({}, {})", name, negation, a, b);
      case 2:
        return fmt::format("{} {}BETWEEN {} AND {}", name, negation, a, b);
      case 3:
      case 4:
        if (schema_.columns[column].type.kind != Kind::string) return name + " = " + a;
        return fmt::format("{} {}LIKE {}", name, negation, pattern(column));
      default:
        constexpr std::array operators{"=", "<>", "<", "<=", ">", ">="};
        return fmt::format("{} {} {}", name, operators[below(operators.size())], a);
    }
  }

 private:
  std::int64_t below(std::uint64_t limit) { return static_cast<std::int64_t>(random_() % limit); }

  std::int64_t some_row() {
    const std::int64_t rows = rows_->num_rows();
    if (below(2) == 0) return below(rows);
    const std::int64_t page_start = below(2) == 0 ? 0 : below(rows) / 4096 * 4096;
    return (page_start + rows + below(8) - 4) % rows;
  }

  std::string literal(int column) {
    const auto value = unwrap(rows_->column(column)->GetScalar(some_row()));
    if (!value->is_valid) return "NULL";
    switch (schema_.columns[column].type.kind) {
      case Kind::binary: {
        const std::string_view bytes = static_cast<const arrow::BinaryScalar&>(*value).view();
        const std::vector<std::uint8_t> numbers(bytes.begin(), bytes.end());
        return fmt::format("X'{:02x}'", fmt::join(numbers, ""));
      }
      case Kind::float32:
      case Kind::float64:
        if (below(4) == 0) return std::array{"'NaN'", "0.0", "-0.0", "'Infinity'"}[below(4)];
        [[fallthrough]];
      default:
        return quoted_text(value->ToString());
    }
  }

  std::string pattern(int column) {
    const std::string_view text =
        static_cast<const arrow::StringArray&>(*rows_->column(column)).GetView(some_row());
    auto cut = static_cast<std::size_t>(below(text.size() + 1));
    while (cut < text.size() && (text[cut] & 0xc0) == 0x80) ++cut;
    return quoted_text(below(4) == 0
                           ? fmt::format("%{}", text.substr(cut, 200 * (text.size() < 200)))
                           : fmt::format("{}%", text.substr(0, cut)));
  }

  const Schema& schema_;
  Batch rows_;
  Random& random_;
};

struct Skipped {
  int parts = 0;
  int blocks = 0;
  int pages = 0;  // Blocks that gave rows although some of their pages were ruled out.
};

struct StoredTable {
  static constexpr std::int64_t block_rows = 5 * 4096;
  static constexpr std::int64_t part_rows = 2 * block_rows;

  std::shared_ptr<const Layout> layout = layout_of(all_types());
  Batch rows;
  std::vector<PartFile> files;
  std::vector<std::shared_ptr<const PartIndex>> indexes;

  // Each type meets each shape and each pattern of nulls in some round.
  StoredTable(int round, Random& random) {
    constexpr std::array shapes{Shape::ascending, Shape::few,       Shape::ascending_few,
                                Shape::extreme,   Shape::ascending, Shape::constant};
    constexpr std::array nulls{Nulls::none, Nulls::stretches, Nulls::some, Nulls::stretches,
                               Nulls::all};
    std::vector<Array> columns;
    for (const Type& type : all_types()) {
      const std::size_t turn = round + columns.size();
      columns.push_back(column_of(type, shapes[turn % shapes.size()], nulls[turn % nulls.size()],
                                  2 * part_rows + 15, random));
    }
    rows = batch_of(*layout, columns);
    for (std::int64_t first = 0; first < rows->num_rows(); first += part_rows) {
      files.push_back(encode(layout, rows->Slice(first, part_rows), block_rows, random));
      indexes.push_back(files.back().index());
    }
  }

  bool skips_pages(const PartIndex& index, std::uint32_t block, const Predicate& where) const {
    Schema tested;
    for (const ColumnId id : where.columns()) tested.columns.push_back(layout->schema.column(id));
    return candidate_rows(index, block, where, tested).front() !=
           RowRange{0, index.block_rows(block)};
  }

  Batch pruned_scan(const Selection& selection, Skipped& skipped) {
    std::vector<Batch> batches;
    for (std::size_t i = 0; i < files.size(); ++i) {
      if (!selection.where.may_match(*layout, files[i].part)) {
        ++skipped.parts;
        continue;
      }
      for (std::uint32_t block = 0; block < files[i].part.blocks; ++block) {
        if (!block_may_match(*indexes[i], block, selection)) {
          ++skipped.blocks;
        } else if (Batch found = checked_read(files[i], *indexes[i], block, selection).rows) {
          skipped.pages += skips_pages(*indexes[i], block, selection.where);
          batches.push_back(std::move(found));
        }
      }
    }
    return join(to_arrow(selection.columns), batches);
  }
};

TEST_CASE("a pruned scan equals an unpruned one") {
  std::map<std::string, Skipped> skipped;
  for (int seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    StoredTable table(seed, random);
    const Schema& schema = table.layout->schema;
    const auto compare = [&](const std::string& where, const std::string& tally) {
      CAPTURE(where);
      Selection selection{.where = Predicate::parse(where, schema), .table = schema};
      std::ranges::sample(schema.columns, std::back_inserter(selection.columns.columns), 2, random);
      CHECK(same_rows(table.pruned_scan(selection, skipped[tally]),
                      filter_rows(table.rows, schema, selection)));
    };
    FilterWriter writer(schema, table.rows, random);
    for (int column = 0; column < table.rows->num_columns(); ++column) {
      for (int i = 0; i < 16; ++i) {
        compare(writer.test(column), type_name(schema.columns[column].type));
      }
    }
    for (int i = 0; i < 100; ++i) compare(writer.filter(3), "mixed");
  }
  for (const auto& entry : skipped) {
    CAPTURE(entry.first);
    CHECK(entry.second.parts > 0);
    CHECK(entry.second.blocks > 0);
    CHECK(entry.second.pages > 0);
  }
}

TEST_CASE("pages of unlike sizes are combined, and their nulls counted for the right rows") {
  // c0 has pages of 16,384 rows, the first half NULL; c1 has pages of 8,192.
  std::vector<Value> integers;
  std::vector<Value> reals;
  for (std::int64_t row = 0; row < 3 * 16384; ++row) {
    integers.push_back(row < 8192 ? Value{} : Value{row});
    reals.emplace_back(static_cast<double>(row));
  }
  Random random(1);
  const auto layout = layout_of({{Kind::int32}, {Kind::float64}});
  const Batch rows =
      batch_of(*layout, {array_of({Kind::int32}, integers), array_of({Kind::float64}, reals)});
  const auto index = encode(layout, rows, rows->num_rows(), random).index();
  const auto candidates = [&](std::string_view where) {
    return candidate_rows(*index, 0, Predicate::parse(where, layout->schema), layout->schema);
  };
  CHECK(candidates("c0 = 10000 AND c1 > 9000") == std::vector<RowRange>{{8192, 16384}});
  CHECK(candidates("c0 IS NULL OR c1 = 48000") ==
        std::vector<RowRange>{{0, 16384}, {40960, 49152}});
  CHECK(candidates("c0 = 10000 AND c1 = 18000").empty());
}

}  // namespace
}  // namespace hh::sample
