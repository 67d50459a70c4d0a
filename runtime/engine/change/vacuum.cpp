#include "runtime/engine/change/vacuum.hpp"

#include <algorithm>

#include "runtime/base/text.hpp"
#include "runtime/engine/change/versions.hpp"
#include "runtime/engine/read/census.hpp"
#include "runtime/meta/catalog/witnesses.hpp"
#include "runtime/model/ring/placement.hpp"

namespace hh {
namespace {

// A read that has just ended holds its version until its node notices.
constexpr Duration patience_with_reads = std::chrono::seconds(3);
constexpr Duration sweep_again_pause{100};
constexpr std::size_t most_paths_listed = 10000;
constexpr std::uint64_t versions_worth_a_vacuum = 100;

// What a vacuum would make the oldest version. For a dropped table, that is the purge's own.
Version new_oldest(const History& history, const Commit& head, std::uint64_t retain_s,
                   std::int64_t now_ms) {
  const Version oldest = oldest_to_keep(history, head, retain_s, now_ms);
  if (head.change == Change::DROP) return oldest == head.version ? next(oldest) : head.oldest;
  // Or each vacuum would leave the next a version to expire.
  for (Version v = oldest; v > std::max(head.oldest, history.first()); v = prior(v)) {
    if (history.commit(v).change != Change::VACUUM) return oldest;
  }
  return head.oldest;
}

// The head of a table that was promoted here stays, or its earlier primary could bring it back.
bool is_remembered(const Commit& purged) { return purged.origin.term > 0 && !purged.is_replica(); }

std::vector<KeptPart> freed_parts(const History& history, const Commit& head, Version oldest) {
  if (oldest <= head.version) return history.parts_needed_only_before(oldest);
  return history.all_parts();
}

std::vector<std::string> paths_on(NodeId node, const Ring& ring, const History& history,
                                  const std::vector<KeptPart>& parts) {
  const TableId table = history.commit(history.first()).table;
  std::vector<std::string> paths;
  for (const auto& [part, version] : parts) {
    const auto wanted = wanted_nodes(ring, *history.layout(version), *part);
    if (std::ranges::count(wanted, node) == 0 || paths.size() == most_paths_listed) continue;
    paths.push_back(DataFolder{}.part(table, part->transaction, part->id).substr(1));
  }
  return paths;
}

// Without the copies on nodes that `report.left` names. A part counts once all its copies are gone.
void count_removed(const Ring& ring, const History& history, const std::vector<KeptPart>& freed,
                   VacuumReport& report) {
  const auto has_left_some = [&](NodeId node) {
    return std::ranges::count(report.left, ring.member(node).name, &VacuumReport::Left::node) > 0;
  };
  for (const auto& [part, version] : freed) {
    const std::vector<NodeId> holders = wanted_nodes(ring, *history.layout(version), *part);
    const std::uint64_t copies_left = std::ranges::count_if(holders, has_left_some);
    report.parts_removed += copies_left == 0 ? 1 : 0;
    report.bytes_freed += part->bytes * (holders.size() - copies_left);
  }
}

std::uint64_t stored_bytes(const Part& part, const Layout& layout) {
  return part.bytes * (part.holder ? 1 : layout.replicas);
}

// Adds what writing files again without their marked rows would do. The bytes are an estimate.
void foresee_erasure(const Snapshot& table, VacuumReport& report) {
  const std::vector<Merge> merges = plan_erasure(table, report.oldest);
  if (!merges.empty() && report.oldest == table.commit.version) {
    report.oldest = next(report.oldest);  // The compaction's own.
    ++report.versions_expired;
  }
  for (const Merge& merge : merges) {
    const RowSet& set = merge.inputs.front();
    Int128 bytes = 0;
    for (const Part& part : set.files()) {
      const bool is_guard = part.kind == PartKind::guard;
      const auto is_marked = [&](const Part& each) { return set.mark_of(each) != nullptr; };
      if (is_guard ? std::ranges::any_of(set.segment->run(0, part.box.cell[0]), is_marked)
                   : is_marked(part))
        ++report.parts_removed;
      bytes += stored_bytes(part, *table.layout);
    }
    report.bytes_freed +=
        static_cast<std::uint64_t>(bytes * set.marks->rows / (set.marks->rows + set.rows()));
  }
}

std::uint64_t bytes_written_by(const History& history, const Commit& commit) {
  const Entry entry = history.entry(commit.version);
  std::uint64_t bytes = 0;
  for (const RowSet& set : sets_stored_by(*entry.manifest)) {
    for (const Part& part : set.files())
      bytes += part.transaction == commit.transaction
                   ? stored_bytes(part, *history.layout(commit.version))
                   : 0;
  }
  return bytes;
}

// Those of the parts that compactions have replaced which are still on some node, or on none.
Future<std::set<PartId>> replaced_parts(const Node& node, const History& history, TableId table,
                                        bool still_there) {
  std::set<PartId> found;
  const std::vector<ReplacedPart> replaced = history.replaced_parts({});
  if (replaced.empty()) co_return found;
  const Census census = co_await take_census(node, table);
  for (const ReplacedPart& each : replaced) {
    if (census.holders(*each.part).empty() != still_there) found.insert(each.part->id);
  }
  co_return found;
}

}  // namespace

Future<std::vector<VacuumReport>> Vacuum::run(VacuumRequest request) {
  std::vector<Commit> tables = co_await node_.catalog.tables(true);
  std::erase_if(tables, [&](const Commit& table) {
    const auto is_its = [&](const std::string& project) {
      return same_name(project, table.name.project);
    };
    return request.projects && std::ranges::none_of(*request.projects, is_its);
  });
  if (request.table) {
    std::erase_if(tables, [&](const Commit& table) { return !table.name.matches(*request.table); });
    if (tables.empty()) {
      fail(Code::not_found, "there is no table {}, dropped or not; `hh ls` lists the tables",
           in_quotes(request.table->full()));
    }
  }
  std::vector<VacuumReport> reports;
  std::optional<Error> failure;
  for (const Commit& table : tables) {
    const auto done = run_on_table(table, request);
    if (const auto error = co_await failure_of(done)) {
      if (!failure) failure = error->within(fmt::format("table {}", in_quotes(table.name.full())));
      continue;
    }
    VacuumReport report = done.take();
    if (table.change != Change::PURGE || !report.left.empty()) reports.push_back(std::move(report));
  }
  if (failure) throw Error(*failure);
  co_return reports;
}

Future<VacuumReport> Vacuum::run_on_table(Commit head, VacuumRequest request) {
  const std::uint64_t retain_s = request.retain_s.value_or(head.settings.retention_s);
  const Version before_erasure = head.version;
  if (!request.dry_run) head = co_await erase_marked(head, retain_s, request.user);
  // The history is taken before the commit: after it, this node may sweep at any moment.
  HistoryRef history;
  if (head.change == Change::PURGE) {
    history = co_await node_.histories.load_head(head);
  } else {
    const TableVersion table = co_await open_current(node_, head);
    history = table.history;
    head = table.snapshot->commit;
  }
  Version oldest = new_oldest(*history, head, retain_s, node_.time->now().earliest_ms);
  // The nodes remove replaced files by themselves, so this vacuum must not take the credit.
  std::set<PartId> not_ours = co_await replaced_parts(node_, *history, head.table, false);
  Commit last = head;
  if (!request.dry_run && oldest > head.oldest) {
    last = co_await expire(head, request);
    // A drop or an undrop came first, so nothing has expired yet.
    if (last.is_dropped() != head.is_dropped()) co_return co_await run_on_table(last, request);
    oldest = last.oldest;
  }

  VacuumReport report{head.name, head.is_dropped(), oldest, raw(oldest) - raw(head.oldest)};
  const Version bound = last.is_dropped() ? oldest : std::min(oldest, head.version);
  std::vector<KeptPart> freed = freed_parts(*history, head, bound);
  const auto is_not_ours = [&](const KeptPart& kept) { return not_ours.contains(kept.part->id); };
  std::erase_if(freed, is_not_ours);
  const bool sweeps = !request.dry_run && (oldest != Version{1} || !freed.empty());
  if (sweeps) report.left = co_await sweep_everywhere(last, history);
  if (sweeps && report.left.empty()) {
    // A read of a version that has not expired may still hold them.
    not_ours = co_await replaced_parts(node_, *history, head.table, true);
    std::erase_if(freed, is_not_ours);
  }
  count_removed(*node_.membership.last_known().ring, *history, freed, report);
  if (request.dry_run && !head.is_dropped())
    foresee_erasure(*history->snapshot(head.version), report);
  if (!request.dry_run && head.change == Change::COMPACT && head.version > before_erasure)
    report.bytes_freed -= std::min(report.bytes_freed, bytes_written_by(*history, head));
  if (!sweeps) co_return report;
  if (report.left.empty() && last.change == Change::PURGE && !is_remembered(last)) {
    co_await node_.catalog.forget_table(last);
  }
  co_return report;
}

// Marked rows stay in their files, so those that no retained version has are compacted away. That
// comes first, since the old files' statistics must expire too. Gives the head after it.
Future<Commit> Vacuum::erase_marked(Commit head, std::uint64_t retain_s, std::string user) {
  if (head.is_dropped()) co_return head;
  Version oldest{};
  {
    const TableVersion table = co_await open_current(node_, head);
    oldest = oldest_to_keep(*table.history, table.snapshot->commit, retain_s,
                            node_.time->now().earliest_ms);
    if (plan_erasure(*table.snapshot, oldest).empty()) co_return head;
  }
  const auto compacted =
      compactions_.ask({head.name, Compaction{.erases_until = oldest}, {{user}}});
  const auto error = co_await failure_of(compacted);
  const Commit now = co_await node_.catalog.current(head.table);
  if (!now.is_live_as(head.name)) co_return co_await erase_marked(now, retain_s, user);
  if (error) throw Error(*error);
  co_return now;
}

Future<Commit> Vacuum::expire(Commit head, VacuumRequest request) {
  const auto retain_s = request.retain_s;
  // So that every clock has its say.
  if (retain_s != 0U) co_await compare_clocks(node_, node_.membership.last_known().live_nodes());
  const bool purges = head.change == Change::DROP;
  const EditTable::Fill fill = [&node = node_, purges, retain_s](const TableVersion& table,
                                                                 Proposal& proposal) {
    const Commit& now = table.snapshot->commit;
    if (purges ? now.change != Change::DROP : now.is_dropped()) return false;
    proposal.name = now.name;
    proposal.oldest = new_oldest(*table.history, now, retain_s.value_or(now.settings.retention_s),
                                 node.time->now().earliest_ms);
    proposal.manifest.removes_all = purges;
    // Nodes may have been removed since the table was dropped.
    const std::size_t members = node.membership.last_known().ring->members.size();
    proposal.replicas = std::min<std::uint32_t>(proposal.replicas, members);
    return proposal.oldest > now.oldest;
  };
  const auto edited =
      coordinator_.ask({head, purges ? Change::PURGE : Change::VACUUM, {request.user}, fill});
  const Changed result = co_await edited;
  co_return result.commit;
}

Future<std::vector<VacuumReport::Left>> Vacuum::sweep_everywhere(Commit head, HistoryRef history) {
  const ClusterView view = co_await node_.membership.refresh();
  const auto request = Message<wire::Sweep>::build([&](wire::Sweep::Builder out) {
    encode(head.table, out.initTable());
    out.setVersion(raw(head.version));
  });
  const Commit known = history->commit(history->newest());
  const std::vector<KeptPart> freed = freed_parts(
      *history, known, head.is_dropped() ? head.oldest : std::min(head.oldest, known.version));
  const Instant deadline = node_.env.clock.now() + patience_with_reads;

  std::vector<VacuumReport::Left> left;
  for (std::vector<Member> nodes = view.ring->everyone(); !nodes.empty();) {
    const auto answers = node_.peers.call_each(nodes, request);
    std::vector<Member> waiting;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const auto error = co_await failure_of(answers[i]);
      const Version first{error ? 0 : answers[i].take().get().getFirst()};
      // Of the versions that this node has swept, it can no longer tell what they alone needed.
      const bool holds_nothing_freed = !error && freed.empty() && first >= history->first();
      if (first >= head.oldest || holds_nothing_freed) continue;
      if (!error && node_.env.clock.now() < deadline) {
        waiting.push_back(nodes[i]);
        continue;
      }
      left.push_back({nodes[i].name,
                      error ? error->what()
                            : fmt::format("a running read or rewrite holds version {}", raw(first)),
                      paths_on(nodes[i].id, *view.ring, *history, freed)});
    }
    nodes = std::move(waiting);
    if (!nodes.empty()) co_await node_.env.clock.sleep(sweep_again_pause);
  }
  co_return left;
}

Future<> Vacuum::run_if_due(Commit head) {
  if (head.change == Change::PURGE) {
    if (is_remembered(head)) co_return;
    const auto finished = run_on_table(head, {});
    co_await finished;
    co_return;
  }
  const HistoryRef so_far = co_await node_.histories.load_head(head);
  const std::uint64_t retain_s = retention_in_force(*so_far, head, node_.time->now().earliest_ms);
  // The slack lets a busy table's versions expire in batches.
  const std::uint64_t slack_s = head.change == Change::DROP ? 0 : retain_s / 24;
  head = co_await erase_marked(head, retain_s + slack_s, std::string());
  const HistoryRef history = co_await node_.histories.load_head(head);
  const Version oldest =
      new_oldest(*history, head, retain_s + slack_s, node_.time->now().earliest_ms);
  if (oldest == head.oldest) co_return;
  const bool frees_files = history->parts_needed_only_before(oldest).size() >
                           history->parts_needed_only_before(head.oldest).size();
  if (head.change == Change::DROP || raw(oldest) - raw(head.oldest) >= versions_worth_a_vacuum ||
      frees_files) {
    VacuumRequest request;
    if (retain_s != head.settings.retention_s) request.retain_s = retain_s;
    const auto expired = expire(head, request);
    co_await expired;
  }
}

}  // namespace hh
