#include "runtime/engine/read/outdated_rows.hpp"

#include <arrow/array/array_base.h>
#include <arrow/chunked_array.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/exec.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>

#include "runtime/base/stir.hpp"
#include "runtime/model/table/codec.hpp"
#include "runtime/model/types/take_rows.hpp"
#include "runtime/query/row_dictionary.hpp"

namespace hh {
namespace {

// The rows of one request: those of some buckets, and of one share of those.
class OwnRows {
 public:
  OwnRows(const Layout& layout, wire::FindRows::Outdated::Reader in)
      : layout_(layout),
        compared_(compared_columns(layout)),
        buckets_(decode_numbers<Bucket>(in.getBuckets())),
        share_(in.getShare()),
        shares_(std::max(in.getShares(), 1U)) {
    std::ranges::sort(buckets_);
  }

  // `rows` start with the compared columns.
  Batch among(const Batch& rows) const {
    std::vector<std::uint32_t> own = every_row(rows->num_rows());
    if (!layout_.keys.empty()) {
      const std::size_t key = layout_.identifying_key();
      const auto column = static_cast<int>(compared_.index_of(layout_.keys[key].column));
      const std::vector<Bucket> buckets = buckets_of(layout_, key, *rows->column(column));
      std::erase_if(own,
                    [&](auto row) { return !std::ranges::binary_search(buckets_, buckets[row]); });
    }
    if (shares_ > 1) {
      const std::vector<std::uint64_t> hashes = hashes_of(*rows);
      std::erase_if(own, [&](std::uint32_t row) { return hashes[row] % shares_ != share_; });
    }
    return std::ssize(own) == rows->num_rows() ? rows : take_rows(rows, own);
  }

 private:
  std::vector<std::uint64_t> hashes_of(const arrow::RecordBatch& rows) const {
    std::vector<std::uint64_t> mixed(rows.num_rows());
    std::vector<std::uint32_t> hashes(rows.num_rows());
    for (int i = 0; i < std::ssize(compared_.columns); ++i) {
      if (!can_be_key(compared_.columns[i].type)) continue;
      hash_column(compared_.columns[i].type, *rows.column(i), hashes);
      for (std::size_t row = 0; row < mixed.size(); ++row)
        mixed[row] = stir(mixed[row] + hashes[row]);
    }
    return mixed;
  }

  const Layout& layout_;
  const Schema compared_;
  std::vector<Bucket> buckets_;
  const std::uint32_t share_;
  const std::uint32_t shares_;
};

// The rows that have the same primary key, or are to be removed, form a group.
class Contest {
 public:
  explicit Contest(RowFinder& finder)
      : finder_(finder),
        layout_(finder.layout()),
        columns_(identity_columns(layout_)),
        order_index_(static_cast<int>(columns_.columns.size())),
        groups_(compared_columns(layout_)) {
    if (has_order()) columns_.columns.push_back(layout_.schema.column(layout_.order_column));
  }

  const Schema& columns() const { return columns_; }
  bool is_empty() const { return groups_.size() == 0; }
  const std::vector<Batch>& entered() const { return keys_; }

  // These come first, so the groups to remove are the first ones.
  void add_removals(const Batch& rows) {
    const std::vector<std::uint32_t> groups = groups_.add(*rows);
    removals_.resize(groups_.size());
    for (const std::uint32_t group : groups) ++removals_[group];
    keys_.push_back(rows);
  }

  // Their numbers in the input come before their positions.
  void add_written(const Part& part, std::uint32_t slice, const Batch& rows) {
    enter({&part, rows, groups_.add(*rows), std::uint64_t{slice} + 1});
    keys_.push_back(rows);
  }

  void add_committed(const Part& part, const Batch& rows) {
    std::vector<std::uint32_t> groups = groups_.find(*rows);
    std::vector<std::uint32_t> rivals = every_row(groups.size());
    std::erase_if(rivals, [&](std::uint32_t row) { return groups[row] == RowDictionary::absent; });
    std::erase(groups, RowDictionary::absent);
    enter({&part, take_rows(rows, rivals), std::move(groups), 0});
  }

  void note_losers() {
    if (layout_.primary_key.empty()) check_removals();
    const std::vector<Standing> winners = find_winners();
    for (std::uint32_t entrant = 0; const Entry& entry : entries_) {
      std::vector<std::uint32_t> losers;
      for (std::uint32_t row = 0; row < entry.groups.size(); ++row, ++entrant) {
        if (winners[entry.groups[row]].entrant != entrant) losers.push_back(row);
      }
      const std::span positions = last_numbers(*entry.rows);
      for (const std::uint32_t row : losers) finder_.note(*entry.part, positions[row]);
      if (entry.part->kind == PartKind::sorted && layout_.keys.size() > 1 && !losers.empty())
        finder_.note_identities(take_rows(entry.rows, losers),
                                std::vector(losers.size(), tag_of(*entry.part)));
    }
  }

 private:
  // Rows of one block.
  struct Entry {
    const Part* part;
    Batch rows;
    std::vector<std::uint32_t> groups;
    std::uint64_t turn;  // 0 for committed rows, and then by slice.
  };
  struct Standing {
    std::tuple<std::uint64_t, std::uint64_t, std::int64_t> merit;  // Order, turn and number.
    std::uint32_t entrant = UINT32_MAX;                            // Counted through all entries.
  };

  bool has_order() const { return layout_.order_column != ColumnId{}; }

  // Equal rows cannot be told apart, so they all go. An update of only some would lose the others.
  void check_removals() const {
    std::vector<std::uint32_t> found(removals_.size());
    for (const Entry& entry : entries_) {
      for (const std::uint32_t group : entry.groups) ++found[group];
    }
    const auto [has, given] = std::ranges::mismatch(found, removals_);
    if (has == found.end()) return;
    fail(Code::invalid,
         "a row is to be changed {} time(s), but the table has it {} time(s); nothing was "
         "committed. With no primary key, equal rows change together, and each only once",
         *given, *has);
  }

  void enter(Entry entry) {
    if (!entry.groups.empty()) entries_.push_back(std::move(entry));
  }

  // Of each entrant's value in the order column, where NULL is the least. Null if there is none.
  std::shared_ptr<arrow::ArrayData> order_ranks() const {
    if (!has_order() || entries_.empty()) return nullptr;
    arrow::ArrayVector chunks;
    for (const Entry& entry : entries_) chunks.push_back(entry.rows->column(order_index_));
    const arrow::compute::RankOptions options(arrow::compute::SortOrder::Ascending,
                                              arrow::compute::NullPlacement::AtStart,
                                              arrow::compute::RankOptions::Dense);
    const arrow::Datum values(std::make_shared<arrow::ChunkedArray>(std::move(chunks)));
    return unwrap(arrow::compute::CallFunction("rank", {values}, &options)).array();
  }

  std::vector<Standing> find_winners() const {
    const auto ranks = order_ranks();
    std::vector<Standing> winners(groups_.size());
    for (std::uint32_t entrant = 0; const Entry& entry : entries_) {
      for (std::size_t row = 0; row < entry.groups.size(); ++row, ++entrant) {
        if (entry.turn == 0 && entry.groups[row] < removals_.size()) continue;
        const Standing standing{
            {ranks ? ranks->GetValues<std::uint64_t>(1)[entrant] : 0, entry.turn,
             entry.turn == 0 ? 0 : last_numbers(*entry.rows, 1)[row]},
            entrant};
        Standing& winner = winners[entry.groups[row]];
        if (standing.merit >= winner.merit) winner = standing;
      }
    }
    return winners;
  }

  RowFinder& finder_;
  const Layout& layout_;
  Schema columns_;
  const int order_index_;
  RowDictionary groups_;
  std::vector<std::uint32_t> removals_;  // Of each of the first groups.
  std::vector<Batch> keys_;
  std::vector<Entry> entries_;
};

}  // namespace

Future<> find_outdated(RowFinder& finder, std::vector<Slice> committed,
                       const std::vector<Part>& written, wire::FindRows::Outdated::Reader in) {
  const OwnRows own(finder.layout(), in);
  Contest contest(finder);

  const std::vector<Part> removals = decode_all(in.getRemovals());
  const RowFinder::Take remove = [&](const Part& /*part*/, const Batch& rows) {
    contest.add_removals(own.among(rows));
  };
  co_await finder.scan(whole_parts(removals), contest.columns(), Predicate(), remove);

  const RowFinder::Take write = [&](const Part& part, const Batch& rows) {
    contest.add_written(part, in.getSlices()[&part - written.data()], own.among(rows));
  };
  co_await finder.scan(whole_parts(written), with_origins(contest.columns()), Predicate(), write);
  if (contest.is_empty()) co_return;

  if (!committed.empty()) {
    const RowFinder::Take compare = std::bind_front(&Contest::add_committed, &contest);
    co_await finder.scan_for(contest.entered(), std::move(committed),
                             finder.layout().identifying_key(), contest.columns(), compare);
  }
  co_await run_on(finder.workers(), [&] { contest.note_losers(); });
}

}  // namespace hh
