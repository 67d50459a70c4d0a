#include "runtime/engine/read/row_scan.hpp"

#include <arrow/record_batch.h>

#include "runtime/base/checksum.hpp"
#include "runtime/model/types/take_rows.hpp"

namespace hh {

RowScan::RowScan(const Node& node, Inbox<ReadBlock>& reader, ScanRequest request,
                 ReadTotals& totals)
    : request_(std::move(request)),
      selection_(std::make_shared<Selection>(request_.selection)),
      totals_(totals),
      blocks_(node, reader, request_.pace, [this] { return next_request(); }) {}

std::optional<ReadBlock> RowScan::next_request() {
  if (next_part_ == request_.parts.size()) return std::nullopt;
  ReadBlock request{request_.table, request_.parts[next_part_], next_block_, selection_};
  request.may_rebuild = request_.may_rebuild;
  request.joins_blocks = request_.pace == Pace::sparse;
  go_to_block(next_block_ + 1);
  return request;
}

void RowScan::go_to_block(std::uint32_t block) {
  next_block_ = block;
  if (next_block_ < request_.parts[next_part_].part->blocks) return;
  ++next_part_;
  next_block_ = 0;
}

Future<Batch> RowScan::next() {
  memory_.reset();
  while (true) {
    const auto read = co_await blocks_.next();
    if (!read) co_return nullptr;
    const ReadBlock::Reply& reply = read->second;
    if (read->first.block == 0) ++parts_begun_;
    if (next_part_ == part() && reply.next_candidate > next_block_)
      go_to_block(reply.next_candidate);
    totals_.bytes_between_nodes += reply.bytes_between_nodes;
    if (reply.pruned) continue;
    if (std::exchange(last_part_read_, parts_begun_) != parts_begun_) ++totals_.parts_read;
    ++totals_.blocks_read;
    totals_.bytes_read += reply.block.bytes_read;
    if (request_.check) request_.check();
    if (!reply.block.rows || reply.block.rows->num_rows() == 0) continue;
    memory_ = read->first.memory;
    co_return reply.block.rows;
  }
}

Future<Bytes> read_whole_part(Inbox<ReadRanges>& reader, TableVersion table, const Part& part,
                              ClaimRef memory) {
  const auto reading =
      reader.ask({.table = table, .slice = {&part}, .whole = true, .memory = memory});
  ReadRanges::Reply reply = co_await reading;
  const Bytes bytes = Packet{{}, std::move(reply.bytes)}.joined_attachment();
  // The tail has the checksums of all the rest.
  if (bytes.size() != part.bytes ||
      crc32c(bytes.view().substr(part.tail_offset)) != part.tail_crc) {
    fail(Code::unavailable,
         "part {} of table {} has no copy, and this release encodes its rows differently; they can "
         "be read, and `hh compact --all` stores them again",
         part.id.hex(), table.snapshot->commit.name.full());
  }
  co_return bytes;
}

Future<std::uint64_t> count_matches(const Node& node, Inbox<ReadBlock>& reader,
                                    ScanRequest request) {
  request.selection.columns = {};
  ReadTotals totals;
  RowScan scan(node, reader, std::move(request), totals);
  for (std::uint64_t count = 0;;) {
    const Batch rows = co_await scan.next();
    if (!rows) co_return count;
    count += rows->num_rows();
  }
}

Future<Batch> sample_evenly(const Node& node, Inbox<ReadBlock>& reader, ScanRequest request,
                            std::uint64_t wanted) {
  const std::uint64_t stride = 1 + request.table.snapshot->commit.rows / wanted;
  ReadTotals totals;
  RowScan scan(node, reader, std::move(request), totals);
  arrow::RecordBatchVector taken;
  for (std::uint64_t row = 0;;) {
    const Batch block = co_await scan.next();
    if (!block) break;
    const auto count = static_cast<std::uint64_t>(block->num_rows());
    std::vector<std::uint32_t> numbers;
    for (; row < count; row += stride) numbers.push_back(row);
    row -= count;
    if (!numbers.empty()) taken.push_back(take_rows(block, numbers));
  }
  if (taken.empty()) co_return nullptr;
  co_return unwrap(arrow::ConcatenateRecordBatches(taken));
}

}  // namespace hh
