#include "runtime/base/memory_budget.hpp"

#include <doctest/doctest.h>

#include "test/support/simulated_env.hpp"

namespace hh {
namespace {

using Use = MemoryBudget::Use;

struct Budget {
  ClaimRef hold(std::size_t bytes, Use use = Use::work) const {
    ClaimRef claim = budget.claim(use);
    claim->resize(bytes);
    return claim;
  }
  bool fits(std::size_t bytes, Use use = Use::work) const {
    return budget.claim(use)->try_resize(bytes);
  }

  SimulatedEnv env;
  MemoryBudget budget{env, 160 * mib, 16 * mib};
};

}  // namespace

TEST_CASE_FIXTURE(Budget, "claims stay within the budget, and leave room for smaller ones") {
  std::vector<ClaimRef> held;
  while (fits(40 * mib)) held.push_back(hold(40 * mib));
  CHECK(budget.used() == 120 * mib);
  CHECK_THROWS_WITH(hold(40 * mib), doctest::Contains("120.0 MiB of its memory of 160"));
  while (fits(mib)) held.push_back(hold(mib));
  CHECK(budget.used() == 159 * mib);
  CHECK(fits(64 * kib));
  CHECK(held.front()->try_resize(30 * mib));
  held.clear();
  CHECK(budget.used() == 0);
}

TEST_CASE_FIXTURE(Budget, "what was read ahead never keeps out a claim, of whatever size") {
  const ClaimRef ahead = hold(40 * mib, Use::read_ahead);
  CHECK_FALSE(fits(mib, Use::read_ahead));
  CHECK_FALSE(budget.has_spare());
  CHECK_THROWS(budget.claim(Use::read_ahead)->check_worth_trying());
  CHECK_NOTHROW(budget.claim()->check_worth_trying());
  const ClaimRef huge = hold(gib);
  CHECK_FALSE(fits(mib));
}

TEST_CASE_FIXTURE(Budget, "received messages count against both limits") {
  const ClaimRef message = hold(12 * mib, Use::received);
  CHECK_THROWS_WITH(hold(5 * mib, Use::received), doctest::Contains("receive-buffer of 16"));
  CHECK(fits(4 * mib, Use::received));
  const ClaimRef sort = hold(145 * mib);
  CHECK_THROWS_WITH(hold(4 * mib, Use::received), doctest::Contains("its memory of 160"));
  CHECK(budget.received() == 12 * mib);
}

TEST_CASE_FIXTURE(Budget, "a reservation waits for room, but only for a while") {
  ClaimRef other = hold(150 * mib);
  const ClaimRef claim = hold(mib);
  const Future<> reserved = claim->reserve(20 * mib);
  env.finish(env.sleep(std::chrono::seconds(1)));
  REQUIRE_FALSE(reserved.ready());
  CHECK(budget.used() == 150 * mib);
  SUBCASE("it gets what is given back") {
    other.reset();
    env.finish(reserved);
    CHECK(budget.used() == 20 * mib);
  }
  SUBCASE("it gives up") { CHECK_THROWS_WITH(env.finish(reserved), doctest::Contains("busy")); }
  SUBCASE("a read ahead does not wait") {
    const ClaimRef ahead = budget.claim(Use::read_ahead);
    CHECK(ahead->reserve(mib).ready());
  }
}

}  // namespace hh
