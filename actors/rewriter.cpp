// Writes parts again for deletes and compactions, without moving rows between cells.
#include "actors/caf_actor.hpp"
#include "actors/protocols.hpp"
#include "runtime/engine/write/part_rewriter.hpp"
#include "runtime/engine/write/row_sorter.hpp"

namespace hh {
namespace {

// Rewrites take at most half of the budget, and beyond that they queue.
std::size_t rewrites_at_once(const Node& node) {
  return std::clamp<std::size_t>(node.memory.limit() / 2 / PartRewriter::memory_bytes, 1,
                                 node.env.cores);
}

class RewriterState {
 public:
  RewriterState(const Node& node, PartWriter& writer, PartitionReader& reader)
      : node_(node), writer_(writer), reader_(reader), running_(rewrites_at_once(node)) {}

  Future<Packet> handle(Call<wire::RewriteParts> call) {
    const auto in = call.get();
    const auto permit = co_await running_.acquire();
    const ClaimRef memory = node_.memory.claim();
    co_await memory->reserve(PartRewriter::memory_bytes);
    const auto found = writer_.ask(FindAttempt{decode_id<AttemptId>(in.getAttempt())});
    const AttemptRef attempt = co_await found;
    const Version version{in.getVersion()};
    const HistoryRef history = co_await node_.histories.load(attempt->table, version);
    if (!in.isDeleteWhere() && !in.isMergeBy()) refuse_unknown_request();
    const TableVersion table{history, history->outline(version)};
    std::vector<const Part*> parts;
    for (const auto id : in.getParts()) parts.push_back(&history->part(decode_id<PartId>(id)));

    PartRewriter rewriter(node_, reader_, attempt, table, std::move(parts));
    std::uint64_t deleted = 0;
    if (in.isDeleteWhere()) {
      const auto removed = rewriter.remove_matches(
          Predicate::parse(text_of(in.getDeleteWhere()), attempt->layout->schema));
      deleted = co_await removed;
    } else {
      const auto merged = rewriter.merge(decode(in.getMergeBy()));
      co_await merged;
    }
    co_return call.reply([&](wire::RewriteParts::Reply::Builder out) {
      out.setUntouched(in.isDeleteWhere() && deleted == 0);
      encode_all(rewriter.written(), out.initParts(rewriter.written().size()));
      out.setDeletedRows(deleted);
    });
  }

 private:
  const Node& node_;
  PartWriter& writer_;
  PartitionReader& reader_;
  Semaphore running_;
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
