#include "runtime/engine/write/run_rebuilder.hpp"

#include <arrow/record_batch.h>

#include <unordered_set>

#include "runtime/base/text.hpp"
#include "runtime/engine/read/row_scan.hpp"
#include "runtime/engine/write/run_sorter.hpp"
#include "runtime/model/types/rows_digest.hpp"
#include "runtime/parquet/part_encoder.hpp"

namespace hh {
namespace {

using CellSet = std::unordered_set<std::uint64_t>;

std::uint64_t cell_number(std::span<const Bucket> cell) {
  std::uint64_t number = 0;
  for (const Bucket bucket : cell) number = number << 16 | raw(bucket);
  return number;
}

// One try at collecting the lost rows.
class Gather {
 public:
  Gather(const Node& node, const Segment& segment, RunParts lost)
      : segment_(segment),
        first_(lost.front()),
        bucket_(first_.box.cell[first_.key]),
        sorter_(node, segment, first_.key, lost.front().bytes * lost.size()) {
    if (first_.kind == PartKind::guard)
      rule_.emplace(segment.seats, segment.layout->replicas, bucket_);
    for (const Part& part : lost) lacking_ += part.rows;
  }

  bool can_use(RunParts source) const {
    return &source.front() != &first_ && source.front().box.has(first_.key, bucket_);
  }
  std::uint64_t lacking() const { return lacking_; }
  bool is_within_source() const { return !of_this_source_.empty(); }
  void end_source() { of_earlier_sources_.merge(std::exchange(of_this_source_, {})); }
  RunSorter& sorter() { return sorter_; }

  void add(const Batch& rows) {
    const std::vector<Bucket> cells = cells_of(*segment_.layout, *rows);
    const std::size_t keys = segment_.layout->keys.size();
    std::vector<std::uint32_t> positions;
    for (std::uint32_t row = 0; row < rows->num_rows(); ++row) {
      const auto cell = std::span(cells).subspan(row * keys, keys);
      if (!belongs(cell) || of_earlier_sources_.contains(cell_number(cell))) continue;
      of_this_source_.insert(cell_number(cell));
      positions.push_back(row);
    }
    if (positions.size() > lacking_) fail(Code::corrupt, "its copies have more rows than it had");
    lacking_ -= positions.size();
    sorter_.add(rows, std::vector(rows->num_rows(), bucket_), positions);
  }

 private:
  bool belongs(std::span<const Bucket> cell) {
    if (cell[first_.key] != bucket_) return false;
    if (!rule_) return true;
    guards_.clear();
    rule_->guards_of(cell, guards_);
    return std::ranges::any_of(
        guards_, [&](std::uint16_t node) { return segment_.seats.nodes[node] == first_.holder; });
  }

  const Segment& segment_;
  const Part& first_;
  const Bucket bucket_;
  RunSorter sorter_;
  std::optional<GuardRule> rule_;
  std::vector<std::uint16_t> guards_;
  std::uint64_t lacking_ = 0;
  CellSet of_earlier_sources_;
  CellSet of_this_source_;
};

class Rebuilding {
 public:
  Rebuilding(const Node& node, Inbox<ReadBlock>& reader, TableVersion table, const Segment& segment)
      : node_(node), reader_(reader), table_(std::move(table)), segment_(segment) {}

  Future<RebuildRun::Reply> rebuild(RunParts lost) {
    std::optional<Gather> gather;
    for (bool sound = false; !sound;)
      sound = co_await collect(gather.emplace(node_, segment_, lost));
    if (gather->lacking() > 0) {
      fail(Code::unavailable,
           "It cannot be rebuilt either: {} of its rows are on no node that is up",
           format_count(gather->lacking()));
    }
    RebuildRun::Reply rebuilt;
    for (const Part& part : lost) {
      auto file =
          co_await run_on(node_.env.compute, [&] { return encode(part, gather->sorter()); });
      rebuilt.push_back(std::move(file));
    }
    co_return rebuilt;
  }

 private:
  // False if a source failed halfway, which leaves some of its cells incomplete.
  Future<bool> collect(Gather& gather) {
    const std::vector<RunParts> sources = segment_.runs();
    for (const RunParts source : sources) {
      if (gather.lacking() == 0) break;
      if (!gather.can_use(source) || unreadable_.contains(source.front().id)) continue;
      const auto reading = read(source, gather);
      if (const auto error = co_await failure_of(reading)) {
        if (error->code() != Code::unavailable && error->code() != Code::not_found)
          throw Error(*error);
        unreadable_.insert(source.front().id);
        if (gather.is_within_source()) co_return false;
      }
      gather.end_source();
    }
    co_return true;
  }

  Future<> read(RunParts source, Gather& gather) {
    const Schema schema = segment_.stored_schema();
    ReadTotals totals;
    RowScan scan(node_, reader_,
                 {table_, whole_parts(source), {schema, {}, schema}, Pace::one_by_one, {}, false},
                 totals);
    while (true) {
      const Batch rows = co_await scan.next();
      if (!rows) co_return;
      co_await run_on(node_.env.compute, [&] { gather.add(rows); });
    }
  }

  BatchSlices next_block(std::int64_t rows, RunSorter& sorter) {
    BatchSlices slices;
    while (rows > 0) {
      if (!rest_ || rest_->num_rows() == 0) rest_ = sorter.next().value().rows;
      const std::int64_t taken = slices.emplace_back(rest_->Slice(0, rows)).rows;
      rest_ = rest_->Slice(taken);
      rows -= taken;
    }
    return slices;
  }

  RebuildRun::Rebuilt encode(const Part& part, RunSorter& sorter) {
    const auto file = unnamed_file(node_.env, node_.folder);
    PartEncoder encoder(segment_.layout, PartFormat::in(segment_, part.kind));
    const Schema schema = segment_.stored_schema();
    RowsDigest digest;
    std::uint64_t size = 0;
    for (const std::uint32_t rows : part.block_rows) {
      const BatchSlices slices = next_block(rows, sorter);
      for (const BatchSlice& slice : slices) digest.add(RowsDigest::of(*slice.batch(), schema));
      const Bytes block = encoder.add_block(slices);
      file->write(size, block.view());
      size += block.size();
    }
    if (digest.sum != part.digest) fail(Code::corrupt, "its copies have other rows than it had");
    auto [tail, made] = encoder.finish();
    file->write(size, tail.view());
    made.id = part.id;
    return {part.id, PartIndex::open(made, tail), file};
  }

  const Node& node_;
  Inbox<ReadBlock>& reader_;
  const TableVersion table_;
  const Segment& segment_;
  std::set<PartId> unreadable_;
  Batch rest_;
};

}  // namespace

Future<RebuildRun::Reply> rebuild_run(const Node& node, Inbox<ReadBlock>& reader,
                                      RebuildRun request) {
  const PartId id = request.part->id;
  Error failure(Code::unavailable, "It is in no segment");
  // After a delete or a move, segments share files, and the others of one of them may be gone.
  const std::vector<SegmentRef> segments = request.table.history->segments_with(id);
  for (const SegmentRef& segment : segments) {
    Rebuilding rebuilding(node, reader, request.table, *segment);
    const auto rebuilt = rebuilding.rebuild(segment->run_with(*request.part));
    const auto error = co_await failure_of(rebuilt);
    if (!error) {
      ++node.counters->rebuilt_runs;
      co_return rebuilt.take();
    }
    if (error->code() != Code::unavailable)
      throw error->within(fmt::format("part {} cannot be rebuilt", id.hex()));
    failure = *error;
  }
  throw failure;
}

}  // namespace hh
