#include <doctest/doctest.h>

#include "runtime/meta/access/tokens.hpp"
#include "runtime/meta/admin/directory_store.hpp"
#include "runtime/meta/catalog/permissions.hpp"
#include "runtime/meta/catalog/zookeeper_layout.hpp"
#include "test/support/lone_node.hpp"

namespace hh {
namespace {

struct Keeping : LoneNode {
  Keeping() {
    env.finish(keeper.open("first"));
    env.finish(refresh_directory(node));
  }

  std::vector<AuditEntry> audit(std::size_t limit, std::int64_t before_ms = INT64_MAX) {
    return env.finish(keeper.read_audit({{}, before_ms, limit}));
  }
  void refuse(std::size_t times) {
    for (std::size_t i = 0; i < times; ++i)
      audit_if_refused(node, {Code::forbidden, "no"}, admin, "GET /", "");
  }

  DirectoryStore keeper{node};
  const Bearer admin{token_digest("first")};
};

}  // namespace

TEST_CASE_FIXTURE(Keeping,
                  "a change that misses a node is not answered until that node's lease has ended") {
  const Instant start = env.now();
  CHECK_THROWS_WITH(env.finish(keeper.change(admin, CreateProject{"p"})),
                    doctest::Contains("too few nodes"));
  CHECK(env.now() - start > directory_lease);
  CHECK(env.finish(node.catalog.directory()).projects.contains("p"));
}

TEST_CASE_FIXTURE(
    Keeping,
    "a node asks ZooKeeper again once its lease has ended, and goes without for seconds at most") {
  Directory revoked = *node.access->directory();
  revoked.tokens.clear();
  ++revoked.revision;
  REQUIRE(env.finish(node.catalog.replace_directory(env.finish(node.catalog.cluster()).value(),
                                                    revoked)) == Applied::yes);
  CHECK(env.finish(current_rights(node, admin)).is_administrator());
  env.finish(env.sleep(directory_lease));
  CHECK(last_known_rights(node, admin).is_administrator());
  env.finish(env.sleep(std::chrono::seconds(7)));
  CHECK_THROWS_WITH(last_known_rights(node, admin), doctest::Contains("out of touch"));
  CHECK_THROWS_WITH(env.finish(current_rights(node, admin)), doctest::Contains("revoked"));
  env.finish(keeper.open("first"));
  CHECK(node.access->directory()->tokens.empty());
}

TEST_CASE_FIXTURE(Keeping,
                  "a flood of refusals is counted, is bounded on disk, and pushes no change out") {
  refuse(1000);
  const auto first = audit(2000);
  CHECK(first.size() == 250 + 1 + 1);
  CHECK(first.front().detail.starts_with("750 more"));
  CHECK(first.at(1).user == "admin");
  CHECK(audit(2000, first.at(9).time_ms).size() == first.size() - 10);

  for (int second = 0; second < 410; ++second) {
    refuse(250);
    env.finish(keeper.save());
  }
  const auto all = audit(1'000'000);
  CHECK(all.size() == 401 * 250 + 1);
  CHECK(all.back().revision == 1);
}

TEST_CASE_FIXTURE(Keeping, "a full directory fits ZooKeeper, refuses more, and can still shrink") {
  Directory directory = *node.access->directory();
  const auto add = [&](int number) {
    const std::string name = fmt::format("user-{:010}", number);
    directory.users[name] = {name};
    directory.tokens[token_digest(name)] = {std::string(16, '0'), name};
    directory.projects.at("default").members[name] = ProjectRole::SCIENTIST;
  };
  const auto edit = [&](const DirectoryEdit& change) {
    return edited(change, {std::make_shared<Directory>(directory), admin});
  };
  const AddUser another{{"another"}, {token_digest("another")}};
  for (int number = 0; number < 1500; ++number) add(number);
  CHECK(edit(another));
  for (int number = 1500; seal_directory(directory).size() < 450 * kib; number += 20) {
    for (int k = 0; k < 20; ++k) add(number + k);
  }
  CHECK_THROWS_WITH(edit(another), doctest::Contains("limit of 448"));
  CHECK(seal_directory(edit(RemoveUser{"USER-0000000007"}).value()).size() < 500 * kib);
}

TEST_CASE("a token is cut out of any text, even a part of one") {
  const std::string token = new_token();
  CHECK(without_tokens("a " + token + ", hh_1 '" + token.substr(0, 40)) ==
        "a hh_..., hh_1 'hh_...");
}

}  // namespace hh
