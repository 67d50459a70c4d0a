#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "runtime/base/error.hpp"
#include "test/runtime/model/ring/test_rings.hpp"

namespace hh {
namespace {

constexpr std::size_t most_numbers = 256;

std::uint64_t owner_number(const Ring& ring, std::size_t level, std::size_t bucket) {
  return ring.members[ring.owners[level][bucket]].id.low;
}

std::vector<int> held_by_number(const Ring& ring, std::size_t level) {
  std::vector<int> held(most_numbers);
  for (const std::uint16_t owner : ring.owners[level]) ++held[ring.members[owner].id.low];
  return held;
}

std::vector<double> share_by_number(const Ring& ring, std::size_t level) {
  double total = 0;
  for (const Member& member : ring.members) total += member.weight;
  std::vector<double> shares(most_numbers);
  for (const Member& member : ring.members) {
    shares[member.id.low] = member.weight * static_cast<double>(1U << level) / total;
  }
  return shares;
}

// Checks the balance, and that no more moved than the balance forces, plus `allowance`.
void check_change(const Ring& before, const Ring& after, int allowance) {
  after.validate();
  REQUIRE(after.epoch == before.epoch + 1);
  for (std::size_t level = 0; level <= 12; ++level) {
    const auto had = held_by_number(before, level);
    const auto has = held_by_number(after, level);
    const auto shares = share_by_number(after, level);
    double must_go = 0;
    double must_come = 0;
    double worst = 0;
    for (std::size_t n = 0; n < most_numbers; ++n) {
      worst = std::max(worst, std::abs(has[n] - shares[n]));
      must_go += std::max(0.0, had[n] - std::ceil(shares[n]));
      must_come += std::max(0.0, std::floor(shares[n]) - had[n]);
    }
    int moved = 0;
    for (std::size_t b = 0; b < after.owners[level].size(); ++b) {
      moved += owner_number(before, level, b) != owner_number(after, level, b) ? 1 : 0;
    }
    INFO("2^", level, " buckets on ", after.members.size(), " nodes");
    REQUIRE(worst < 1);
    REQUIRE(moved <= std::max(must_go, must_come) + allowance);
  }
}

void check_only_its_buckets_moved(const Ring& with, const Ring& without, std::uint64_t number) {
  int others = 0;
  for (std::size_t level = 0; level <= 12; ++level) {
    for (std::size_t b = 0; b < with.owners[level].size(); ++b) {
      const std::uint64_t owner = owner_number(with, level, b);
      others += owner != number && owner != owner_number(without, level, b) ? 1 : 0;
    }
  }
  REQUIRE(others == 0);
}

double nested_share(const Ring& ring, std::size_t level) {
  const auto& fine = ring.owners[level];
  double nested = 0;
  for (std::size_t b = 0; b < fine.size(); ++b) {
    nested += fine[b] == ring.owners[level - 1][b % (fine.size() / 2)] ? 1 : 0;
  }
  return nested / static_cast<double>(fine.size());
}

}  // namespace

TEST_CASE("among equal nodes, only a joiner's or a leaver's buckets move, and as few as can") {
  std::mt19937_64 random(1);
  Ring ring = even_ring(1);
  for (std::uint64_t number = 2; number <= 64; ++number) {
    const Ring grown = ring.with(test_member(number));
    check_change(ring, grown, 0);
    check_only_its_buckets_moved(grown, ring, number);
    ring = grown;
  }
  while (ring.members.size() > 1) {
    const NodeId leaver = ring.members[random() % ring.members.size()].id;
    const Ring shrunk = ring.without(leaver);
    check_change(ring, shrunk, 0);
    check_only_its_buckets_moved(ring, shrunk, leaver.low);
    ring = shrunk;
  }
  const Ring empty = ring.without(ring.members[0].id);
  empty.validate();
  CHECK_THROWS_AS(empty.owner(1, {}), Error);
  CHECK(empty.with(test_member(9)).owner(8, Bucket{7}).name == "n9");
}

TEST_CASE("weighted joins, leaves and changes keep every node within one bucket of its share") {
  constexpr std::array weights{0.25, 0.5, 1.0, 1.0, 1.5, 2.0, 3.0, 8.0, 100.0};
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    INFO("seed ", seed);
    std::mt19937_64 random(seed);
    Ring ring = even_ring(1 + seed * 16);
    for (std::uint64_t step = 0; step < 100; ++step) {
      const Member some = ring.members[random() % ring.members.size()];
      const double weight = weights[random() % weights.size()];
      const std::uint64_t choice = random() % 3;
      const bool leaves = choice == 0 && ring.members.size() > 1;
      const std::uint64_t number = choice == 1 && weight != some.weight ? some.id.low : 100 + step;
      const Ring next = leaves ? ring.without(some.id) : ring.with(test_member(number, weight));
      check_change(ring, next, leaves ? 0 : 1);
      ring = next;
    }
  }
}

TEST_CASE("a joiner takes from the fullest, and a leaver's buckets go to the emptiest") {
  const Ring three = even_ring(3);
  REQUIRE(std::ranges::max(held_by_number(three, 2)) == 2);
  CHECK(std::ranges::max(held_by_number(three.with(test_member(4)), 2)) == 1);
  CHECK(ring_of({1, 9}).owner(1, {}).name == "n2");
  const Ring ring = ring_of({5, 1, 3});
  REQUIRE(ring.owner(1, {}).name == "n1");
  CHECK(ring.without({0, 1}).owner(1, {}).name == "n3");
}

// Not all can: nesting is never worth an extra move. By chance, 1 in `nodes` would.
TEST_CASE("most nested buckets share an owner") {
  for (std::size_t level = 2; level <= 12; ++level) CHECK(nested_share(even_ring(2), level) == 1);
  for (const std::size_t nodes : {3, 4, 5, 8, 12}) {
    for (const Ring& ring : {even_ring(nodes), even_ring(nodes + 1).without({0, 2})}) {
      CHECK(nested_share(ring, 6) > 0.5);
      CHECK(nested_share(ring, 12) > 0.9);
    }
  }
}

TEST_CASE("a new address keeps the epoch; bad members and damaged rings are refused") {
  const Ring ring = even_ring(3);
  Member moved = test_member(2);
  moved.address = "elsewhere:1";
  CHECK(ring.with(moved).epoch == ring.epoch);
  CHECK(ring.with(moved).owners == ring.owners);
  CHECK(ring.with(moved).member(moved.id) == moved);
  CHECK(ring.without({9, 9}) == ring);
  CHECK_THROWS_AS(ring.member({9, 9}), Error);
  CHECK_THROWS_AS(ring.owner(6, {}), Error);
  CHECK_THROWS_AS(ring.owner(4, Bucket{4}), Error);
  CHECK_THROWS_WITH(ring.with({{9, 9}, "n1"}), doctest::Contains("another node named 'n1'"));
  for (const double weight : {0.0, -1.0, 1e7, std::nan("")}) {
    CHECK_THROWS_WITH(ring.with(test_member(4, weight)), doctest::Contains("weight"));
  }
  Ring damaged = ring;
  damaged.owners[5][1] = 3;
  CHECK_THROWS_WITH(damaged.validate(), doctest::Contains("no member"));
  damaged = ring;
  damaged.owners[5].pop_back();
  CHECK_THROWS_WITH(damaged.validate(), doctest::Contains("bucket counts"));
}

}  // namespace hh
