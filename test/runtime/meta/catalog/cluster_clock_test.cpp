#include "runtime/meta/catalog/cluster_clock.hpp"

#include <doctest/doctest.h>

#include "test/support/simulated_env.hpp"

namespace hh {
namespace {

constexpr std::int64_t week_ms = std::int64_t{7} * 24 * 3600 * 1000;

struct Clocks {
  Clocks() { env.finish(env.sleep(std::chrono::years(50))); }

  // Notes other clocks by how far each is ahead of this node's, and gives the result likewise.
  std::pair<std::int64_t, std::int64_t> with(const std::vector<std::int64_t>& leads_ms) {
    for (std::uint64_t i = 0; i < leads_ms.size(); ++i)
      time.note(NodeId{0, i}, env.wall_ms() + leads_ms[i], env.now());
    return {time.now().ms - env.wall_ms(), time.now().latest_ms - env.wall_ms()};
  }

  SimulatedEnv env;
  ClusterClock time{env};
};

}  // namespace

TEST_CASE_FIXTURE(Clocks, "clocks that nearly agree leave a node its own time") {
  CHECK(with({300, 400}) == std::pair(0L, 0L));
  CHECK_FALSE(time.is_disputed());
}

TEST_CASE_FIXTURE(Clocks,
                  "one wrong clock is outvoted, whether it is another's or the node's own") {
  CHECK(with({week_ms, 1}) == std::pair(0L, 0L));
  CHECK(time.skew_ms(ClusterClock::zookeeper) == week_ms);
  CHECK(with({-week_ms, -week_ms, -week_ms}) == std::pair(-week_ms, -week_ms));
  CHECK(time.own_skew_ms() == week_ms);
}

TEST_CASE_FIXTURE(Clocks, "of two clocks that differ, one dates and the other retains") {
  CHECK(with({week_ms}) == std::pair(0L, week_ms));
  CHECK(with({-week_ms}) == std::pair(-week_ms, 0L));
  SUBCASE("unless the earlier is before a commit") {
    time.note_commit(env.wall_ms() - 1000);
    CHECK(with({-week_ms}) == std::pair(0L, 0L));
    CHECK(with({week_ms}) == std::pair(0L, week_ms));
  }
}

TEST_CASE_FIXTURE(Clocks, "a machine with a node and ZooKeeper cannot shorten retention") {
  with({week_ms, week_ms});
  CHECK(time.now().earliest_ms == env.wall_ms());
  CHECK(with({-week_ms, -week_ms}).second == 0);
}

TEST_CASE_FIXTURE(Clocks, "a slow answer is no wrong clock, and an old one is forgotten") {
  const Instant asked = env.now();
  env.finish(env.sleep(std::chrono::seconds(4)));
  time.note(ClusterClock::zookeeper, env.wall_ms() - 3900, asked);
  CHECK_FALSE(time.is_disputed());
  with({week_ms});
  env.finish(env.sleep(std::chrono::minutes(1)));
  CHECK(time.skew_ms(ClusterClock::zookeeper) == week_ms);
  env.finish(env.sleep(std::chrono::minutes(2)));
  CHECK_FALSE(time.is_disputed());
}

TEST_CASE("times rise, but one from the far future is not carried on") {
  const AgreedTime now{1000, 1000};
  CHECK(now.after(10) == 1000);
  CHECK(now.after(1200) == 1201);
  CHECK(now.after(week_ms) == 1000);
}

}  // namespace hh
