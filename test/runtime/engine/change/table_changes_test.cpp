#include <doctest/doctest.h>

#include "test/runtime/engine/change/changed_table.hpp"

namespace hh {
namespace {

// Makes random changes to a table, and says what each must do.
class TableModel {
 public:
  explicit TableModel(std::uint64_t seed) : real_(seed) {}

  void step() {
    TableContents after = versions_.back();
    const std::size_t action = real_.below(dropped_ ? 8 : 10);
    if (action == 0) {
      if (attempt(Drop{}, after, true)) dropped_ = true;
    } else if (action <= 2) {
      if (attempt(Undrop{}, after, true)) dropped_ = false;
    } else if (action == 3) {
      const std::string to = real_.below(2) == 0 ? "t" : "u";
      if (attempt(Rename{TableName::parse(to)}, after, to != name_)) name_ = to;
    } else if (action == 4) {
      const std::string column = after.columns[last_column_ + 1] = fmt::format("c{}", last_column_);
      if (attempt(Alteration{{{ColumnChange::Op::add, column}}}, after, true)) ++last_column_;
    } else if (action == 5 && after.columns.size() > 1) {
      const std::string column = after.columns.extract(after.columns.begin()).mapped();
      attempt(Alteration{{{ColumnChange::Op::drop, column}}}, after, true);
    } else if (action <= 7) {
      const std::size_t to = real_.below(versions_.size());
      attempt(Rollback{Version{to + 1}}, versions_[to], versions_[to] != after);
    } else {
      const bool overwrites = real_.below(4) == 0;
      if (overwrites) after.parts.clear();
      const PartId part = real_.publish(overwrites ? Change::OVERWRITE : Change::APPEND);
      after.parts.insert(part);
      after.publish_ids.insert(part.hex());
      versions_.push_back(after);
    }
  }

  void compare() {
    const TableVersion table = real_.open(real_.table);
    REQUIRE(raw(table.snapshot->commit.version) == versions_.size());
    REQUIRE(TableContents::of(table) == versions_.back());
    CHECK(table.snapshot->commit.rows == versions_.back().parts.size());
    const Catalog catalog(real_.zookeeper);
    for (const char* name : {"t", "u"}) {
      const bool found = real_.env.finish(catalog.find(TableName::parse(name))).has_value();
      CHECK(found == (!dropped_ && name == name_));
    }
    CHECK(real_.env.finish(catalog.leases()).empty());
  }

 private:
  // True if it made a version.
  bool attempt(const TableChange& change, const TableContents& after, bool differs) {
    const Version current{versions_.size()};
    const std::array<std::optional<Version>, 5> conditions{
        {std::nullopt, std::nullopt, current, current, prior(current)}};
    const auto condition = conditions[real_.below(conditions.size())];
    const auto apply = [&] { return real_.apply(name_, change, condition).changed; };
    if (dropped_ != std::holds_alternative<Undrop>(change)) {
      CHECK(refusal_of(apply) == Code::not_found);
    } else if (condition == prior(current)) {
      CHECK(refusal_of(apply) == Code::conflict);
    } else {
      REQUIRE(apply() == differs);
      if (differs) versions_.push_back(after);
      return differs;
    }
    return false;
  }

  static std::optional<Code> refusal_of(const std::function<bool()>& apply) {
    try {
      apply();
      return std::nullopt;
    } catch (const Error& error) {
      return error.code();
    }
  }

  ChangedTable real_;
  std::vector<TableContents> versions_{TableContents{.columns = {{1, "a"}}}};
  std::string name_ = "t";
  bool dropped_ = false;
  int last_column_ = 1;
};

}  // namespace

TEST_CASE("random renames, alterations, rollbacks, drops and undrops do what a model does") {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    TableModel model(seed);
    for (int step = 0; step < 80; ++step) {
      INFO("seed ", seed, ", step ", step);
      model.step();
      model.compare();
    }
  }
}

TEST_CASE("no table takes the name of another, and the last to be dropped comes back first") {
  ChangedTable cluster;
  const TableId other = cluster.commit(cluster.propose_table("u")).table;
  const Rename to_t{TableName::parse("t")};
  CHECK_THROWS_WITH(cluster.apply("u", to_t), doctest::Contains("already a table"));
  cluster.apply("t", Drop{});
  cluster.apply("u", to_t);
  CHECK_THROWS_WITH(cluster.apply("t", Undrop{}), doctest::Contains("already a table"));
  cluster.apply("t", Drop{});
  CHECK(cluster.apply("t", Undrop{}).commit.table == other);
  cluster.apply("t", Rename{TableName::parse("u")});
  CHECK(cluster.apply("t", Undrop{}).commit.table == cluster.table);
}

TEST_CASE("a rollback does not reach a version whose files a vacuum may have removed") {
  ChangedTable cluster;
  cluster.publish();
  cluster.publish(Change::OVERWRITE);
  Proposal vacuum = cluster.propose(cluster.table, Change::VACUUM);
  vacuum.oldest = Version{3};
  cluster.commit(vacuum);
  CHECK_THROWS_WITH(cluster.apply("t", Rollback{Version{2}}), doctest::Contains("has expired"));
  CHECK_THROWS_WITH(cluster.apply("t", Rollback{Version{5}}), doctest::Contains("versions 3 to 4"));
}

TEST_CASE("a demoted table takes no change until it is promoted, in a later term") {
  ChangedTable cluster;
  const std::uint64_t term = cluster.apply("t", Demote{}).commit.origin.term;
  CHECK_THROWS_AS(cluster.apply("t", Drop{}), Error);
  CHECK_THROWS_AS(cluster.publish(), Error);
  CHECK(cluster.apply("t", Promote{}).commit.origin.term == term + 1);
  CHECK_FALSE(cluster.apply("t", Promote{}).changed);
  CHECK(cluster.apply("t", Drop{}).changed);
}

}  // namespace hh
