// A node's side of finding the rows that a change must mark. coordinator/row_search.hpp asks it.
#pragma once

#include "runtime/engine/read/row_scan.hpp"

namespace hh {

// The columns that tell a row from all others: the primary key, or else every column. Rows of a
// table with no primary key that are equal in all of those are always marked together.
Schema compared_columns(const Layout& layout);
// Those, and then the other keys, which find the row in each key's run.
Schema identity_columns(const Layout& layout);
// How nodes say which rows they mean: those columns, and then a number. That is the version to mark
// each with, but in a reply about outdated rows it is the tag of the run that has the row.
std::shared_ptr<arrow::Schema> identities_schema(const Layout& layout);
// `rows` start with the identity's columns.
Batch as_identities(const Layout& layout, const Batch& rows, std::vector<std::int64_t> numbers);
// Two runs with one tag would only cost some searching in vain.
inline std::int64_t tag_of(const Part& run) {
  return static_cast<std::int64_t>(run.id.high ^ run.id.low);
}

// What one request works with.
class RowFinder {
 public:
  RowFinder(const Node& node, Inbox<ReadBlock>& reader, TableVersion table)
      : node_(node), reader_(reader), table_(std::move(table)) {}

  const Layout& layout() const { return *table_.snapshot->layout; }
  Executor& workers() const { return node_.env.compute; }

  // Calls `take` on a worker, for each block's rows with their positions as the last column.
  using Take = std::function<void(const Part&, const Batch&)>;
  Future<> scan(std::vector<Slice> parts, Schema columns, Predicate where, Take take) const;
  // Takes at least the rows that equal one of `rows`, which start with the identity's columns.
  // Those of `parts` that are runs are sorted by `key`.
  Future<> scan_for(std::vector<Batch> rows, std::vector<Slice> parts, std::size_t key,
                    Schema columns, Take take) const;

  void note(const Part& part, std::int64_t position, Version version = {});
  void note_identities(const Batch& rows, std::vector<std::int64_t> numbers);
  Future<Packet> reply();  // With all that has been noted.

 private:
  Future<> count_buckets(const Part& part, Mark& mark) const;

  const Node& node_;
  Inbox<ReadBlock>& reader_;
  const TableVersion table_;
  std::map<std::pair<PartId, Version>, std::pair<const Part*, std::vector<std::uint32_t>>> noted_;
  std::vector<Batch> identities_;
};

std::span<const std::int64_t> last_numbers(const arrow::RecordBatch& rows, int from_end = 0);

Future<Packet> find_rows(const Node& node, Inbox<ReadBlock>& reader, Call<wire::FindRows> call);

}  // namespace hh
