#include "runtime/engine/write/run_writer.hpp"

#include <arrow/record_batch.h>

#include <ranges>

#include "runtime/engine/write/run_sorter.hpp"
#include "runtime/model/ring/placement.hpp"
#include "runtime/model/types/take_rows.hpp"

namespace hh {
namespace {

// Takes one bucket's rows in order, and writes its run, its guards or both.
class BucketWriter {
 public:
  BucketWriter(const Rewriting& work, const Segment& segment, std::size_t key, Bucket bucket,
               bool writes_run)
      : work_(work), segment_(segment), key_(key), bucket_(bucket) {
    const bool is_seated = !segment.seats.nodes.empty();
    if (writes_run)
      run_.emplace(
          stream(PartKind::sorted, is_seated ? segment.seats.owner(key, bucket) : NodeId{}));
    if (is_seated && key == 0) rule_.emplace(segment.seats, segment.layout->replicas, bucket);
  }

  Bucket bucket() const { return bucket_; }

  Future<> write(Batch rows) {
    if (run_) co_await run_->write(rows);
    if (!rule_) co_return;
    const auto shares = co_await run_on(work_.node.env.compute, [&] { return guarded(rows); });
    for (const auto& share : shares) {
      if (!guards_.contains(share.first))
        guards_.emplace(share.first, stream(PartKind::guard, segment_.seats.nodes[share.first]));
      co_await guards_.at(share.first).write(share.second);
    }
  }

  Future<> finish(std::vector<Part>& written) {
    std::vector<PartStream*> streams;
    if (run_) streams.push_back(&*run_);
    for (auto& [node, guard] : guards_) streams.push_back(&guard);
    for (PartStream* each : streams) {
      co_await each->end_part();
      std::ranges::copy(each->written(), std::back_inserter(written));
    }
  }

 private:
  PartStream stream(PartKind kind, NodeId holder) const {
    const Part blank{.box = Box::of_bucket(*segment_.layout, key_, bucket_),
                     .kind = kind,
                     .key = static_cast<std::uint8_t>(key_),
                     .holder = holder};
    return {work_.node, work_.attempt, blank, segment_.layout, PartFormat::in(segment_, kind)};
  }

  std::map<std::uint16_t, Batch> guarded(const Batch& rows) const {
    const std::vector<Bucket> cells = cells_of(*segment_.layout, *rows);
    const std::size_t keys = segment_.layout->keys.size();
    // Asking the rule is slow, so the answers for recent cells are kept.
    struct Answer {
      std::span<const Bucket> cell;
      std::vector<std::uint16_t> nodes;
    };
    std::array<Answer, 1024> recent;
    std::vector<std::vector<std::uint32_t>> positions(segment_.seats.nodes.size());
    for (std::uint32_t row = 0; row < rows->num_rows(); ++row) {
      const auto cell = std::span(cells).subspan(row * keys, keys);
      std::size_t hash = 0;
      for (const Bucket bucket : cell) hash = hash * 33 + raw(bucket);
      Answer& answer = recent[hash % recent.size()];
      if (!std::ranges::equal(answer.cell, cell)) {
        answer.cell = cell;
        answer.nodes.clear();
        rule_->guards_of(cell, answer.nodes);
      }
      for (const std::uint16_t node : answer.nodes) positions[node].push_back(row);
    }
    std::map<std::uint16_t, Batch> shares;
    for (std::size_t node = 0; node < positions.size(); ++node) {
      if (!positions[node].empty()) shares[node] = take_rows(rows, positions[node]);
    }
    return shares;
  }

  const Rewriting& work_;
  const Segment& segment_;
  const std::size_t key_;
  const Bucket bucket_;
  std::optional<PartStream> run_;
  std::optional<GuardRule> rule_;
  std::map<std::uint16_t, PartStream> guards_;
};

std::vector<Slice> parts_with_rows(const RowSet& input, const RunOrder& order) {
  std::vector<Slice> parts;
  for (const Part& part : input.parts(order.key)) {
    const auto has_rows = [&](Bucket bucket) {
      return input.rows_in(part, *order.segment->layout, order.key, bucket) > 0;
    };
    if (std::ranges::any_of(order.buckets, has_rows)) parts.push_back({&part});
  }
  return parts;
}

// Those that a sort only moves.
std::vector<ColumnId> unordered_columns(const Segment& segment) {
  std::vector<ColumnId> ids;
  for (const Column& column : segment.layout->schema.columns) {
    if (!segment.layout->key_index(column.id) &&
        std::ranges::count(segment.sort_by, column.id) == 0)
      ids.push_back(column.id);
  }
  return ids;
}

// A large load's part is read once for each key that this node sorts it by, and then replaced. Its
// runs can have the memory that cached it, so that sorting pushes no other table out of the cache.
void uncache_if_done(const Rewriting& work, const Part& part, std::size_t key) {
  const Attempt& attempt = *work.attempt;
  const auto is_ours = [&](std::size_t k) {
    return box_owner(attempt.ring, *attempt.layout, part.box, k) == work.node.self.id;
  };
  if (!is_ours(key) ||
      std::ranges::any_of(std::views::iota(key + 1, part.box.cell.size()), is_ours))
    return;
  try {
    work.node.env.disk.open(work.node.folder.part(attempt.table, part.transaction, part.id))
        ->uncache();
  } catch (const Error&) {
    return;  // It was read from another node.
  }
}

Future<> sort_inputs(const Rewriting& work, const RunOrder& order, RunSorter& sorter) {
  const Layout& layout = *order.segment->layout;
  std::vector<bool> wanted(layout.keys[order.key].sharding.buckets());
  for (const Bucket bucket : order.buckets) wanted.at(raw(bucket)) = true;
  const auto add = [&](const Batch& rows) {
    const auto buckets =
        buckets_of(layout, order.key, *rows->column(layout.key_position(order.key)));
    std::vector<std::uint32_t> positions = every_row(buckets.size());
    std::erase_if(positions, [&](std::uint32_t row) { return !wanted[raw(buckets[row])]; });
    sorter.add(rows, buckets, positions);
  };
  const Rewriting::Take take = [&](const Batch& rows) {
    return run_on(work.node.env.compute, [&add, rows] { add(rows); });
  };
  for (const RowSet& input : order.inputs) {
    const std::vector<Slice> parts = parts_with_rows(input, order);
    const auto read = work.for_each_block_of(input, parts, order.segment->stored_schema(), take,
                                             unordered_columns(*order.segment));
    co_await read;
    if (input.segment || parts.empty()) continue;
    co_await run_on(work.node.env.reading, [&] { uncache_if_done(work, *input.fresh, order.key); });
  }
}

}  // namespace

Future<std::vector<Part>> write_runs(const Rewriting& work, const RunOrder& order) {
  const std::uint32_t buckets = order.segment->layout->keys[order.key].sharding.buckets();
  RunSorter sorter(work.node, *order.segment, order.key,
                   total_bytes(order.inputs) / buckets * order.buckets.size());
  co_await sort_inputs(work, order, sorter);
  std::vector<Part> written;
  std::optional<BucketWriter> writer;
  while (true) {
    const auto piece = co_await run_on(work.node.env.compute, [&] { return sorter.next(); });
    if (writer && (!piece || piece->bucket != writer->bucket())) {
      co_await writer->finish(written);
      writer.reset();
    }
    if (!piece) co_return written;
    if (!writer) writer.emplace(work, *order.segment, order.key, piece->bucket, true);
    co_await writer->write(piece->rows);
  }
}

Future<std::vector<Part>> write_guards(const Rewriting& work, const RunOrder& order) {
  const Segment& before = *order.inputs.at(0).segment;
  std::vector<Part> written;
  for (const Bucket bucket : order.buckets) {
    BucketWriter writer(work, *order.segment, 0, bucket, false);
    std::vector<Slice> run;
    for (const Part& part : before.run(0, bucket))
      run.push_back(Slice::unmarked(order.inputs[0], part));
    const auto read = work.for_each_block(std::move(run), before.stored_schema(), [&](Batch rows) {
      return writer.write(std::move(rows));
    });
    co_await read;
    co_await writer.finish(written);
  }
  co_return written;
}

}  // namespace hh
