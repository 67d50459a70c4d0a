#include "runtime/engine/change/import_plan.hpp"

#include <doctest/doctest.h>

#include "test/runtime/engine/change/changed_table.hpp"

namespace hh {
namespace {

using TakenAs = ImportRequest::Mode;

struct TableAndCopy : ChangedTable {
  ImportRequest export_as(TakenAs mode, std::optional<std::uint64_t> since = {}) {
    const TableVersion source = open(table);
    std::vector<Part> parts;
    for (const Part* part : source.snapshot->parts) parts.push_back(*part);
    const Image image = image_of(*source.history, *source.snapshot, parts, ClusterId{5, 5}, since);
    return {TableName::parse("copy"), std::make_shared<Image>(image), mode};
  }

  // Gives the parts that had to be sent. `tamper` may change those that arrive.
  std::set<PartId> take(const ImportRequest& request,
                        const std::function<void(std::vector<Part>&)>& tamper = {}) {
    const TableVersion before = copy ? open(copy) : TableVersion{};
    const ImportPlan plan(request, copy ? &before : nullptr, 1);
    Proposal proposal = copy ? propose(copy, Change::IMPORT) : propose_table("copy");
    if (!copy) proposal.manifest.layout = plan.layout;
    for (const PartId id : plan.missing) {
      proposal.manifest.added.push_back({.id = env.id<PartId>(),
                                         .transaction = proposal.manifest.transaction,
                                         .rows = 1,
                                         .original = id});
    }
    if (tamper) tamper(proposal.manifest.added);
    plan.fill_in(proposal);
    copy = commit(proposal).table;
    return plan.missing;
  }

  bool takes(const ImportRequest& request) { return takes_image(current(copy), request); }

  TableId copy;
};

void change_at_random(ChangedTable& source) {
  const std::uint64_t version = raw(source.current(source.table).version);
  const std::size_t action = source.below(6);
  if (action <= 1) {
    source.apply("t", Rollback{Version{1 + source.below(version)}});
  } else if (action == 2) {
    source.apply("t", Alteration{{{ColumnChange::Op::add, fmt::format("c{}", version)}}});
  } else {
    source.publish(action == 3 ? Change::OVERWRITE : Change::APPEND);
  }
}

}  // namespace

TEST_CASE("images make a copy equal to its source, and no part is sent twice") {
  for (const TakenAs mode : {TakenAs::update, TakenAs::replica}) {
    TableAndCopy both;
    ImportRequest last = both.export_as(mode);
    both.take(last);
    std::vector<std::optional<std::uint64_t>> bases{std::nullopt};
    std::set<PartId> sent;
    for (int step = 0; step < 30; ++step) {
      CAPTURE(step);
      bases.emplace_back(last.image->event);
      for (std::size_t n = both.below(3); n > 0; --n) change_at_random(both);
      const ImportRequest request = both.export_as(mode, bases[both.below(bases.size())]);
      const bool is_news = request.image->version > last.image->version;
      REQUIRE(both.takes(request) == is_news);
      if (!is_news) continue;
      for (const PartId id : both.take(request)) CHECK(sent.insert(id).second);
      REQUIRE(TableContents::of(both.open(both.copy)) == TableContents::of(both.open(both.table)));
      CHECK_FALSE(both.takes(std::exchange(last, request)));
    }
  }
}

TEST_CASE("an import that would lose rows or invent them is refused") {
  TableAndCopy both;
  both.publish();
  both.take(both.export_as(TakenAs::update));
  both.publish();
  const ImportRequest later = both.export_as(TakenAs::update);

  SUBCASE("changes after a gap") {
    both.publish();
    CHECK_THROWS_WITH(both.take(both.export_as(TakenAs::update, later.image->event)),
                      doctest::Contains("does not have"));
  }
  SUBCASE("a part that was not sent, or was sent twice") {
    CHECK_THROWS_WITH(both.take(later, [](auto& parts) { parts.clear(); }),
                      doctest::Contains("were not sent"));
    CHECK_THROWS_WITH(both.take(later, [](auto& parts) { parts.push_back(parts[0]); }),
                      doctest::Contains("does not lack"));
  }
  SUBCASE("into another table, unless it is to be overwritten") {
    Proposal other = both.propose_table("other");
    other.manifest.added.push_back({PartId{1, 1}, other.manifest.transaction, {}, 1});
    other.manifest.publish_id = "its own";
    both.copy = both.commit(other).table;
    CHECK_THROWS_WITH(both.takes(later), doctest::Contains("not an import of this table"));
    CHECK_THROWS_WITH(both.takes(both.export_as(TakenAs::replica)), doctest::Contains("a primary"));
    REQUIRE(both.takes(both.export_as(TakenAs::overwrite)));
    both.take(both.export_as(TakenAs::overwrite));
    CHECK(TableContents::of(both.open(both.copy)) == TableContents::of(both.open(both.table)));
  }
  SUBCASE("into a copy that has been written to") {
    both.commit(both.propose(both.copy, Change::APPEND));
    CHECK_THROWS_WITH(both.takes(later), doctest::Contains("has changed since"));
  }
}

TEST_CASE("a part that a vacuum has given up is sent again") {
  TableAndCopy both;
  const PartId part = both.publish();
  both.take(both.export_as(TakenAs::update));
  both.publish(Change::OVERWRITE);
  both.take(both.export_as(TakenAs::update));
  Proposal vacuum = both.propose(both.copy, Change::VACUUM);
  vacuum.oldest = Version{2};
  both.commit(vacuum);
  both.apply("t", Rollback{Version{2}});
  CHECK(both.take(both.export_as(TakenAs::update)) == std::set{part});
}

TEST_CASE("a replica follows the latest term, and one history within a term") {
  const ClusterId primary{1, 1};
  const TransactionId made_by{2, 2};
  const Commit replica{.origin = {{}, 3, TableRole::REPLICA, {}, primary, 10, made_by}};
  const auto takes = [&](std::uint64_t term, ClusterId from, std::uint64_t event,
                         TransactionId transaction) {
    const Image image{.term = term, .cluster = from, .event = event, .transaction = transaction};
    return takes_image(replica, {{}, std::make_shared<Image>(image), TakenAs::replica});
  };
  CHECK(takes(4, {9, 9}, 1, {9, 9}));
  CHECK_FALSE(takes(2, primary, 99, {9, 9}));
  CHECK_FALSE(takes(3, primary, 10, made_by));
  CHECK_THROWS_WITH(takes(3, primary, 10, {9, 9}), doctest::Contains("histories differ"));
  CHECK_THROWS_WITH(takes(3, {9, 9}, 11, {9, 9}), doctest::Contains("two primaries"));
}

}  // namespace hh
