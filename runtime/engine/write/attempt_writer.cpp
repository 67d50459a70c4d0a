#include "runtime/engine/write/attempt_writer.hpp"

#include <arrow/record_batch.h>

#include "runtime/engine/read/row_codec.hpp"

namespace hh {
namespace {

// An attempt that holds less than this share of the budget gains too little by spilling.
constexpr std::size_t smallest_share = 32;
constexpr double blocks_worth_a_file = 0.25;
constexpr double blocks_not_worth_spilling = 0.125;

// Fresh parts that are going to be sorted get half blocks. Fewer rows then wait in memory, and the
// disks start earlier. Other tables keep their parts, and so get the blocks that are best to read.
double blocks_worth_writing(const Attempt& attempt) {
  return attempt.layout->keys.empty() ? 1 : 0.5;
}

}  // namespace

void AttemptWriter::check_sound() const {
  if (failure_) throw Error(*failure_);
}

void AttemptWriter::discard() {
  if (!failure_) failure_ = Error(Code::unavailable, "the attempt was abandoned");
}

Future<> AttemptWriter::add(Call<wire::Rows> call) {
  const auto self = shared_from_this();
  check_sound();
  if (flushed_) fail(Code::invalid, "rows came after their attempt had finished");
  auto arrived = std::make_shared<ArrivedRows>(decode_rows(attempt_->arrow_schema, call.attachment),
                                               call.attachment.size(), budget_.used);
  bytes_since_relief_ += call.attachment.size();
  call.attachment = {};

  const auto rows = static_cast<std::size_t>(arrived->rows()->num_rows());
  const auto cell_count = static_cast<CellIndex>(attempt_->grid.cell_count());
  std::vector<CellIndex> full;
  std::size_t offset = 0;
  for (const auto run : call.get().getRuns()) {
    if (run.getCell() >= cell_count || run.getRows() > rows - offset) {
      fail(Code::corrupt, "a segregator sent rows that do not fit their cells");
    }
    const CellIndex index = call.get().getUncut() && cell_count > 1 ? cell_count : run.getCell();
    CellRows& cell = cells_[index].rows;
    cell.add(arrived, offset, run.getRows());
    offset += run.getRows();
    if (cell.blocks() >= blocks_worth_writing(*attempt_)) full.push_back(index);
  }
  arrived.reset();

  for (const CellIndex cell : full) co_await write_blocks_of(cell, blocks_worth_writing(*attempt_));
  co_await relieve_memory();
}

Future<> AttemptWriter::write_blocks_of(CellIndex cell, double least_blocks) {
  const CellRows& rows = cells_[cell].rows;
  while (rows.blocks() >= least_blocks) {
    auto permit = co_await budget_.encoding.acquire();
    check_sound();
    // Another message's turn may have come first.
    if (rows.blocks() >= least_blocks) start_write(cell, false, std::move(permit));
  }
}

Future<> AttemptWriter::relieve_memory() {
  if (*budget_.used <= budget_.memory_bytes) co_return;
  const auto turn = co_await relieving_.acquire();
  if (*budget_.used <= budget_.memory_bytes ||
      bytes_since_relief_ < budget_.memory_bytes / smallest_share) {
    co_return;
  }
  bytes_since_relief_ = 0;
  // Cells share the messages that brought their rows, so memory is freed only if all let go.
  std::vector<std::pair<CellIndex, CellRows>> spilling;
  for (auto& [index, cell] : cells_) {
    co_await write_blocks_of(index, blocks_not_worth_spilling);
    if (cell.rows.in_memory()) spilling.emplace_back(index, std::exchange(cell.rows, {}));
  }
  if (!spilling.empty()) {
    co_await run_on(node_.env.compute, [&] {
      if (!spill_.file) spill_.file = unnamed_file(node_.env, node_.folder);
      for (auto& [index, rows] : spilling) rows.spill(spill_, attempt_->arrow_schema);
    });
  }
  for (auto& [index, rows] : spilling) cells_[index].rows.add(std::move(rows));
  co_await writes_done();
}

void AttemptWriter::start_write(CellIndex cell, bool finish, Semaphore::Permit permit) {
  watch(write(cell, finish, std::move(permit))).detach("writing a block");
}

Future<> AttemptWriter::watch(Future<> write) {
  const auto self = shared_from_this();
  // Held by the writes themselves, so it also ends if a crash of the actor destroys them.
  auto running = writes_.lock();
  if (!running) writes_ = running = std::make_shared<Promise<>>();
  const auto error = co_await failure_of(write);
  if (!failure_) failure_ = error;
  if (running.use_count() == 1) running->set();
}

Future<> AttemptWriter::writes_done() {
  if (!writes_.expired()) {
    const auto ended = writes_.lock()->future();
    co_await ended;
  }
  check_sound();
}

std::unique_ptr<OutgoingPart> AttemptWriter::take_part(CellIndex cell) {
  auto& idle = cells_[cell].idle_parts;
  if (idle.empty()) {
    const Part blank{.box = cells_[cell].joined.value_or(attempt_->box_at(cell))};
    PartFormat format = PartFormat::of_fresh(blank.box);
    format.has_origins = attempt_->numbers_rows;
    return std::make_unique<OutgoingPart>(node_, attempt_, blank, attempt_->layout, format);
  }
  auto part = std::move(idle.back());
  idle.pop_back();
  return part;
}

Future<> AttemptWriter::write(CellIndex cell, bool finish, Semaphore::Permit encoding) {
  auto part = take_part(cell);
  CellRows block = cells_[cell].rows.take_block();
  RowsDigest digest;
  co_await run_on(node_.env.compute, [&] {
    if (block.rows() > 0) {
      const BatchSlices slices = block.load(attempt_->arrow_schema);
      for (const BatchSlice& slice : slices) {
        if (!attempt_->replaces.is_always_true()) attempt_->check_replaceable(slice.batch());
        if (attempt_->digests_rows)
          digest.add(RowsDigest::of(*slice.batch(), attempt_->layout->schema));
      }
      part->add_block(slices);
    }
    block = {};
    if (finish || part->is_full()) part->finish();
  });
  digest_.add(digest);

  const std::optional<Part>& finished = part->finished();
  if (!finished) {
    co_await part->send();
    cells_[cell].idle_parts.push_back(std::move(part));
    co_return;
  }
  const auto finishing = co_await budget_.finishing.acquire();
  encoding.reset();
  co_await part->send();
  parts_.push_back(*finished);
}

// Only at the end is it known how many rows there are. Cells that have yet to fill a block are then
// joined into boxes that are worth a file, within each group of the first key.
void AttemptWriter::join_small_cells() {
  const Layout& layout = *attempt_->layout;
  const std::uint64_t cells_in_group =
      attempt_->grid.cell_count() / attempt_->grid.first_key_buckets();
  std::map<std::uint64_t, std::vector<CellIndex>> groups;
  for (const auto& [index, cell] : cells_) {
    if (cell.idle_parts.empty() && cell.rows.rows() > 0)
      groups[index / cells_in_group].push_back(index);
  }
  for (const auto& [group, indexes] : groups) {
    if (indexes.size() == 1) continue;
    double blocks = 0;
    for (const CellIndex index : indexes) blocks += cells_[index].rows.blocks();
    Sides sides;
    for (const Key& key : attempt_->grid.keys) sides.push_back(key.sharding.buckets());
    for (auto boxes = static_cast<double>(cells_in_group);
         boxes > 1 && blocks / boxes < blocks_worth_a_file; boxes /= 2) {
      *std::max_element(sides.rbegin(), sides.rend() - 1) /= 2;
    }
    std::map<Box, CellIndex> takers;
    for (const CellIndex index : indexes) {
      const Box box = Box::in_grid(layout, attempt_->grid.cell_at(index), sides);
      CellState& taker = cells_[takers.try_emplace(box, index).first->second];
      taker.joined = box;
      if (&taker != &cells_[index]) taker.rows.add(std::exchange(cells_[index].rows, {}));
    }
  }
}

Future<std::vector<Part>> AttemptWriter::flush() {
  const auto self = shared_from_this();
  flushed_ = true;
  for (auto& [index, cell] : cells_) co_await write_blocks_of(index, 1);
  co_await writes_done();
  if (attempt_->boxes) join_small_cells();
  for (auto& [index, cell] : cells_) {
    while (cell.rows.rows() > 0 || !cell.idle_parts.empty()) {
      auto permit = co_await budget_.encoding.acquire();
      check_sound();
      start_write(index, true, std::move(permit));
    }
  }
  co_await writes_done();
  co_return std::move(parts_);
}

}  // namespace hh
