#include "runtime/catalog/committer.hpp"

#include <algorithm>

#include "runtime/base/text.hpp"
#include "runtime/catalog/envelope.hpp"
#include "runtime/catalog/metadata_exchange.hpp"
#include "runtime/catalog/zookeeper_layout.hpp"

namespace hh {
namespace {

constexpr Duration racing_timeout = std::chrono::seconds(60);
constexpr Duration outcome_timeout = std::chrono::seconds(30);
constexpr Duration outcome_pause{200};

void check_same_table(const Proposal& proposal, const std::optional<Head>& head) {
  const std::string name = in_quotes(proposal.name.full());
  if (proposal.change == Change::CREATE) {
    if (head) fail(Code::conflict, "table {} was created by someone else meanwhile", name);
  } else if (!head || head->current().table != proposal.manifest.table) {
    fail(Code::conflict, "table {} was dropped meanwhile", name);
  } else if (head->current().layout_version != proposal.layout_version) {
    fail(Code::conflict, "the schema or sharding of table {} changed meanwhile", name);
  } else if (proposal.follows && head->current().version != *proposal.follows) {
    fail(Code::conflict, "table {} changed meanwhile", name);
  }
}

}  // namespace

struct Committer::Round {
  const Proposal& proposal;
  std::shared_ptr<const Manifest> manifest;
  Version synced_version{};      // Records up to this one are on enough nodes.
  std::vector<Commit> unsynced;  // Later ones, without which the nodes' chain would have a gap.

  Commit commit_after(const Commit& previous, std::uint64_t event, std::int64_t now_ms) const {
    const Version version = next(previous.version);
    return {.table = manifest->table,
            .version = version,
            .event = event,
            .change = proposal.change,
            .name = proposal.change == Change::CREATE ? proposal.name : previous.name,
            .time_ms = std::max(now_ms, previous.time_ms),
            .transaction = manifest->transaction,
            .previous_transaction = previous.transaction,
            .manifest_crc = manifest->crc,
            .layout_version = manifest->layout ? version : previous.layout_version,
            .rows = (manifest->removes_all ? 0 : previous.rows) + total_rows(manifest->added),
            .bytes = (manifest->removes_all ? 0 : previous.bytes) + total_bytes(manifest->added)};
  }
};

Future<Committed> Committer::commit(Proposal proposal) {
  const TableId table = proposal.manifest.table;
  const Bytes envelope = seal(proposal.manifest);
  proposal.manifest.crc = envelope_crc(envelope);
  Round round{proposal, std::make_shared<Manifest>(proposal.manifest)};

  // The head's records go along with the manifest, so that the next head can leave them out.
  Metadata shared{{envelope}, {}};
  if (const auto head = co_await node_.catalog.head(table)) {
    shared.commits = seal_all(head->commits);
    round.synced_version = head->current().version;
  }
  co_await share_metadata(node_, proposal.nodes, table, shared, proposal.replicas);

  std::optional<Committed> committed;
  const Instant deadline = node_.env.clock.now() + racing_timeout;
  for (std::uint64_t races = 1; !committed; ++races) {
    if (node_.env.clock.now() > deadline) fail(Code::busy, "other commits kept coming first");
    committed = co_await try_to_advance(round);
    const Duration pause(node_.env.random.next() % std::min<std::uint64_t>(2 * races, 50));
    if (!committed) co_await node_.env.clock.sleep(pause);
  }

  const Commit& commit = committed->entry.commit;
  shared = {{}, seal_all(round.unsynced)};
  if (committed->repeated) shared.commits.push_back(seal(commit));
  const auto synced =
      share_metadata(node_, proposal.nodes, commit.table, shared, proposal.replicas);
  if (const auto error = co_await failure_of(synced)) {
    throw error->within(
        fmt::format("version {} is committed, but not yet safe from the loss of "
                    "ZooKeeper's data",
                    raw(commit.version)));
  }
  co_return std::move(*committed);
}

Future<std::optional<Committed>> Committer::try_to_advance(Round& round) {
  const auto turn = co_await one_at_a_time_.acquire();
  const Proposal& proposal = round.proposal;
  // Every commit changes the cluster record, so all that is read after it holds if advance() does.
  const auto cluster = co_await node_.catalog.cluster();
  if (!cluster) fail(Code::unavailable, "ZooKeeper no longer has this cluster's records");
  auto before = co_await node_.catalog.last_named(proposal.name);
  const bool reuses_name = before && before->current().change == Change::DROP;
  if (reuses_name && proposal.change == Change::CREATE) {
    // Or the nodes' records alone could show two tables with this name.
    const Metadata drop{{}, seal_all(before->commits)};
    co_await share_metadata(node_, proposal.nodes, before->current().table, drop,
                            proposal.replicas);
  }
  if (reuses_name) before.reset();

  Commit previous;
  if (before) {
    previous = before->current();
    round.unsynced = before->commits;
    const HistoryRef history = co_await node_.histories.load_head(previous);
    if (auto earlier =
            history->find_publish(proposal.manifest.publish_id, node_.env.clock.wall_ms())) {
      co_return Committed{std::move(*earlier), true};
    }
  }
  check_same_table(proposal, before);

  Head after = before.value_or(Head{});
  if (const bool held = co_await held_by_another(after, proposal.manifest.transaction); held) {
    co_return std::nullopt;
  }
  after.held_by = {};
  std::erase_if(after.commits, [&](const Commit& c) { return c.version <= round.synced_version; });
  if (after.commits.size() >= max_head_commits) {
    const Metadata records{{}, seal_all(after.commits)};
    co_await share_metadata(node_, proposal.nodes, previous.table, records, proposal.replicas);
    round.synced_version = previous.version;
    co_return std::nullopt;
  }
  after.commits.push_back(
      round.commit_after(previous, cluster->last_event + 1, node_.env.clock.wall_ms()));
  round.unsynced = after.commits;

  const auto advance = node_.catalog.advance(*cluster, after, reuses_name);
  if (const auto lost = co_await failure_of(advance)) {
    Entry entry = co_await outcome_after_lost_reply(proposal);
    co_return Committed{std::move(entry), false};
  }
  const Applied applied = advance.take();
  if (applied == Applied::missing) {
    fail(Code::unavailable, "the transaction lost its lease in ZooKeeper, and was not committed");
  }
  if (applied == Applied::raced) co_return std::nullopt;
  co_return Committed{{after.current(), round.manifest}, false};
}

Future<bool> Committer::held_by_another(const Head& head, TransactionId self) {
  if (!head.held_by || head.held_by == self) co_return false;
  co_return co_await node_.catalog.has_lease(head.held_by);
}

Future<Commit> Committer::hold(TableId table, TransactionId transaction) {
  const auto turn = co_await one_at_a_time_.acquire();
  const Instant deadline = node_.env.clock.now() + racing_timeout;
  while (node_.env.clock.now() < deadline) {
    const auto cluster = co_await node_.catalog.cluster();
    auto head = co_await node_.catalog.head(table);
    if (!cluster || !head)
      fail(Code::unavailable, "ZooKeeper no longer has this cluster's records");
    if (const bool held = co_await held_by_another(*head, transaction); held) {
      fail(Code::conflict, "table {} is being resharded by someone else",
           in_quotes(head->current().name.full()));
    }
    head->held_by = transaction;
    if (const Applied made = co_await node_.catalog.hold(*cluster, *head); made == Applied::yes) {
      co_return head->current();
    }
  }
  fail(Code::busy, "other commits kept coming first");
}

Future<Entry> Committer::outcome_after_lost_reply(const Proposal& proposal) {
  const Manifest& manifest = proposal.manifest;
  const Instant deadline = node_.env.clock.now() + outcome_timeout;
  while (true) {
    try {
      // Without its lease, a request that is still on its way can no longer succeed.
      co_await node_.catalog.revoke_lease(manifest.transaction);
      const auto head = co_await node_.catalog.head(manifest.table);
      if (!head) break;
      const HistoryRef history = co_await node_.histories.load_head(head->current());
      if (auto entry = history->find(manifest.transaction)) co_return std::move(*entry);
      break;
    } catch (const Error& error) {
      if (node_.env.clock.now() > deadline) throw error.within("the commit's outcome is unknown");
    }
    co_await node_.env.clock.sleep(outcome_pause);
  }
  fail(Code::unavailable, "the connection to ZooKeeper broke, and nothing was committed");
}

Future<std::optional<Entry>> Committer::earlier_publish(Head head, std::string publish_id) {
  const Commit current = head.current();
  const HistoryRef history = co_await node_.histories.load_head(current);
  auto earlier = history->find_publish(publish_id, node_.env.clock.wall_ms());
  if (earlier) {
    // Its coordinator may have died before the last step.
    const ClusterView view = co_await node_.membership.refresh();
    head.commits.push_back(earlier->commit);
    const Metadata record{{}, seal_all(head.commits)};
    co_await share_metadata(node_, view.live_members(), current.table, record,
                            history->layout(current.version)->replicas);
  }
  co_return earlier;
}

}  // namespace hh
