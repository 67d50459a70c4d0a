// A segment is a set of rows that is stored once for each key.
//
// Each key has a *run* for each bucket: that bucket's rows, sorted, on the bucket's owner. A row
// whose owners coincide would have too few copies, so it is also in a *guard* on another node. A
// large run or guard is several parts. Any of them can be rebuilt from the others.
#pragma once

#include <memory>
#include <span>

#include "runtime/model/table/part.hpp"

namespace hh {

// The nodes that a segment was written for. They stay its holders when the ring changes, until a
// compaction has moved the runs and written new guards. So no row ever has too few copies.
struct Seats {
  std::vector<NodeId> nodes;
  std::vector<std::uint16_t> zones;                // For each node.
  std::vector<std::vector<std::uint16_t>> owners;  // By key and bucket: indexes in `nodes`.

  NodeId owner(std::size_t key, Bucket bucket) const { return nodes[owners[key][raw(bucket)]]; }
  std::size_t zone_count() const;

  bool operator==(const Seats&) const = default;
};

// Says which nodes keep a guard of each row in one bucket of the first key. Stored guards are what
// this says, so it must never change.
class GuardRule {
 public:
  GuardRule(const Seats& seats, std::uint32_t replicas, Bucket first_keys);

  // Appends them, as indexes in the seats' nodes. `cell` has the row's bucket of each key.
  void guards_of(std::span<const Bucket> cell, std::vector<std::uint16_t>& guards) const;

 private:
  const Seats& seats_;
  const std::size_t nodes_wanted_;
  const std::size_t zones_wanted_;
  std::vector<std::uint16_t> spares_;  // Best first.
};

// A replica or an import follows another table part by part, also once it has sorted those parts
// into segments. So their files have one more column, with a mark for the part that a row is from.
constexpr ColumnId source_id{INT32_MAX - 1};
Layout with_source_column(Layout layout);
std::int64_t source_mark(PartId in_images);

using RunParts = std::span<const Part>;  // The parts of one run or one guard, in order.

// schema/table.capnp explains the fields.
struct Segment {
  PartId id;
  std::shared_ptr<const Layout> layout;
  std::vector<ColumnId> sort_by;
  Seats seats;
  std::vector<Part> parts;
  Origins origins;
  bool has_origins = false;
  std::vector<PartId> sources;

  // Puts them in order. Every node gets every manifest, so only one copy keeps all its statistics.
  void set_parts(std::vector<Part> files);
  std::span<const Part> parts_of(std::size_t key) const;  // They have each row once.
  RunParts run(std::size_t key, Bucket bucket) const;
  RunParts run_with(const Part& part) const;
  std::vector<RunParts> runs() const;  // Of every key, and then the guards.
  Schema stored_schema() const;        // With the origins, if its files have them.
  std::uint64_t rows() const;
  std::uint64_t bytes() const;  // Of one copy.

  // Throws `internal` unless every key's runs hold the same rows, and that many.
  void check_complete(std::uint64_t expected_rows) const;
};

using SegmentRef = std::shared_ptr<const Segment>;

}  // namespace hh
