#include <doctest/doctest.h>
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include <sstream>
#include <thread>

#include "runtime/base/semaphore.hpp"
#include "runtime/base/thread_loop.hpp"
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

TEST_CASE("a result cannot be taken too early, or moved out twice") {
  const Promise<std::string> text;
  CHECK_THROWS_WITH(text.future().take(), "a result was taken before it had come");
  text.set("once");
  CHECK(text.future().take() == "once");
  CHECK_THROWS_WITH(text.future().take(), "a result was taken twice");
}

TEST_CASE("the failure of detached work is logged") {
  std::ostringstream log;
  const auto before = spdlog::default_logger();
  spdlog::set_default_logger(
      std::make_shared<spdlog::logger>("", std::make_shared<spdlog::sinks::ostream_sink_st>(log)));
  const Promise<> work;
  work.future().detach("sweeping");
  work.fail({Code::io, "the disk is gone"});
  spdlog::set_default_logger(before);
  CHECK(log.str().find("sweeping failed: the disk is gone") != std::string::npos);
}

TEST_CASE("a thread runs its coroutines while it waits, and drops those that outlast its loop") {
  const Promise<int> soon;
  const Promise<int> late;
  std::optional<Future<int>> abandoned;
  {
    const ThreadLoop loop;
    const auto result = doubled(doubled(soon.future()));
    abandoned = doubled(doubled(late.future()));
    CHECK_FALSE(ThreadLoop::run_until(result, Duration(1)));
    const std::jthread other([&] { soon.set(1); });
    REQUIRE(ThreadLoop::run_until(result, std::chrono::minutes(1)));
    CHECK(result.take() == 4);
  }
  late.set(1);
  CHECK_THROWS_WITH(abandoned->take(), "the work stopped before it finished");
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
  for (int i = 0; i < 4; ++i)
    hold(semaphore, releases[i].future(), order, i).detach("the test's work");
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
