#include "runtime/engine/read/part_reader.hpp"

#include <arrow/util/byte_size.h>

#include "runtime/parquet/part_encoder.hpp"

namespace hh {
namespace {

constexpr std::uint64_t max_fetch_bytes = 512 * mib;
constexpr std::uint64_t verify_step_bytes = 256 * kib;  // It stays in the processor's cache.

std::vector<Bytes> verified_bytes(const Part& part, const PartIndex& index, PartSource& source,
                                  const std::vector<ByteRange>& ranges) {
  std::vector<Bytes> pieces;
  for (const ByteRange& range : ranges) {
    for (std::uint64_t offset = range.offset; offset < range.end();) {
      const std::uint64_t step = (offset / verify_step_bytes + 1) * verify_step_bytes;
      const std::uint64_t end = step < std::min(part.tail_offset, range.end()) ? step : range.end();
      index.verify(offset, pieces.emplace_back(source.read({offset, end - offset})).view());
      offset = end;
    }
  }
  return pieces;
}

// Leaving out a column's ranges would not do: they end within its neighbours' stripes, and the
// footer has its least and greatest values.
ReadRanges::Reply encoded_again(const Part& part, const PartIndex& index, PartSource& source,
                                const Schema& schema) {
  PartEncoder encoder(std::make_shared<Layout>(Layout{schema}));
  const Selection everything{schema, {}, schema};
  ReadRanges::Reply reply;
  for (std::uint32_t block = 0; block < part.blocks; ++block)
    reply.bytes.push_back(
        encoder.add_block({read_block(part, index, block, everything, source).rows}));
  PartEncoder::Finished file = encoder.finish();
  reply.bytes.push_back(std::move(file.last_bytes));
  reply.file_bytes = file.part.bytes;
  reply.ranges = {{0, reply.file_bytes}};
  return reply;
}

}  // namespace

// Keeps a read within its claim. No footer says how large rows are once decoded, so a read is tried
// first. If its result does not fit, that is dropped, and read again when there is room.
class PartReader::Room {
 public:
  explicit Room(ClaimRef claim) : claim_(std::move(claim)) {}

  MemoryClaim* claim() const { return claim_.get(); }
  bool take(std::size_t bytes) {
    lacking_ = claim_ && !claim_->try_resize(bytes) ? bytes : 0;
    return lacking_ == 0;
  }
  std::size_t lacking() const { return lacking_; }

 private:
  ClaimRef claim_;
  std::size_t lacking_ = 0;
};

Future<ReadBlock::Reply> PartReader::handle(ReadBlock request) {
  const Part& part = *request.part;
  const Selection& selection = *request.selection;
  ReadBlock::Reply reply;
  Room room(request.memory);
  const auto ranges = [&](const PartIndex& index) {
    if (!block_may_match(index, request.block, selection)) return std::vector<ByteRange>{};
    return block_ranges(index, request.block, selection);
  };
  const auto read = [&](const PartIndex& index, PartSource& source) {
    request.cancellation.check();
    reply.pruned = !block_may_match(index, request.block, selection);
    if (reply.pruned) return;
    if (request.memory) request.memory->check_worth_trying();
    BlockRows block = read_block(part, index, request.block, selection, source);
    if (room.take(block.rows ? arrow::util::TotalBufferSize(*block.rows) : 0))
      reply.block = std::move(block);
  };
  const PartJob job{ranges, read, room.claim()};
  reply.bytes_between_nodes = co_await run_within(room, request.table, part, job);
  co_return reply;
}

Future<ReadRanges::Reply> PartReader::handle(ReadRanges request) {
  const Part& part = *request.part;
  ReadRanges::Reply reply;
  Room room(request.memory);
  const Schema& schema = request.table.snapshot->layout->schema;
  const auto must_hide = [&](const PartIndex& index) {
    return request.hides_dropped_columns && index.has_column_outside(schema);
  };
  const auto ranges = [&](const PartIndex& index) {
    return request.whole || must_hide(index) ? std::vector<ByteRange>{{0, part.bytes}}
                                             : index.ranges(request.columns);
  };
  const auto read = [&](const PartIndex& index, PartSource& source) {
    request.cancellation.check();
    std::vector<ByteRange> wanted = ranges(index);
    if (!room.take(total_size(wanted))) return;
    if (must_hide(index)) {
      reply = encoded_again(part, index, source, schema);
    } else {
      reply = {.ranges = std::move(wanted), .file_bytes = part.bytes};
      reply.bytes = verified_bytes(part, index, source, reply.ranges);
    }
  };
  const PartJob job{ranges, read, room.claim()};
  reply.bytes_between_nodes = co_await run_within(room, request.table, part, job);
  co_return reply;
}

Future<Packet> PartReader::handle(Call<wire::FetchRange> call) {
  const auto in = call.get();
  if (in.getSize() > max_fetch_bytes) fail(Code::invalid, "too many bytes for one fetch");
  const std::string path = node_.folder.part(decode_id<TableId>(in.getTable()),
                                             decode_id<TransactionId>(in.getTransaction()),
                                             decode_id<PartId>(in.getPart()));
  Packet reply = call.reply();
  co_await run_on(node_.env.reading, [&] {
    reply.attachment.push_back(node_.env.disk.open(path)->read({in.getOffset(), in.getSize()}));
  });
  co_return reply;
}

Future<std::uint64_t> PartReader::run_within(Room& room, const TableVersion& table,
                                             const Part& part, const PartJob& job) {
  std::uint64_t fetched_bytes = 0;
  while (true) {
    fetched_bytes += co_await access_.run(table.snapshot, part, job);
    if (room.lacking() == 0) co_return fetched_bytes;
    co_await room.claim()->reserve(room.lacking());
  }
}

}  // namespace hh
