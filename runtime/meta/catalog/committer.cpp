#include "runtime/meta/catalog/committer.hpp"

#include <algorithm>

#include "runtime/base/text.hpp"
#include "runtime/meta/catalog/envelope.hpp"
#include "runtime/meta/catalog/metadata_exchange.hpp"
#include "runtime/meta/catalog/permissions.hpp"
#include "runtime/meta/catalog/zookeeper_layout.hpp"

namespace hh {
namespace {

constexpr Duration racing_timeout = std::chrono::seconds(60);
constexpr Duration outcome_timeout = std::chrono::seconds(30);
constexpr Duration outcome_pause{200};

Future<> pause_after(const Env& env, std::uint64_t races) {
  return env.clock.sleep(Duration(env.random.next() % std::min<std::uint64_t>(2 * races, 50)));
}

bool only_expires(Change change) { return change == Change::VACUUM || change == Change::PURGE; }

bool changes_content(const Proposal& proposal) {
  using enum Change;
  if (proposal.change == ALTER) return proposal.manifest.layout != nullptr;
  return std::ranges::count(std::array{COMPACT, RESHARD, VACUUM, RENAME, ANNOTATE, PROMOTE, DEMOTE},
                            proposal.change) == 0;
}

void check_conditions(const Proposal& proposal, const Commit& current) {
  check_version(proposal.name, current, proposal.terms.if_version);
  const auto& read = proposal.based_on;
  if (!read || (read->table == current.table && current.last_change_of_content() <= read->version))
    return;
  fail(Code::conflict,
       "these rows were made from version {} of table {}, which has {} since; nothing was "
       "committed. Read it again, and repeat the write",
       raw(read->version), in_quotes(proposal.name.full()),
       read->table == current.table ? "changed" : "been dropped or renamed");
}

void check_same_table(const Proposal& proposal, const std::optional<TableHead>& head) {
  const std::string name = in_quotes(proposal.name.full());
  if (proposal.change == Change::CREATE) {
    if (head) fail(Code::conflict, "table {} was created by someone else meanwhile", name);
    return;
  }
  const bool of_dropped = proposal.change == Change::UNDROP || proposal.change == Change::PURGE;
  const bool revives =
      head && proposal.change == Change::IMPORT && head->current().change == Change::DROP;
  if (!head || (head->current().is_dropped() && !of_dropped && !revives)) {
    fail(Code::conflict, "table {} was dropped meanwhile", name);
  }
  const Commit& current = head->current();
  if (!proposal.origin && !only_expires(proposal.change)) current.check_writable();
  if (!current.name.matches(proposal.name)) {
    fail(Code::conflict, "table {} was renamed to {} meanwhile", name,
         in_quotes(current.name.full()));
  }
  if (current.layout_version != proposal.layout_version) {
    fail(Code::conflict, "the schema or sharding of table {} changed meanwhile", name);
  }
  if ((of_dropped && current.change != Change::DROP) ||
      (proposal.follows && current.version != *proposal.follows)) {
    fail(Code::conflict, "table {} changed meanwhile", name);
  }
}

void check_name_is_free(const Proposal& proposal, const NameRecord& record) {
  const TableName name = proposal.new_name.value_or(proposal.name);
  if (record.table && record.table->current().is_live_as(name) &&
      record.table->current().table != proposal.manifest.table) {
    fail(Code::conflict, "there is already a table {}; rename or drop that one first",
         in_quotes(name.full()));
  }
}

struct Totals {
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  std::uint64_t parts = 0;

  void add(const RowSet& set) {
    rows += set.rows();
    bytes += set.bytes();
    parts += set.parts().size();
  }
};

// Turns the totals of the commit before into this one's.
void count_changes(const Proposal& proposal, const History* history, Commit& commit) {
  const Manifest& manifest = proposal.manifest;
  Totals removed =
      manifest.removes_all ? Totals{commit.rows, commit.bytes, commit.parts} : Totals{};
  for (const PartId id : manifest.removed) removed.add(history->row_set(id, prior(commit.version)));
  Totals added;
  std::map<PartId, bool> is_past;  // Of each part that it stores.
  for (const Part& part : manifest.past) is_past[part.id] = true;
  for (const RowSet& set : sets_added_by(manifest)) {
    added.add(set);
    for (const Part& part : set.parts()) is_past[part.id] = false;
  }
  for (const Mark& mark : manifest.marks) {
    const std::uint64_t rows = marked_rows({&mark, 1});
    const auto stored = is_past.find(mark.part);
    if (stored == is_past.end()) removed.rows += rows;
    if (stored != is_past.end() && !stored->second) added.rows -= rows;
  }
  commit.parts_removed = removed.parts;
  commit.parts_added = added.parts;
  commit.bytes_added = added.bytes;
  commit.rows_removed = removed.rows - proposal.moved_rows;
  commit.rows_added = added.rows - proposal.moved_rows;
  commit.parts += added.parts - removed.parts;
  commit.bytes += added.bytes - removed.bytes;
  commit.rows += added.rows - removed.rows;
}

std::uint64_t kept_bytes_after(const Commit& previous, const Commit& commit,
                               const Manifest& manifest, const History* history) {
  if (commit.change == Change::PURGE) return 0;
  if (commit.oldest != previous.oldest) {
    Commit vacuumed = previous;
    vacuumed.oldest = commit.oldest;
    return first_copy_bytes(history->parts_needed_by(vacuumed));
  }
  if (!manifest.segments.empty() || manifest.replaces_from != Version{})
    return history->kept_bytes_after(manifest);
  std::uint64_t bytes = previous.kept_bytes;
  // Those of earlier transactions, as in a rollback, were kept already.
  for (const Part& part : manifest.added)
    bytes += part.transaction == commit.transaction ? part.bytes : 0;
  return bytes;
}

Commit commit_after(const Commit& previous, const Proposal& proposal, std::uint64_t event,
                    AgreedTime now) {
  const Manifest& manifest = proposal.manifest;
  Commit commit = previous;
  commit.table = manifest.table;
  commit.version = next(previous.version);
  commit.event = event;
  commit.change = proposal.change;
  if (takes_name(proposal.change)) commit.name = proposal.new_name.value_or(proposal.name);
  commit.time_ms = now.after(previous.time_ms);
  commit.latest_ms = now.latest_ms > commit.time_ms ? now.latest_ms : 0;
  commit.user = proposal.terms.user;
  const bool is_upkeep =
      commit.user.empty() && (commit.change == Change::COMPACT || commit.change == Change::VACUUM);
  commit.upkeep_versions = is_upkeep ? previous.upkeep_versions + 1 : 0;
  commit.content_version =
      changes_content(proposal) ? commit.version : previous.last_change_of_content();
  commit.transaction = manifest.transaction;
  commit.previous_transaction = previous.transaction;
  commit.manifest_crc = manifest.crc;
  if (manifest.layout) commit.layout_version = commit.version;
  if (manifest.annotations) commit.annotations_version = commit.version;
  if (!only_expires(proposal.change)) commit.origin.event = 0;
  commit.origin = proposal.origin.value_or(commit.origin);
  commit.oldest = proposal.oldest.value_or(previous.oldest);
  commit.settings = proposal.settings.value_or(previous.settings);
  Notation& notation = commit.settings.notation;
  notation = proposal.change == Change::OVERWRITE ? notation.replaced_by(proposal.notation)
                                                  : notation.joined_with(proposal.notation);
  return commit;
}

}  // namespace

struct Committer::Round {
  const Proposal& proposal;
  std::shared_ptr<const Manifest> manifest;
  Version synced_version{};      // Records up to this one are on enough nodes.
  std::vector<Commit> unsynced;  // Later ones, without which the nodes' chain would have a gap.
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
    if (!committed) co_await pause_after(node_.env, races);
  }

  shared = {{}, seal_all(round.unsynced)};
  const auto synced =
      share_metadata(node_, proposal.nodes, committed->commit.table, shared, proposal.replicas);
  if (const auto error = co_await failure_of(synced)) {
    throw error->within(
        fmt::format("version {} is committed, but not yet safe from the loss of "
                    "ZooKeeper's data",
                    raw(committed->receipt.version)));
  }
  co_return std::move(*committed);
}

Future<std::optional<Committed>> Committer::try_to_advance(Round& round) {
  const auto turn = co_await one_at_a_time_.acquire();
  const Proposal& proposal = round.proposal;
  // Every commit changes the cluster record, so all that is read after it holds if advance() does.
  const auto cluster = co_await node_.catalog.cluster();
  if (!cluster) fail_records_gone();
  const NameRecord name = co_await look_at_name(proposal);
  std::optional<TableHead> before = name.table;
  if (proposal.change != Change::CREATE) {
    before = co_await node_.catalog.head(proposal.manifest.table);
  } else if (before && !before->current().is_live_as(proposal.name)) {
    before.reset();
  }

  Commit previous;
  HistoryRef history;
  if (before) {
    previous = before->current();
    round.unsynced = before->commits;
    history = co_await node_.histories.load_head(previous);
    auto earlier = history->find_receipt(proposal.manifest.publish_id);
    // The receipt must be the head's, whose commits are synced before the answer.
    if (history->newest() != previous.version) co_return std::nullopt;
    if (earlier && !previous.is_dropped()) {
      earlier->check_repeated_by(proposal.manifest.input_digest, proposal.manifest.rows_digest);
      co_return Committed{previous, std::move(*earlier), true};
    }
  }
  check_conditions(proposal, previous);
  check_same_table(proposal, before);
  check_name_is_free(proposal, name);

  TableHead after = before.value_or(TableHead{});
  if (const bool locked = co_await locked_by_another(after, proposal.manifest.transaction);
      locked) {
    co_return std::nullopt;
  }
  after.locked_by = {};
  std::erase_if(after.commits, [&](const Commit& c) { return c.version <= round.synced_version; });
  if (after.commits.size() >= max_head_commits) {
    const Metadata records{{}, seal_all(after.commits)};
    co_await share_metadata(node_, proposal.nodes, previous.table, records, proposal.replicas);
    round.synced_version = previous.version;
    co_return std::nullopt;
  }
  after.commits.push_back(
      commit_after(previous, proposal, cluster->last_event + 1, node_.time->now()));
  Commit& made = after.commits.back();
  count_changes(proposal, history.get(), made);
  made.kept_bytes = kept_bytes_after(previous, made, proposal.manifest, history.get());
  const std::uint64_t growth = made.kept_bytes - std::min(made.kept_bytes, previous.kept_bytes);
  co_await check_allowed(proposal, *cluster, growth);
  round.unsynced = after.commits;

  ClusterRecord raised = *cluster;
  raised.format = std::max(raised.format, proposal.manifest.format());
  const auto advance = node_.catalog.advance(raised, after, name.exists);
  if (const auto lost = co_await failure_of(advance))
    co_return co_await outcome_after_lost_reply(proposal.manifest, after.current().version);
  const Applied applied = advance.take();
  if (applied == Applied::missing) {
    fail(Code::unavailable, "the transaction lost its lease in ZooKeeper, and was not committed");
  }
  if (applied == Applied::raced) co_return std::nullopt;
  co_return Committed{made, Entry{made, round.manifest}.receipt()};
}

Future<> Committer::check_allowed(const Proposal& proposal, ClusterRecord cluster,
                                  std::uint64_t more_bytes) {
  const DirectoryRef directory = co_await directory_as_of(node_, cluster);
  const std::string& project = proposal.name.project;
  if (proposal.author)
    Rights(directory, *proposal.author, node_.time->now_ms()).require_owner(project);
  if (proposal.precondition) co_await proposal.precondition();
  // Or a full project could never make room, nor have its tables sorted.
  if (proposal.change != Change::DELETE && proposal.change != Change::COMPACT &&
      !proposal.ignores_quota)
    co_await check_quota(node_, directory, project, more_bytes);
}

Future<NameRecord> Committer::look_at_name(const Proposal& proposal) {
  NameRecord record;
  if (!takes_name(proposal.change)) co_return record;
  const TableName name = proposal.new_name.value_or(proposal.name);
  record = co_await node_.catalog.last_named(name);
  if (record.table && !record.table->current().is_live_as(name)) {
    // Or the nodes' records alone could show two tables with this name.
    const Metadata release{{}, seal_all(record.table->commits)};
    co_await share_metadata(node_, proposal.nodes, record.table->current().table, release,
                            proposal.replicas);
  }
  co_return record;
}

Future<bool> Committer::locked_by_another(const TableHead& head, TransactionId self) {
  if (!head.locked_by || head.locked_by == self) co_return false;
  co_return co_await node_.catalog.has_lease(head.locked_by);
}

Future<Commit> Committer::lock(TableId table, TransactionId transaction) {
  const Instant deadline = node_.env.clock.now() + racing_timeout;
  for (std::uint64_t races = 1; node_.env.clock.now() < deadline; ++races) {
    auto turn = co_await one_at_a_time_.acquire();
    const auto cluster = co_await node_.catalog.cluster();
    if (!cluster) fail_records_gone();
    auto head = co_await node_.catalog.head(table);
    if (!head) fail(Code::conflict, "the table was dropped and vacuumed meanwhile");
    if (const bool locked = co_await locked_by_another(*head, transaction); !locked) {
      head->locked_by = transaction;
      const Applied made = co_await node_.catalog.lock(*cluster, *head);
      if (made == Applied::yes) co_return head->current();
    }
    turn.reset();
    co_await pause_after(node_.env, races);
  }
  fail(Code::busy, "other commits kept coming first");
}

Future<Committed> Committer::outcome_after_lost_reply(const Manifest& manifest, Version version) {
  const Instant deadline = node_.env.clock.now() + outcome_timeout;
  while (true) {
    try {
      // Without its lease, a request that is still on its way can no longer succeed.
      co_await node_.catalog.revoke_lease(manifest.transaction);
      const auto head = co_await node_.catalog.head(manifest.table);
      if (!head) break;
      const HistoryRef history = co_await node_.histories.load_head(head->current());
      if (const auto entry = history->find(manifest.transaction))
        co_return Committed{entry->commit, entry->receipt()};
      if (version > history->first()) break;
      if (const auto receipt = history->find_receipt(manifest.publish_id);
          receipt && receipt->transaction == manifest.transaction) {
        co_return Committed{head->current(), *receipt};
      }
      fail(Code::not_found, "version {} has been vacuumed since", raw(version));
    } catch (const Error& error) {
      if (error.code() == Code::not_found || node_.env.clock.now() > deadline) {
        fail(Code::unavailable, "the commit's outcome is unknown: {}", error.what());
      }
    }
    co_await node_.env.clock.sleep(outcome_pause);
  }
  fail(Code::unavailable, "the connection to ZooKeeper broke, and nothing was committed");
}

Future<std::optional<Receipt>> Committer::earlier_publish(Commit head, std::string publish_id) {
  const HistoryRef history = co_await node_.histories.load_head(head);
  auto earlier = history->find_receipt(publish_id);
  if (!earlier) co_return earlier;
  // Its coordinator may have died before the last step. The history may be newer than `head`.
  const auto latest = co_await node_.catalog.head(head.table);
  if (!latest) co_return std::nullopt;
  const ClusterView view = co_await node_.membership.refresh();
  const Metadata records{{}, seal_all(latest->commits)};
  co_await share_metadata(node_, view.live_members(), head.table, records,
                          history->layout(head.version)->replicas);
  co_return earlier;
}

}  // namespace hh
