#include "runtime/engine/read/part_reader.hpp"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include "runtime/parquet/part_encoder.hpp"

namespace hh {
namespace {

constexpr std::uint64_t max_fetch_bytes = 512 * mib;
constexpr Duration tidying_interval = std::chrono::seconds(10);
constexpr std::uint64_t verify_step_bytes = 256 * kib;  // It stays in the processor's cache.

std::vector<Bytes> verified_bytes(const PartIndex& index, PartSource& source,
                                  const std::vector<ByteRange>& ranges) {
  std::vector<Bytes> pieces;
  for (const ByteRange& range : ranges) {
    for (std::uint64_t offset = range.offset; offset < range.end();) {
      const std::uint64_t step = (offset / verify_step_bytes + 1) * verify_step_bytes;
      const std::uint64_t end =
          step < std::min(index.checksums().body_bytes(), range.end()) ? step : range.end();
      index.verify(offset, pieces.emplace_back(source.read({offset, end - offset})).view());
      offset = end;
    }
  }
  return pieces;
}

// Leaving out a column's ranges would not do: they end within its neighbours' stripes, and the
// footer has its least and greatest values.
ReadRanges::Reply encoded_again(const Slice& slice, const PartIndex& index, PartSource& source,
                                const Layout& layout, const Schema& columns) {
  PartEncoder encoder(std::make_shared<Layout>(Layout{columns}));
  const Selection selection = with_deciding_columns({columns, {}, layout.schema}, slice, layout);
  ReadRanges::Reply reply;
  for (std::uint32_t block = 0; block < slice.part->blocks; ++block) {
    const Batch all = read_block(*slice.part, index, block, selection, source).rows;
    if (const Batch rows = rows_in_slice(all, slice, layout))
      reply.bytes.push_back(encoder.add_block({rows}));
  }
  PartEncoder::Finished file = encoder.finish(true);
  reply.bytes.push_back(std::move(file.last_bytes));
  reply.file_bytes = file.part.bytes;
  reply.ranges = {{0, reply.file_bytes}};
  reply.encoded = std::move(file.part);
  return reply;
}

std::uint32_t candidate_after(std::uint32_t block, const Part& part, const PartIndex& index,
                              const Selection& selection) {
  ++block;
  while (block < part.blocks && !block_may_match(index, block, selection)) ++block;
  return block;
}

// Passing a request between threads takes longer than reading a few rows.
void join_next_blocks(BlockRows& first, std::uint32_t& next, const Part& part,
                      const PartIndex& index, const Selection& selection, PartSource& source) {
  constexpr std::int64_t enough_rows = 1024;
  constexpr int most_blocks = 64;  // So that other reads get their turn.
  arrow::RecordBatchVector all;
  if (first.rows) all.push_back(first.rows);
  std::int64_t rows = first.rows ? first.rows->num_rows() : 0;
  for (int count = 1; count < most_blocks && next < part.blocks && rows < enough_rows; ++count) {
    const BlockRows more = read_block(part, index, next, selection, source);
    first.bytes_read += more.bytes_read;
    if (more.rows) rows += all.emplace_back(more.rows)->num_rows();
    next = candidate_after(next, part, index, selection);
  }
  if (!all.empty())
    first.rows = all.size() == 1 ? all.front() : unwrap(arrow::ConcatenateRecordBatches(all));
}

// A Parquet file needs at least one.
Schema columns_to_encode(const ReadRanges& request, const Schema& table) {
  if (request.whole || request.slice.is_whole()) return table;
  Schema wanted;
  for (const Column& column : table.columns) {
    if (std::ranges::count(request.columns, column.id) > 0) wanted.columns.push_back(column);
  }
  if (wanted.columns.empty()) wanted.columns.push_back(table.columns.front());
  return wanted;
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

Future<> PartReader::run() {
  while (true) {
    co_await node_.env.clock.sleep(tidying_interval);
    rebuilt_.forget_idle();
  }
}

Future<ReadBlock::Reply> PartReader::handle(ReadBlock request) {
  const Part& part = *request.slice.part;
  const Layout& layout = *request.table.snapshot->layout;
  if (!request.slice.is_whole()) {
    request.selection = std::make_shared<Selection>(
        with_deciding_columns(*request.selection, request.slice, layout));
  }
  const Selection& selection = *request.selection;
  ReadBlock::Reply reply;
  Room room(request.memory);
  const auto ranges = [&](const PartIndex& index) {
    request.joins_blocks = false;  // Only this block's bytes are fetched from another node.
    if (!block_may_match(index, request.block, selection)) return std::vector<ByteRange>{};
    return block_ranges(index, request.block, selection);
  };
  const auto read = [&](const PartIndex& index, PartSource& source) {
    request.cancellation.check();
    reply.pruned = !block_may_match(index, request.block, selection);
    reply.next_candidate = candidate_after(request.block, part, index, selection);
    if (reply.pruned) return;
    if (request.memory) request.memory->check_worth_trying();
    BlockRows block = read_block(part, index, request.block, selection, source);
    if (request.joins_blocks)
      join_next_blocks(block, reply.next_candidate, part, index, selection, source);
    block.rows = rows_in_slice(std::move(block.rows), request.slice, layout);
    if (room.take(block.rows ? arrow::util::TotalBufferSize(*block.rows) : 0))
      reply.block = std::move(block);
  };
  const PartJob job{ranges, read, room.claim()};
  reply.bytes_between_nodes =
      co_await run_within(room, request.table, part, job, request.may_rebuild);
  co_return reply;
}

Future<ReadRanges::Reply> PartReader::handle(ReadRanges request) {
  ReadRanges::Reply reply;
  Room room(request.memory);
  const Layout& layout = *request.table.snapshot->layout;
  const auto must_encode = [&](const PartIndex& index) {
    return !request.slice.is_whole() ||
           (request.hides_dropped_columns && index.has_column_outside(layout.schema));
  };
  const auto ranges = [&](const PartIndex& index) {
    return request.whole || must_encode(index) ? std::vector<ByteRange>{{0, index.file_bytes()}}
                                               : index.ranges(request.columns);
  };
  const auto read = [&](const PartIndex& index, PartSource& source) {
    request.cancellation.check();
    std::vector<ByteRange> wanted = ranges(index);
    if (!room.take(total_size(wanted))) return;
    if (must_encode(index)) {
      reply = encoded_again(request.slice, index, source, layout,
                            columns_to_encode(request, layout.schema));
    } else {
      reply = {.ranges = std::move(wanted), .file_bytes = index.file_bytes()};
      reply.bytes = verified_bytes(index, source, reply.ranges);
    }
  };
  const PartJob job{ranges, read, room.claim()};
  const std::uint64_t fetched_bytes =
      co_await run_within(room, request.table, *request.slice.part, job, true);
  reply.bytes_between_nodes = fetched_bytes;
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
                                             const Part& part, const PartJob& job,
                                             bool may_rebuild) {
  std::uint64_t fetched_bytes = 0;
  while (true) {
    fetched_bytes += co_await run_anywhere(table, part, job, may_rebuild);
    if (room.lacking() == 0) co_return fetched_bytes;
    co_await room.claim()->reserve(room.lacking());
  }
}

Future<std::uint64_t> PartReader::run_anywhere(const TableVersion& table, const Part& part,
                                               const PartJob& job, bool may_rebuild) {
  if (rebuilt_.has(part.id)) {
    co_await rebuilt_.run(table, part, job);
    co_return 0;
  }
  const auto read = access_.run(table.snapshot, part, job);
  std::optional<Error> error = co_await failure_of(read);
  if (!error || error->code() != Code::unavailable) co_return read.take();
  if (part.holder && may_rebuild) {
    const auto rebuilt = rebuilt_.run(table, part, job);
    const auto again = co_await failure_of(rebuilt);
    if (!again) co_return 0;
    if (again->code() != Code::unavailable) throw Error(*again);
    error = Error(Code::unavailable, fmt::format("{}. {}", error->what(), again->what()));
  }
  if (!table.history) throw Error(*error);  // The table is yet to be created.
  const HistoryRef latest =
      co_await node_.histories.load(table.snapshot->commit.table, table.snapshot->commit.version);
  if (latest->last_replacement() > table.snapshot->commit.version && !latest->is_needed(part.id)) {
    fail(
        Code::unavailable,
        "part {} of table {} has been replaced by a compaction, and no node still has it; plan the "
        "read again",
        part.id.hex(), table.snapshot->commit.name.full());
  }
  throw Error(*error);
}

}  // namespace hh
