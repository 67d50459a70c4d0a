// Parses a chunk into columns grouped by cell, and sends the rows to the first key's owners.
#include "actors/caf_actor.hpp"
#include "actors/protocols.hpp"
#include "runtime/base/semaphore.hpp"
#include "runtime/engine/read/row_scan.hpp"
#include "runtime/engine/write/row_sending.hpp"
#include "runtime/meta/catalog/permissions.hpp"
#include "runtime/query/row_filter.hpp"

namespace hh {
namespace {

class SegregatorState {
 public:
  SegregatorState(const Node& node, PartWriter& writer, PartitionReader& reader)
      : node_(node), writer_(writer), reader_(reader), chunks_(2 * node.env.cores + 2) {}

  Future<Packet> handle(Call<wire::Chunk> call) {
    const auto found = writer_.ask(FindAttempt{decode_id<AttemptId>(call.get().getAttempt())});
    const AttemptRef attempt = co_await found;
    last_known_rights(node_, call.caller.bearer).require_writer(attempt->user, attempt->project);
    const auto permit = co_await chunks_.acquire();

    const Taken taken = count_in(attempt, call.attachment.size());
    const bool uncut = attempt->boxes && taken.bytes <= most_uncut_bytes;
    std::optional<std::int64_t> first_number;
    if (const std::uint32_t piece = call.get().getPiece(); attempt->numbers_rows)
      first_number = std::int64_t{piece == 0 ? taken.chunks : piece} << 31;
    std::vector<Future<Answer<wire::Rows>>> sent;
    const Packet reply = co_await run_on(node_.env.compute, [&] {
      const Message<schema::ChunkFormat> format(Bytes::copy_of(view_of(call.get().getFormat())));
      const Bytes text = std::exchange(call.attachment, {});
      const RowSender sender(node_.peers, *attempt, uncut ? &node_.self : nullptr);
      const Segregated result =
          segregate(format.get(), text, sender.grid(), sender.writer_of_bucket(), first_number);
      for (const WriterRows& rows : result.writers) check_primary_key(*attempt->layout, *rows.rows);
      sent = sender.send(result);
      return Call<wire::Chunk>::reply([&](wire::Chunk::Reply::Builder out) {
        out.setReport(as_data(result.report.bytes().view()));
        out.setRecords(result.records);
      });
    });
    co_await all_of(sent);
    co_return reply;
  }

  Future<Packet> handle(Call<wire::Resegregate> call) {
    const auto found = writer_.ask(FindAttempt{decode_id<AttemptId>(call.get().getAttempt())});
    const AttemptRef attempt = co_await found;
    const Version version{call.get().getVersion()};
    const HistoryRef history = co_await node_.histories.load(attempt->table, version);
    const TableVersion table{history, history->outline(version)};
    Slice slice{&history->part(decode_id<PartId>(call.get().getPart()))};
    if (call.get().hasWithout()) slice.without = RowBitmap::parse(view_of(call.get().getWithout()));
    const Schema& schema = attempt->layout->schema;
    ReadTotals totals;
    RowScan scan(node_, reader_, {table, {slice}, {schema, {}, schema}}, totals);

    while (true) {
      const auto permit = co_await chunks_.acquire();
      const Batch block = co_await scan.next();
      if (!block) break;
      std::vector<Future<Answer<wire::Rows>>> sent;
      co_await run_on(node_.env.compute, [&] {
        const RowSender sender(node_.peers, *attempt, nullptr);
        sent = sender.send(segregate(block, sender.grid(), sender.writer_of_bucket()));
      });
      co_await all_of(sent);
    }
    co_return call.reply();
  }

 private:
  // Of one attempt, so far.
  struct Taken {
    std::size_t bytes = 0;
    std::uint32_t chunks = 0;
  };

  Taken count_in(const AttemptRef& attempt, std::size_t bytes) {
    std::erase_if(taken_, [](const auto& each) { return each.first.expired(); });
    Taken& taken = taken_[attempt];
    return taken = {taken.bytes + bytes, taken.chunks + 1};
  }

  const Node& node_;
  PartWriter& writer_;
  PartitionReader& reader_;
  std::map<std::weak_ptr<const Attempt>, Taken, std::owner_less<>> taken_;
  Semaphore chunks_;  // Bounds the parsed rows that wait for writers.
};

}  // namespace

std::unique_ptr<Segregator> make_segregator(ActorSystem& system, const Node& node,
                                            PartWriter& writer, PartitionReader& reader) {
  return CafActor<SegregatorState, Segregator>::make(system, [&node, &writer, &reader] {
    return std::make_shared<SegregatorState>(node, writer, reader);
  });
}

}  // namespace hh
