#include <doctest/doctest.h>

#include "runtime/async/semaphore.hpp"
#include "test/support/simulated_env.hpp"

namespace hh {
namespace {

Future<int> doubled(Future<int> input) { co_return 2 * co_await input; }

Future<> hold(Semaphore& semaphore, Future<> until, std::vector<int>& order, int number) {
  const auto permit = co_await semaphore.acquire();
  order.push_back(number);
  co_await until;
}

}  // namespace

TEST_CASE("a coroutine continues on its executor, not where the result came from") {
  SimulatedEnv env;
  const Promise<int> input;
  const auto result = doubled(input.future());
  input.set(21);
  CHECK_FALSE(result.ready());
  CHECK(env.finish(result) == 42);
}

TEST_CASE("a promise that is dropped fails its future") {
  SimulatedEnv env;
  const auto result = doubled(Promise<int>().future());
  CHECK_THROWS_WITH(env.finish(result), "the work stopped before it finished");
}

TEST_CASE("an executor that stops destroys its coroutines, which fails their callers") {
  const Promise<int> input;
  std::optional<Future<int>> result;
  {
    const SimulatedEnv env;
    result = doubled(doubled(input.future()));
  }
  input.set(1);
  REQUIRE(result->ready());
  CHECK(result->error().has_value());
}

TEST_CASE("all_of waits for the rest after a failure") {
  SimulatedEnv env;
  const Promise<> first;
  const Promise<> second;
  const auto both = all_of(std::vector{first.future(), second.future()});
  first.fail({Code::io, "first"});
  env.run_ready();
  CHECK_FALSE(both.ready());
  second.set();
  CHECK_THROWS_WITH(env.finish(both), "first");
}

TEST_CASE("a semaphore admits its number, in order, and a failure gives the permit back") {
  SimulatedEnv env;
  Semaphore semaphore(2);
  const std::vector<Promise<>> releases(4);
  std::vector<int> order;
  for (int i = 0; i < 4; ++i) hold(semaphore, releases[i].future(), order, i).detach();
  env.run_ready();
  CHECK(order == std::vector{0, 1});
  releases[1].fail({Code::io, "failed"});
  env.run_ready();
  CHECK(order == std::vector{0, 1, 2});
  for (const auto& release : releases) release.set();
  env.run_ready();
  CHECK(order == std::vector{0, 1, 2, 3});
}

}  // namespace hh
