// Hashing keys, matching and pruning rows, and placing parts.
#include <arrow/record_batch.h>
#include <benchmark/benchmark.h>

#include <random>

#include "runtime/model/ring/placement.hpp"
#include "runtime/query/predicate.hpp"
#include "test/runtime/model/ring/test_rings.hpp"
#include "test/runtime/model/table/value_arrays.hpp"

namespace hh {
namespace {

constexpr std::int64_t bench_rows = 1'500'000;

// Values below 200,000 in random order, like TPC-H's part keys.
std::shared_ptr<arrow::Array> random_keys(Type type) {
  std::mt19937_64 random(1);
  std::vector<Value> values(bench_rows);
  for (Value& value : values) {
    const auto key = static_cast<std::int64_t>(random() % 200'000);
    value = key;
    if (type.kind == Kind::float64) value = static_cast<double>(key);
    if (type.kind == Kind::string) value = fmt::format("part#{}", key);
  }
  return array_of(type, values);
}

Schema one_column(Kind kind) { return {{{ColumnId{1}, "k", {kind}}}}; }

std::string long_list() {
  std::string filter = "k IN (0";
  for (int i = 1; i < 50'000; ++i) filter += fmt::format(",{}", i * 37);
  return filter + ")";
}

void bucket_keys(benchmark::State& state, Kind kind, std::uint32_t pin_count) {
  const auto keys = random_keys({kind});
  std::vector<Pin> pins;
  for (std::uint32_t i = 1; i <= pin_count; ++i) {
    pins.push_back({hash_value({Kind::int64}, std::int64_t{i}), {}});
  }
  const ShardingTable table({kind}, 8, pins);
  std::vector<std::uint32_t> hashes(bench_rows);
  for ([[maybe_unused]] auto round : state) {
    hash_column({kind}, *keys, hashes);
    for (std::uint32_t& hash : hashes) hash = raw(table.bucket_of_hash(hash));
    benchmark::DoNotOptimize(hashes.data());
  }
  state.SetItemsProcessed(state.iterations() * bench_rows);
}
BENCHMARK_CAPTURE(bucket_keys, int64, Kind::int64, 0);
BENCHMARK_CAPTURE(bucket_keys, int64_pinned, Kind::int64, 1024);
BENCHMARK_CAPTURE(bucket_keys, float64, Kind::float64, 0);
BENCHMARK_CAPTURE(bucket_keys, string, Kind::string, 0);

void match_rows(benchmark::State& state, Kind kind, const std::string& filter) {
  const Schema schema = one_column(kind);
  const auto batch = arrow::RecordBatch::Make(to_arrow(schema), bench_rows, {random_keys({kind})});
  const Predicate predicate = Predicate::parse(filter, schema);
  for ([[maybe_unused]] auto round : state)
    benchmark::DoNotOptimize(predicate.matching_rows(*batch));
  state.SetItemsProcessed(state.iterations() * bench_rows);
}
BENCHMARK_CAPTURE(match_rows, int64_equal, Kind::int64, "k = 77");
BENCHMARK_CAPTURE(match_rows, float64_half, Kind::float64, "k < 100000");
BENCHMARK_CAPTURE(match_rows, int64_long_list, Kind::int64, long_list());
BENCHMARK_CAPTURE(match_rows, string_equal, Kind::string, "k = 'part#177777'");
BENCHMARK_CAPTURE(match_rows, string_like, Kind::string, "k LIKE '%777%'");

void parse_filter(benchmark::State& state, const std::string& filter) {
  const Schema schema = one_column(Kind::int64);
  for ([[maybe_unused]] auto round : state)
    benchmark::DoNotOptimize(Predicate::parse(filter, schema));
}
BENCHMARK_CAPTURE(parse_filter, equal, "k = 77");
BENCHMARK_CAPTURE(parse_filter, long_list, long_list());

void prune_page(benchmark::State& state) {
  const Predicate predicate = Predicate::parse("k = 77", one_column(Kind::int64));
  const ColumnStats stats{ColumnId{1}, 0, 0, std::int64_t{100}, std::int64_t{200}};
  for ([[maybe_unused]] auto round : state) {
    benchmark::DoNotOptimize(predicate.may_match({&stats, 1}, 1000));
  }
}
BENCHMARK(prune_page);

void place_part(benchmark::State& state) {
  const Ring ring = even_ring(static_cast<std::size_t>(state.range(0)));
  const Layout layout{.replicas = 3};
  PartId part;
  for ([[maybe_unused]] auto round : state) {
    ++part.low;
    benchmark::DoNotOptimize(wanted_nodes(ring, layout, {.id = part}));
  }
}
BENCHMARK(place_part)->Arg(4)->Arg(64);

}  // namespace
}  // namespace hh
