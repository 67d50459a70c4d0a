#include "runtime/engine/repair/scrub.hpp"

#include <spdlog/spdlog.h>

#include "runtime/engine/read/census.hpp"
#include "runtime/meta/catalog/metadata_exchange.hpp"

namespace hh {
namespace {

constexpr std::size_t max_faults = 100;
constexpr Duration turn_time{500};

void note(ScrubReport& report, const std::string& fault) {
  if (report.faults.size() < max_faults) report.faults.push_back(fault);
}

Future<> mend_table(const Node& node, const MetadataStore& store, TableId table, Version newest) {
  // From memory, since a node that has yet to sweep would hand back what this one has erased.
  const HistoryRef known = co_await node.histories.load(table, newest);
  const Version first = known->first();
  co_await run_on(node.env.writing, [&] {
    if (first == Version{1} || store.checkpoint(table, Version{raw(first) - 1})) return;
    store.save_checkpoint(table, seal(known->checkpoint(first)));
  });
  auto from_disk = std::make_shared<History>();
  if (const bool saved = co_await catch_up(node, store, table, from_disk, newest); !saved)
    fail(Code::io, "the disk refuses the records of table {}", table.hex());
  if (from_disk->first() == Version{1}) co_return;
  // Loading a checkpoint does not read its commit's record, but recovery does.
  const Metadata record{{}, {seal(from_disk->commit(from_disk->first()))}};
  co_await run_on(node.env.writing, [&] { store.save(table, record); });
}

Future<CopyCheck> ask_every_node(const Node& node, std::vector<Member> nodes, bool repair) {
  const auto answers = node.peers.call_each<wire::CheckCopies>(
      nodes, [&](auto out) { repair ? out.setRepair() : out.setVerify(); });
  CopyCheck check;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (const auto error = co_await failure_of(answers[i])) {
      check.left.push_back({nodes[i].name, error->what()});
      continue;
    }
    const auto answer = answers[i].take();
    check.copies += answer.get().getCopies();
    check.bytes += answer.get().getBytes();
    for (const auto fault : answer.get().getFaults())
      check.left.push_back({nodes[i].name, text_of(fault)});
  }
  co_return check;
}

}  // namespace

Future<std::vector<Scrub::Item>> Scrub::list_copies(const Tables& tables) {
  std::vector<Item> items;
  for (const auto& table : tables) {
    const auto held =
        co_await run_on(node_.env.writing, [&] { return list_holdings(node_, table.first); });
    for (const auto& copy : held.copies) items.push_back({table.first, table.second, copy.first});
  }
  co_return items;
}

Future<> Scrub::examine(Item item, ScrubReport& report) {
  const auto loaded = node_.histories.load(item.table, item.version);
  if (const auto error = co_await failure_of(loaded)) co_return;  // mend_metadata() reports it.
  const HistoryRef history = loaded.take();
  const auto copy = find_stored(*history, item.part);
  // Repair does not mend a file that is only waiting to be removed.
  if (!copy || !history->is_needed(item.part)) co_return;
  const bool here = co_await run_on(node_.env.writing, [&] { return files_.exists(*copy); });
  if (!here) co_return;
  ++report.copies;
  report.bytes += copy->part.bytes;
  if (const auto fault = co_await repair_.examine(*copy)) {
    note(report, fmt::format("part {} of {}: {}", item.part.hex(), copy->table->commit.name.full(),
                             fault->what()));
  }
}

Future<> Scrub::advance(const Tables& tables) {
  const Instant now = node_.env.clock.now();
  if (!pass_start_) {
    left_ = co_await list_copies(tables);
    // In random order, so that a node that restarts often still gets to all of it.
    for (std::size_t i = 1; i < left_.size(); ++i) {
      std::swap(left_[i], left_[node_.env.random.next() % (i + 1)]);
    }
    pass_start_ = now;
    pass_ = {};
  }
  const double due = std::chrono::duration<double>(now - *pass_start_) / interval_;
  const double bytes_due = due * static_cast<double>(repair_.inventory().bytes);
  while (!left_.empty()) {
    if (node_.env.clock.now() - now > turn_time) co_return;
    if (due < 1 && static_cast<double>(pass_.bytes) >= bytes_due) co_return;
    const Item item = left_.back();
    left_.pop_back();
    co_await examine(item, pass_);
  }
  if (due < 1) co_return;
  ScrubReport report;
  co_await mend_metadata(tables, report);
  for (const std::string& fault : report.faults) spdlog::warn("{}", fault);
  repair_.look_again();
  pass_start_.reset();
}

Future<> Scrub::mend_metadata(const Tables& tables, ScrubReport& report) {
  const MetadataStore store(node_.env, node_.folder);
  for (const auto& [table, newest] : tables) {
    const auto read = mend_table(node_, store, table, newest);
    if (const auto error = co_await failure_of(read)) note(report, error->what());
  }
}

Future<ScrubReport> Scrub::verify_all(const Tables& tables) {
  ScrubReport report;
  const std::vector<Item> items = co_await list_copies(tables);
  std::map<TableId, bool> readable;
  for (const Item& item : items) {
    // Once for each table, since a load that fails asks every node.
    if (!readable.contains(item.table)) {
      const auto loaded = node_.histories.load(item.table, item.version);
      const auto error = co_await failure_of(loaded);
      readable[item.table] = !error;
    }
    if (readable[item.table]) co_await examine(item, report);
  }
  co_await mend_metadata(tables, report);
  co_return report;
}

Future<CopyCheck> check_all_copies(const Node& node, bool repair) {
  const ClusterView view = co_await node.membership.refresh();
  const std::vector<Member> nodes = view.live_nodes();
  CopyCheck check = co_await ask_every_node(node, nodes, false);
  auto found = check.left;
  if (repair) {
    // Twice, as a surplus copy can go only after other nodes have fetched theirs.
    co_await ask_every_node(node, nodes, true);
    co_await ask_every_node(node, nodes, true);
    check = co_await ask_every_node(node, nodes, false);
  }
  check.found = std::move(found);
  co_return check;
}

}  // namespace hh
