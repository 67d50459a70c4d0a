// The kernels of CSV input, on generated rows like TPC-H's lineitem. With HH_BENCH_CSV naming a
// file whose first three columns are the keys, also the whole of that file.
#include <arrow/array/array_base.h>
#include <benchmark/benchmark.h>
#include <malloc.h>

#include <cstdlib>
#include <ctime>
#include <numeric>
#include <random>

#include "runtime/input/csv/column_builder.hpp"
#include "runtime/input/input.hpp"
#include "runtime/input/segregate.hpp"

namespace hh {
namespace {

// As in a node, freed buffers are used again instead of going back to the system.
[[maybe_unused]] const bool keeps_buffers =
    ::mallopt(M_MMAP_THRESHOLD, 32 * mib) + ::mallopt(M_TRIM_THRESHOLD, 256 * mib) == 2;

const std::vector<std::uint16_t> writer_of_bucket{0, 1, 2, 3};

Bytes generate_rows() {
  std::mt19937 random(1);
  const auto below = [&](unsigned limit) { return random() % limit; };
  const auto date = [&] {
    return fmt::format("{}-{:02}-{:02}", 1992 + below(7), 1 + below(12), 1 + below(28));
  };
  const std::vector<std::string> words{"AIR", "TRUCK", "NONE", "DELIVER IN PERSON", "COLLECT COD"};
  const std::string prose = "slyly final deposits, bold and even, nag above the courts";
  std::string text;
  for (unsigned row = 0; text.size() < InputOptions{}.chunk_size; ++row) {
    text += fmt::format("{},{},{},{},{},{}.{:02},0.0{},0.0{},{},{},{},{},{},{},{},\"{}\"\n",
                        1'000'000 + row / 4, below(200'000), below(10'000), row % 4, below(50),
                        below(100'000), below(100), below(10), below(9), "ANR"[below(3)],
                        "OF"[below(2)], date(), date(), date(), words[below(5)], words[below(3)],
                        prose.substr(below(14), 10 + below(33)));
  }
  return Bytes::copy_of(text);
}

Layout with_keys(const Schema& schema, std::size_t keys) {
  Layout layout{schema};
  for (const Column& column : std::span(schema.columns).first(keys)) {
    layout.keys.push_back({column.id, ShardingTable(hash_encoding(column.type), 4)});
  }
  return layout;
}

struct Rows {
  Rows() {
    for (const char kind : std::string_view("iiiiifffssdddsss")) {
      const Type type{kind == 'i'   ? Kind::int64
                      : kind == 'f' ? Kind::float64
                      : kind == 'd' ? Kind::date
                                    : Kind::string};
      format.columns.push_back({format.fields++, {type}});
      schema.columns.push_back(
          {static_cast<ColumnId>(format.fields), std::to_string(format.fields), type});
    }
  }

  Bytes text = generate_rows();
  csv::Format format;
  Schema schema;
};

void count_bytes(benchmark::State& state, std::uint64_t bytes) {
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(bytes));
}

void split(benchmark::State& state, csv::Instructions with) {
  const Rows rows;
  for ([[maybe_unused]] auto _ : state)
    benchmark::DoNotOptimize(csv::split(rows.text.view(), {}, with));
  count_bytes(state, rows.text.size());
}
BENCHMARK_CAPTURE(split, portable, csv::Instructions::portable);
BENCHMARK_CAPTURE(split, best, csv::best_instructions());

void cut_and_count_lines(benchmark::State& state) {
  const Rows rows;
  for ([[maybe_unused]] auto _ : state) {
    benchmark::DoNotOptimize(csv::whole_records_size(rows.text.view(), {}));
    benchmark::DoNotOptimize(csv::count_line_ends(rows.text.view()));
  }
  count_bytes(state, rows.text.size());
}
BENCHMARK(cut_and_count_lines);

void parse(benchmark::State& state, std::uint32_t field, const char* type) {
  const Rows rows;
  const csv::Grid grid(rows.text, rows.format);
  std::vector<std::uint32_t> order(grid.rows());
  std::iota(order.begin(), order.end(), 0);
  for ([[maybe_unused]] auto _ : state) {
    csv::ColumnBuilder builder({field, {parse_type(type)}}, order.size(), rows.text.size());
    builder.append(grid, rows.format, field, order);
    if (builder.failed()) state.SkipWithError("a value did not parse");
    benchmark::DoNotOptimize(std::move(builder).finish());
  }
  state.SetItemsProcessed(state.iterations() * std::ssize(order));
}
BENCHMARK_CAPTURE(parse, int64, 1, "int64");
BENCHMARK_CAPTURE(parse, float64, 5, "float64");
BENCHMARK_CAPTURE(parse, decimal, 5, "decimal(15,2)");
BENCHMARK_CAPTURE(parse, date, 10, "date");
BENCHMARK_CAPTURE(parse, string, 15, "string");

// With no keys this only splits and parses, so the difference is the hashing and scattering.
void hash_and_scatter(benchmark::State& state) {
  const Rows rows;
  const Layout layout = with_keys(rows.schema, static_cast<std::size_t>(state.range(0)));
  const auto format = csv::encode(rows.format).bytes();
  const auto writers = std::span(writer_of_bucket).first(layout.keys.empty() ? 1 : 4);
  for ([[maybe_unused]] auto _ : state) {
    const Message<schema::ChunkFormat> message(format);
    if (segregate(message.get(), rows.text, layout, writers).writers.empty()) {
      state.SkipWithError("the chunk was refused");
    }
  }
  count_bytes(state, rows.text.size());
}
BENCHMARK(hash_and_scatter)->ArgName("keys")->Arg(0)->Arg(1)->Arg(3);

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

void whole_file(benchmark::State& state, const std::string& path) {
  double mark = 0;
  const auto charge = [&](const char* step) {
    const double start = std::exchange(mark, cpu_seconds());
    state.counters[step].value += mark - start;
  };
  for ([[maybe_unused]] auto _ : state) {
    mark = cpu_seconds();
    const auto input =
        Input::open({path}, {.chunk_size = static_cast<std::size_t>(state.range(0)) * kib}, {});
    benchmark::DoNotOptimize(input->sample());
    const Layout layout = with_keys(input->schema(), 3);
    charge("open_s");
    while (const auto chunk = input->next()) {
      charge("read_and_cut_s");
      const Segregated result =
          segregate(chunk->format.get(), chunk->text, layout, writer_of_bucket);
      if (!input->accept(chunk->start, result.report))
        return state.SkipWithError("a guess was wrong");
      charge("segregate_s");
    }
  }
}

[[maybe_unused]] const bool has_file = [] {
  const char* path = std::getenv("HH_BENCH_CSV");
  if (path == nullptr) return false;
  benchmark::RegisterBenchmark("whole_file", whole_file, std::string(path))
      ->ArgName("chunk_kib")
      ->Arg(512)
      ->Arg(1024)
      ->Arg(2048)

      ->Iterations(1)
      ->Unit(benchmark::kMillisecond);
  return true;
}();

}  // namespace
}  // namespace hh
