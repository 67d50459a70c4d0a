#include <arrow/array/array_base.h>
#include <doctest/doctest.h>
#include <murmurhash.h>

#include <bit>
#include <map>
#include <random>

#include "runtime/model/table/sharding_table.hpp"
#include "test/runtime/model/table/value_arrays.hpp"
#include "test/runtime/model/table/vectors.hpp"
#include "test/support/buckets.hpp"

namespace hh {
namespace {

constexpr std::uint32_t unsigned_hash(std::int32_t hash) {
  return static_cast<std::uint32_t>(hash) & 0x7fffffffU;
}

std::uint32_t library_hash(const void* bytes, std::size_t size) {
  std::uint32_t hash = 0;
  lmmh_x86_32(bytes, static_cast<unsigned>(size), 0, &hash);
  return hash & 0x7fffffffU;
}

// Long enough for the vector loops, and sliced so that no offset is 0.
void check_column_agrees(Type type, const std::vector<Value>& values) {
  std::vector<Value> repeated;
  while (repeated.size() < 100) repeated.insert(repeated.end(), values.begin(), values.end());
  std::vector<std::uint32_t> hashes(repeated.size() - 3);
  hash_column(type, *array_of(type, repeated)->Slice(3), hashes);
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    REQUIRE(hashes[i] == hash_value(type, repeated[i + 3]));
  }
}

}  // namespace

TEST_CASE("the hash gives the values in Iceberg's specification") {
  CHECK(hash_value({Kind::int32}, std::int64_t{34}) == unsigned_hash(2017239379));
  CHECK(hash_value(decimal_type(9, 2), Int128{1420}) == unsigned_hash(-500754589));
  CHECK(hash_value({Kind::date}, std::int64_t{17486}) == unsigned_hash(-653330422));
  CHECK(hash_value({Kind::timestamp}, std::int64_t{1510871468000000}) ==
        unsigned_hash(-2047944441));
  CHECK(hash_value({Kind::string}, std::string("iceberg")) == unsigned_hash(1210000089));
  CHECK(hash_value({Kind::float64}, 0.0) == unsigned_hash(1669671676));
  CHECK(hash_value({Kind::float64}, -0.0) == unsigned_hash(1669671676));
}

TEST_CASE("the shared vectors hold, a value or a column at a time") {
  const auto vectors = read_vectors("bucket_hash.json");
  REQUIRE(vectors.at("tables").size() > 10);
  for (const auto& entry : vectors.at("tables")) {
    const Type type = parse_type(entry.at("type").get<std::string>());
    std::vector<Pin> pins;
    for (const auto& pin : entry.at("pins")) pins.push_back({pin.at("hash"), pin.at("bucket")});
    const ShardingTable table(hash_encoding(type), entry.at("buckets"), pins);
    CHECK(type_name(table.encoding()) == entry.at("encoding").get<std::string>());
    CHECK(table.identity() == entry.at("identity").get<std::string>());
    std::vector<Value> values;
    for (const auto& row : entry.at("values")) {
      INFO(type_name(type), " ", row.dump());
      values.push_back(vector_value(type, row.at("value")));
      CHECK(hash_value(type, values.back()) == row.at("hash").get<std::uint32_t>());
      CHECK(raw(bucket_of(table, values.back())) == row.at("bucket").get<std::uint16_t>());
    }
    check_column_agrees(type, values);
  }
}

TEST_CASE("random bytes and integers hash as libmurmurhash hashes them") {
  std::mt19937_64 random(1);
  for (std::size_t round = 0; round < 2000; ++round) {
    std::string bytes(round % 70, 0);
    for (char& byte : bytes) byte = static_cast<char>(random());
    REQUIRE(hash_value({Kind::binary}, bytes) == library_hash(bytes.data(), bytes.size()));
    const auto integer = static_cast<std::int64_t>(random()) >> (round % 64);
    REQUIRE(hash_value({Kind::int64}, integer) == library_hash(&integer, sizeof integer));
  }
}

TEST_CASE("every NaN has one hash") {
  std::vector<Value> nans;
  for (const std::uint64_t bits : {0x7ff8000000000000U, 0xfff8000000000000U, 0x7ff0000000000001U}) {
    nans.emplace_back(std::bit_cast<double>(bits));
    CHECK(hash_value({Kind::float64}, nans.back()) == hash_value({Kind::float64}, nans.front()));
  }
  check_column_agrees({Kind::float64}, nans);
  check_column_agrees({Kind::float32}, nans);
}

TEST_CASE("pins move their own hashes and no others, even when they collide") {
  std::map<std::uint32_t, Bucket> pinned;
  std::vector<Pin> pins;
  for (std::uint32_t i = 1; i <= max_pins; ++i) {
    pins.push_back({(i << 16) - i % 3, static_cast<Bucket>(i % 8)});
    pinned[pins.back().hash] = pins.back().bucket;
  }
  const ShardingTable table({Kind::int64}, 8, pins);
  for (std::uint32_t i = 0; i <= max_pins + 5; ++i) {
    for (std::uint32_t below = 0; below < 4; ++below) {
      const std::uint32_t hash = ((i << 16) - below) & 0x7fffffffU;
      REQUIRE(table.bucket_of_hash(hash) ==
              (pinned.contains(hash) ? pinned[hash] : static_cast<Bucket>(hash % 8)));
    }
  }
}

TEST_CASE("impossible tables are refused") {
  const Type type{Kind::int64};
  for (const std::uint32_t buckets : {0U, 3U, 8192U}) {
    CHECK_THROWS_WITH(ShardingTable(type, buckets), doctest::Contains("powers of two"));
  }
  CHECK_THROWS_AS(ShardingTable(type, 4, {{0, Bucket{1}}}), Error);
  CHECK_THROWS_AS(ShardingTable(type, 4, {{7, Bucket{4}}}), Error);
  CHECK_THROWS_AS(ShardingTable(type, 4, {{7, Bucket{1}}, {7, Bucket{2}}}), Error);
  CHECK_THROWS_WITH(ShardingTable(type, 4, std::vector<Pin>(max_pins + 1)),
                    doctest::Contains("at most 1,024"));
}

}  // namespace hh
