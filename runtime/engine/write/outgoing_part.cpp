#include "runtime/engine/write/outgoing_part.hpp"

#include <arrow/array/builder_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>

#include "runtime/model/ring/placement.hpp"
#include "runtime/model/types/coded_columns.hpp"
#include "runtime/model/types/rows_digest.hpp"
#include "runtime/parquet/block_reader.hpp"

namespace hh {
namespace {

class ArrivedFile final : public PartSource {
 public:
  explicit ArrivedFile(const std::function<Bytes(ByteRange)>& read) : read_(read) {}
  Bytes read(ByteRange range) override { return read_(range); }

 private:
  const std::function<Bytes(ByteRange)>& read_;
};

// A block has hundreds of slices, and an array for each would cost more than its few values.
std::shared_ptr<arrow::Array> joined_column(const BatchSlices& slices, int column) {
  const auto builder = unwrap(arrow::MakeBuilder(slices.at(0).of->column_data()[column]->type));
  std::int64_t rows = 0;
  for (const BatchSlice& slice : slices) rows += slice.rows;
  check(builder->Reserve(rows));
  for (const BatchSlice& slice : slices)
    check(builder->AppendArraySlice(*slice.of->column_data()[column], slice.first, slice.rows));
  return unwrap(builder->Finish());
}

Part with_new_id(Part part, const Node& node, const Attempt& attempt) {
  part.id = node.env.random.id<PartId>();
  part.transaction = attempt.transaction;
  return part;
}

// An image does not have these counts: for a run, they would grow with the square of the buckets.
void count_spanned_buckets(Part& part, const Layout& layout,
                           const std::function<Bytes(ByteRange)>& read) {
  if (part.box.grid.empty()) return;
  const auto index = PartIndex::open(part, read(part.tail()));
  ArrivedFile file(read);
  for (std::size_t k = 0; k < layout.keys.size(); ++k) {
    if (part.box.only_bucket(layout, k)) continue;
    const Selection key{{{layout.schema.column(layout.keys[k].column)}}, {}, layout.schema};
    for (std::uint32_t block = 0; block < part.blocks; ++block)
      part.count_bucket_rows(layout, k,
                             *read_block(part, *index, block, key, file).rows->column(0));
  }
}

}  // namespace

Holders::Holders(const Attempt& attempt, const Part& part)
    : attempt_(attempt.id), part_(part.id), members_(attempt.holders(part)) {
  // Scans read a large load at the owners of its first key, and the other copies only get sorted.
  NodeId reader;
  if (part.kind == PartKind::fresh && !part.box.grid.empty())
    reader = box_owner(attempt.ring, *attempt.layout, part.box, 0);
  for (const Member& member : members_) {
    if (part.kind == PartKind::guard || (reader && member.id != reader))
      spares_.push_back(member.id);
  }
}

Future<> Holders::send(Peers& peers, std::uint64_t offset, const std::vector<Bytes>& bytes,
                       bool last) const {
  const auto request = Message<wire::StoreCopy>::build([&](wire::StoreCopy::Builder out) {
    encode(attempt_, out.initAttempt());
    encode(part_, out.initPart());
    out.setOffset(offset);
    out.setLast(last);
    encode_all(spares_, out.initSpares(spares_.size()));
  });
  return all_of(peers.call_each(members_, request, bytes));
}

OutgoingPart::OutgoingPart(const Node& node, AttemptRef attempt, Part blank,
                           std::shared_ptr<const Layout> layout, PartFormat format)
    : node_(node),
      attempt_(std::move(attempt)),
      layout_(std::move(layout)),
      has_origins_(format.has_origins),
      part_(with_new_id(std::move(blank), node, *attempt_)),
      holders_(*attempt_, part_),
      encoder_(layout_, format) {}

void OutgoingPart::add_block(const BatchSlices& slices) {
  for (std::size_t k = 0; part_.kind == PartKind::fresh && k < layout_->keys.size(); ++k) {
    if (!part_.box.only_bucket(*layout_, k))
      part_.count_bucket_rows(*layout_, k, *joined_column(slices, layout_->key_position(k)));
  }
  unsent_.push_back(encoder_.add_block(slices));
  if (part_.kind == PartKind::fresh) return;
  const Schema schema = has_origins_ ? with_origins(layout_->schema) : layout_->schema;
  RowsDigest digest;
  for (const BatchSlice& slice : slices) digest.add(RowsDigest::of(*slice.batch(), schema));
  part_.digest += digest.sum;
  part_.block_rows.push_back(static_cast<std::uint32_t>(digest.rows));
}

void OutgoingPart::finish() {
  auto [last_bytes, file] = encoder_.finish();
  unsent_.push_back(std::move(last_bytes));
  part_.rows = file.rows;
  part_.bytes = file.bytes;
  part_.blocks = file.blocks;
  part_.tail_offset = file.tail_offset;
  part_.tail_crc = file.tail_crc;
  part_.stats = std::move(file.stats);
  finished_ = part_;
}

Future<> OutgoingPart::send() {
  const std::uint64_t offset = sent_bytes_;
  const std::vector<Bytes> bytes = std::exchange(unsent_, {});
  for (const Bytes& piece : bytes) sent_bytes_ += piece.size();
  return holders_.send(node_.peers, offset, bytes, finished_.has_value());
}

PartStream::PartStream(const Node& node, AttemptRef attempt, Part blank,
                       std::shared_ptr<const Layout> layout, PartFormat format)
    : node_(node),
      attempt_(std::move(attempt)),
      blank_(std::move(blank)),
      layout_(std::move(layout)),
      format_(format) {}

Future<> PartStream::write(Batch rows) {
  if (!schema_) schema_ = decoded(rows->Slice(0, 0))->schema();
  const auto count = static_cast<std::size_t>(rows->num_rows());
  const std::size_t bytes = decoded_size(*rows);
  waiting_.add(std::make_shared<ArrivedRows>(std::move(rows), bytes, unwatched_), 0, count);
  while (waiting_.fills_block()) co_await write_block(false);
}

Future<> PartStream::end_part() {
  if (open_ || waiting_.rows() > 0) co_await write_block(true);
}

Future<> PartStream::write_block(bool ends_part) {
  if (!open_) open_ = std::make_unique<OutgoingPart>(node_, attempt_, blank_, layout_, format_);
  const CellRows block = waiting_.take_block();
  co_await run_on(node_.env.compute, [&] {
    if (block.rows() > 0) open_->add_block(block.load(schema_));
    if (ends_part || open_->is_full()) open_->finish();
  });
  co_await open_->send();
  if (const auto& finished = open_->finished()) {
    written_.push_back(*finished);
    open_.reset();
  }
}

Future<Part> store_file(const Node& node, AttemptRef attempt, Part part,
                        std::function<Bytes(ByteRange)> read) {
  part = with_new_id(std::move(part), node, *attempt);
  const Holders holders(*attempt, part);
  for (const ByteRange& step : verifiable_steps(part)) {
    const auto stored =
        holders.send(node.peers, step.offset, {read(step)}, step.end() == part.bytes);
    co_await stored;
  }
  co_return part;
}

Future<Part> store_imported_part(const Node& node, AttemptRef attempt, Part part,
                                 std::function<Bytes(ByteRange)> read) {
  try {
    verify_part(part, read);
    count_spanned_buckets(part, *attempt->layout, read);
  } catch (const Error& error) {
    // No other node or later try would do better.
    throw Error(error.code() == Code::corrupt ? Code::invalid : error.code(), error.what());
  }
  // Nodes know a part by its id alone, so a client must not choose that.
  part.original = part.id;
  return store_file(node, std::move(attempt), std::move(part), std::move(read));
}

}  // namespace hh
