#include "runtime/engine/read/lookup.hpp"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include "runtime/engine/read/row_codec.hpp"

namespace hh {
namespace {

// A read that turns out to be larger has wasted no more than this.
constexpr std::int64_t most_lookup_bytes = mib;
constexpr std::uint64_t most_lookup_blocks = 256;
constexpr std::uint64_t most_unsorted_bytes = 64 * mib;

bool is_lookup(const Layout& layout, const Plan& plan, const Predicate& where) {
  if (!plan.key || plan.partitions.size() != 1) return false;
  const auto buckets = where.buckets(layout.keys[*plan.key]);
  std::uint64_t unsorted_bytes = 0;
  for (const PlannedSlice& each : plan.partitions[0].parts)
    unsorted_bytes += each.slice.part->kind == PartKind::fresh ? each.bytes : 0;
  return buckets && unsorted_bytes <= most_unsorted_bytes;
}

}  // namespace

Future<std::optional<LookedUp>> try_lookup(const Node& node, const Snapshot& table,
                                           const Plan& plan, const Selection& selection,
                                           const std::string& where) {
  if (!is_lookup(*table.layout, plan, selection.where)) co_return std::nullopt;
  // With no column there would be only a count, which batches cannot be joined by.
  if (selection.columns.columns.empty()) co_return std::nullopt;
  const Partition& partition = plan.partitions[0];
  const auto ring = node.membership.last_known().ring;
  const Member* owner = ring->find(partition.nodes.at(0));
  if (owner == nullptr) co_return std::nullopt;
  const auto call = node.peers.call<wire::LookUp>(*owner, [&](wire::LookUp::Builder out) {
    encode(table.commit.table, out.initTable());
    out.setVersion(raw(table.commit.version));
    auto parts = out.initParts(partition.parts.size());
    for (unsigned i = 0; i < parts.size(); ++i) parts.set(i, partition.parts[i].slice.name());
    out.setWhere({where.c_str(), where.size()});
    auto columns = out.initColumns(selection.columns.columns.size());
    for (unsigned i = 0; i < columns.size(); ++i)
      columns.set(i, raw(selection.columns.columns[i].id));
  });
  const auto schema = to_arrow(selection.columns);
  if (const auto error = co_await failure_of(call)) co_return std::nullopt;
  const auto answer = call.take();
  const auto in = answer.get();
  LookedUp found{
      nullptr,
      {in.getPartsRead(), in.getBlocksRead(), in.getBytesRead(), in.getBytesBetweenNodes()},
      owner->name};
  if (!answer.attachment.empty()) found.rows = decode_rows(schema, answer.attachment);
  co_return found;
}

Future<Packet> serve_lookup(const Node& node, Inbox<ReadBlock>& reader, Call<wire::LookUp> call) {
  const auto in = call.get();
  const Version version{in.getVersion()};
  const HistoryRef history =
      co_await node.histories.load(decode_id<TableId>(in.getTable()), version);
  ScanRequest request{.table = {history, history->outline(version)}, .pace = Pace::on_demand};
  // A rebuild takes too long to wait for here.
  request.may_rebuild = false;
  const Schema& schema = request.table.snapshot->layout->schema;
  for (const auto name : in.getParts())
    request.parts.push_back(Slice::named(text_of(name), request.table));
  request.selection = {{}, Predicate::parse(text_of(in.getWhere()), schema), schema};
  for (const ColumnId id : decode(in.getColumns()))
    request.selection.columns.columns.push_back(schema.column(id));

  ReadTotals totals;
  request.check = [&totals] {
    if (totals.blocks_read > most_lookup_blocks) fail(Code::busy, "this is no lookup");
  };
  RowScan scan(node, reader, std::move(request), totals);
  arrow::RecordBatchVector found;
  for (std::int64_t bytes = 0;;) {
    const Batch rows = co_await scan.next();
    if (!rows) break;
    bytes += arrow::util::TotalBufferSize(*rows);
    if (bytes > most_lookup_bytes) fail(Code::busy, "this is no lookup");
    found.push_back(rows);
  }
  Packet reply = call.reply([&](wire::LookUp::Reply::Builder out) {
    out.setPartsRead(totals.parts_read);
    out.setBlocksRead(totals.blocks_read);
    out.setBytesRead(totals.bytes_read);
    out.setBytesBetweenNodes(totals.bytes_between_nodes);
  });
  if (!found.empty())
    reply.attachment = encode_rows(
        *(found.size() == 1 ? found[0] : unwrap(arrow::ConcatenateRecordBatches(found))));
  co_return reply;
}

}  // namespace hh
