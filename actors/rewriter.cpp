// Finds the rows that a change must mark, and writes stored rows again: for compactions and
// rollbacks, and to rebuild a lost run.
#include "actors/caf_actor.hpp"
#include "actors/protocols.hpp"
#include "runtime/engine/read/row_finder.hpp"
#include "runtime/engine/write/part_rewriter.hpp"
#include "runtime/engine/write/row_sorter.hpp"
#include "runtime/engine/write/run_rebuilder.hpp"
#include "runtime/engine/write/run_writer.hpp"
#include "runtime/meta/catalog/upgrade.hpp"

namespace hh {
namespace {

// Rewrites take at most half of the budget, and beyond that they queue.
std::size_t rewrites_at_once(const Node& node) {
  return std::clamp<std::size_t>(node.memory.limit() / 2 / Rewriting::memory_bytes, 1,
                                 node.env.cores);
}

std::vector<RowSet> inputs_in(capnp::List<wire::MergeInput>::Reader in, const TableVersion& table) {
  std::vector<RowSet> inputs;
  for (const auto input : in) {
    inputs.push_back(
        table.history->row_set(decode_id<PartId>(input.getId()), table.snapshot->commit.version));
    // This node may have vacuumed more or less than the coordinator, and all must record the same.
    inputs.back().origins = decode(input.getOrigins());
  }
  return inputs;
}

class RewriterState {
 public:
  RewriterState(const Node& node, PartWriter& writer, PartitionReader& reader)
      : node_(node),
        writer_(writer),
        reader_(reader),
        running_(rewrites_at_once(node)),
        compacting_(std::max<std::size_t>(rewrites_at_once(node) / 2, 1)) {}

  // It takes no place among the rewrites, since one of them may be waiting for it.
  Future<RebuildRun::Reply> handle(RebuildRun request) {
    const ClaimRef memory = node_.memory.claim();
    co_await memory->reserve(Rewriting::memory_bytes / 2);
    co_return co_await rebuild_run(node_, reader_, request);
  }

  Future<Packet> handle(Call<wire::FindRows> call) {
    const Turn turn = co_await take_turn(false);
    co_return co_await find_rows(node_, reader_, call);
  }

  Future<Packet> handle(Call<wire::RewriteParts> call) {
    const auto in = call.get();
    const Turn turn = co_await take_turn(in.isMerge() || in.isWithoutMarked() || in.isPastRows());
    Rewriting work = co_await prepare(in.getAttempt(), in.getVersion());
    if (in.isRowsAsOf())
      work.table.snapshot = work.table.history->outline(Version{in.getRowsAsOf()});
    const Rewritten result = co_await rewrite(work, in);
    co_return call.reply([&](wire::RewriteParts::Reply::Builder out) {
      out.setUntouched(in.isWithoutSources() && result.deleted_rows == 0);
      encode_all(result.parts, out.initParts(result.parts.size()));
      out.setDeletedRows(result.deleted_rows);
      encode_all(result.marks, out.initMarks(result.marks.size()));
    });
  }

  Future<Packet> handle(Call<wire::WriteRuns> call) {
    const auto in = call.get();
    Turn turn = co_await take_turn(true);
    const Rewriting work = co_await prepare(in.getAttempt(), in.getVersion());
    const RunOrder order{decode(in.getSegment()), inputs_in(in.getInputs(), work.table),
                         in.getKey(), decode_numbers<Bucket>(in.getBuckets())};
    const auto writing = in.getOnlyGuards() ? write_guards(work, order) : write_runs(work, order);
    const std::vector<Part> parts = co_await writing;
    co_return call.reply([&](auto out) { encode_all(parts, out.initParts(parts.size())); });
  }

 private:
  struct Turn {
    Semaphore::Permit compacting;
    Semaphore::Permit running;
    ClaimRef memory;
  };

  Future<Turn> take_turn(bool compacts) {
    Turn turn{.memory = node_.memory.claim()};
    if (compacts) turn.compacting = co_await compacting_.acquire();
    turn.running = co_await running_.acquire();
    co_await turn.memory->reserve(Rewriting::memory_bytes);
    co_return turn;
  }

  Future<Rewriting> prepare(schema::Id::Reader attempt_id, std::uint64_t number) {
    const auto found = writer_.ask(FindAttempt{decode_id<AttemptId>(attempt_id)});
    const AttemptRef attempt = co_await found;
    const Version version{number};
    const HistoryRef history = co_await node_.histories.load(attempt->table, version);
    co_return Rewriting{node_, reader_, {history, history->outline(version)}, attempt};
  }

  Future<Rewritten> rewrite(const Rewriting& work, wire::RewriteParts::Reader in) {
    const History& history = *work.table.history;
    if (in.isMerge()) {
      const std::vector<RowSet> inputs = inputs_in(in.getMerge().getInputs(), work.table);
      const std::vector<ColumnId> order = decode(in.getMerge().getSortBy());
      co_return co_await merge_fresh_parts(work, inputs, order);
    }
    if (in.isPastRows()) {
      const std::vector<RowSet> inputs = inputs_in(in.getPastRows().getInputs(), work.table);
      std::set<PartId> parts;
      for (const auto id : in.getParts()) parts.insert(decode_id<PartId>(id));
      co_return co_await write_past_rows(work, inputs, parts, Version(in.getPastRows().getAfter()));
    }
    if (in.isDeleteWhere() || in.isMergeBy())
      throw awaits_upgrade("a delete or a compaction", "the node that began it");
    if (!in.isWithoutMarked() && !in.isRowsAsOf() && !in.isMoveTo() && !in.isWithoutSources())
      refuse_unknown_request();
    if (in.getParts().size() != 1) fail(Code::invalid, "this rewrite takes one part");
    const Part& part = history.part(decode_id<PartId>(in.getParts()[0]));
    if (in.isRowsAsOf()) co_return co_await keep_rows_as_of(work, part, Version(in.getRowsAsOf()));
    if (in.isMoveTo())
      co_return co_await copy_run_part(work, reader_, part, decode_id<NodeId>(in.getMoveTo()));
    if (in.isWithoutSources()) {
      std::vector<PartId> sources;
      for (const auto id : in.getWithoutSources()) sources.push_back(decode_id<PartId>(id));
      co_return co_await remove_sources(work, part, sources);
    }
    co_return co_await remove_marked(work, part, decode_id<NodeId>(in.getWithoutMarked()));
  }

  const Node& node_;
  PartWriter& writer_;
  PartitionReader& reader_;
  Semaphore running_;
  Semaphore compacting_;  // Half of those places, so that queries keep half of the cores.
};

}  // namespace

std::unique_ptr<Rewriter> make_rewriter(ActorSystem& system, const Node& node, PartWriter& writer,
                                        PartitionReader& reader) {
  RowSorter::prepare_process();
  return CafActor<RewriterState, Rewriter>::make(system, [&node, &writer, &reader] {
    return std::make_shared<RewriterState>(node, writer, reader);
  });
}

}  // namespace hh
