// The rows that a table's versions have gained and lost.
//
// No log is kept for this. A row's origin is the version that inserted it, and its mark, or the
// removal of its part, says which deleted it. Compactions keep both.
#pragma once

#include "runtime/engine/read/row_scan.hpp"
#include "runtime/engine/write/row_sorter.hpp"
#include "runtime/meta/access/rights.hpp"

namespace hh {

// Rows come in the order of their versions, with each version's deletes first. One call at a time.
class ChangeFeed {
 public:
  // Of the versions after `after`, up to `table`'s. `check` is as ScanRequest's. Throws if `after`
  // has expired, or the grant does not show it.
  ChangeFeed(const Node& node, Inbox<ReadBlock>& reader, TableVersion table, Version after,
             const Grant& grant, std::function<void()> check);

  const Schema& columns() const { return columns_; }  // The table's, `_change` and `_version`.
  Future<Batch> next(ReadTotals& totals);             // Null at the end.

 private:
  bool is_reported(Version version) const;
  Future<> collect(const ServingSet& serving, const Part& part, ReadTotals& totals);
  void add(const ServingSet& serving, const MarkVersions& marked, const Batch& rows);
  Batch labelled(const Batch& sorted) const;

  const Node& node_;
  Inbox<ReadBlock>& reader_;
  const TableVersion table_;
  const Version after_;
  const std::function<void()> check_;
  Holds::Hold hold_;  // Of `after`.
  Schema columns_;
  std::set<Version> reshards_;  // They write every row again, and change none.
  ClaimRef memory_;
  RowSorter sorter_;
  bool has_collected_ = false;
};

}  // namespace hh
