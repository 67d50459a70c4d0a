#include "runtime/engine/change/versions.hpp"

#include <doctest/doctest.h>

#include "test/support/small_cluster.hpp"

namespace hh {
namespace {

// A history with any times and layouts, which no committer need have allowed.
struct MadeUpHistory {
  MadeUpHistory() {
    layout.add_column("a", {Kind::int64});
    add(Change::CREATE);
  }

  void add(Change change, StreamPositions positions = {}) {
    const auto manifest = std::make_shared<Manifest>();
    manifest->positions = std::move(positions);
    last.content_version = last.version = next(last.version);
    last.change = change;
    if (change != Change::APPEND) {
      manifest->layout = std::make_shared<Layout>(layout);
      last.layout_version = last.version;
    }
    history->append({last, manifest});
  }
  std::uint64_t shown_since(std::uint64_t version) const {
    return raw(oldest_shown(*history, {.since = Version{version}}));
  }

  std::shared_ptr<History> history = std::make_shared<History>();
  Layout layout;
  Commit last;
};

}  // namespace

TEST_CASE("a version is kept until its successor is older than the retention, by every clock") {
  std::mt19937_64 random(1);
  for (int run = 0; run < 300; ++run) {
    MadeUpHistory table;
    std::vector<std::int64_t> replaced_s{0};  // By version.
    for (std::int64_t second = 10; second < 20; ++second) {
      table.last.time_ms = 1000 * (second + random() % 4);
      table.last.latest_ms = random() % 4 == 0 ? table.last.time_ms + 3000 : 0;
      table.add(Change::APPEND);
      replaced_s.push_back(std::max(table.last.time_ms, table.last.latest_ms) / 1000);
    }
    table.last.oldest = Version{1 + random() % 4};
    const std::int64_t now_s = 15 + random() % 15;
    const std::int64_t retain_s = 1 + random() % 20;
    const auto kept = [&](std::uint64_t seconds) {
      return oldest_to_keep(*table.history, table.last, seconds, now_s * 1000);
    };
    std::uint64_t expected = raw(table.last.oldest);
    while (expected < replaced_s.size() && replaced_s[expected] + retain_s <= now_s) ++expected;
    CHECK(raw(kept(retain_s)) == expected);
    CHECK(kept(0) == table.last.version);
    CHECK(kept(UINT64_MAX) == table.last.oldest);
  }
}

TEST_CASE("only a table that an ingest feeds is limited in versions, and not against a wish") {
  constexpr std::uint64_t week_s = std::uint64_t{7} * 24 * 3600;
  MadeUpHistory fed;
  MadeUpHistory published;
  for (std::int64_t second = 1; second <= 50; ++second) {
    fed.last.time_ms = published.last.time_ms = 1000 * second;
    fed.add(Change::APPEND, {{"topic", {.offsets = {second}}}});
    published.add(Change::APPEND);
  }
  const auto in_force = [](const MadeUpHistory& table, std::uint64_t most_versions) {
    return retention_in_force(*table.history, table.last, 50'000, most_versions);
  };
  CHECK(in_force(fed, 20) == 20);
  CHECK(raw(fed.last.version) - raw(oldest_to_keep(*fed.history, fed.last, 20, 50'000)) == 20);
  CHECK(in_force(fed, 50) == week_s);
  CHECK(in_force(published, 20) == week_s);
  published.last.user = "ingest.web";  // As in a table of rejects.
  CHECK(in_force(published, 20) == 20);
  fed.last.settings.retention_s = 5;
  CHECK(in_force(fed, 20) == 5);
  fed.last.settings.retention_s = week_s + 1;
  CHECK(in_force(fed, 20) == week_s + 1);
}

TEST_CASE("a share shows nothing from before it was made, or before a column was dropped") {
  std::mt19937_64 random(2);
  for (int run = 0; run < 30; ++run) {
    MadeUpHistory table;
    std::vector<Column>& columns = table.layout.schema.columns;
    std::uint64_t last_drop = 1;
    for (std::uint64_t version = 2; version < 16; ++version) {
      const std::uint64_t action = random() % 5;
      if (action <= 1) table.layout.add_column(fmt::format("c{}", version), {Kind::date});
      if (action == 2) columns.back().name += "x";
      if (action == 3 && columns.size() > 1) {
        columns.erase(columns.begin() + random() % columns.size());
        last_drop = version;
      }
      table.add(action == 4 ? Change::APPEND : Change::ALTER);
      for (std::uint64_t since = 1; since <= version; ++since)
        CHECK(table.shown_since(since) == std::max(since, last_drop));
    }
    CHECK(oldest_shown(*table.history, {.role = ProjectRole{}}) == Version{1});
  }
}

TEST_CASE("a share hides a column whose id an import has given to another") {
  MadeUpHistory table;
  table.add(Change::IMPORT);
  CHECK(table.shown_since(1) == 1);
  table.layout.schema.columns[0].name = "other";
  table.add(Change::IMPORT);
  const auto check_version_shown = [&](std::uint64_t version) {
    check_shown({table.history, table.history->snapshot(Version{version})}, {.since = Version{1}});
  };
  CHECK_THROWS_WITH(check_version_shown(2), doctest::Contains("from version 3 on"));
  CHECK_NOTHROW(check_version_shown(3));
}

TEST_CASE("a version is opened by its number or its time, and held, unless it has expired") {
  SmallCluster cluster(1);
  const Node& node = cluster.sites[0].node;
  std::vector<Commit> commits{cluster.commit(cluster.propose_table("t"))};
  const TableId table = commits[0].table;
  for (const Change change : {Change::APPEND, Change::APPEND, Change::VACUUM}) {
    cluster.wait(std::chrono::seconds(1));
    Proposal proposal = cluster.propose(table, change);
    if (change == Change::VACUUM) proposal.oldest = Version{2};
    commits.push_back(cluster.commit(proposal));
  }
  const auto open = [&](const WhichVersion& which) {
    return cluster.env.finish(open_table(node, commits[0].name, which));
  };
  CHECK(open({}).snapshot->commit.version == Version{4});
  CHECK(open({.as_of_ms = commits[2].time_ms}).snapshot->commit.version == Version{3});
  CHECK(open({.as_of_ms = commits[2].time_ms - 1}).snapshot->commit.version == Version{2});
  CHECK_THROWS_WITH(open({.as_of_ms = commits[1].time_ms - 1}), doctest::Contains("that old"));
  CHECK_THROWS_WITH(open({Version{1}}), doctest::Contains("has expired"));
  CHECK_THROWS_WITH(open({Version{5}}), doctest::Contains("versions 2 to 4"));
  const TableVersion reading = open({Version{2}});
  CHECK(node.holds->give_up_before(table, Version{4}) == Version{2});
}

}  // namespace hh
