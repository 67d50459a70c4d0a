#pragma once

#include <memory>
#include <set>
#include <vector>

#include "runtime/model/ring/ring.hpp"
#include "runtime/model/table/layout.hpp"
#include "runtime/model/types/arrow_bridge.hpp"
#include "runtime/query/predicate.hpp"
#include "schema/wire.capnp.h"

namespace hh {

// One try at writing a slice of the input, as every node that takes part sees it. Immutable.
struct Attempt {
  Attempt(wire::OpenAttempt::Reader in, NodeId self, const Ring& known);  // If `in` has no ring.

  std::vector<Member> holders(const Part& part) const;
  Box box_at(CellIndex cell) const;  // In `grid`. The one after the last has all rows.
  void check_replaceable(
      const Batch& rows) const;  // Throws `invalid` if one is outside `replaces`.

  TableId table;
  TransactionId transaction;
  AttemptId id;
  std::string user;
  std::string project;
  bool digests_rows;
  // Of an upsert's rows with one primary key, the last wins. So they get one more column, with
  // their place in the input. Parts store it where those of a compaction have origins.
  bool numbers_rows;
  std::shared_ptr<const Layout> layout;
  bool boxes;
  Layout grid;  // The layout, with the groups that rows are cut into as its buckets.
  std::shared_ptr<arrow::Schema> arrow_schema;
  Predicate replaces;
  Ring ring;
  std::set<NodeId> live;
  std::vector<Member> writers;
  std::vector<std::uint16_t> writer_of_bucket;  // By the first key's group; indexes `writers`.
};

using AttemptRef = std::shared_ptr<const Attempt>;

}  // namespace hh
