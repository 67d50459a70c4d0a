#pragma once

#include <cstdint>
#include <vector>

#include "runtime/base/bytes.hpp"
#include "runtime/model/table/layout.hpp"

namespace hh {

struct ColumnStats {
  ColumnId column{};
  std::uint64_t nulls = 0;
  std::uint64_t nans = 0;
  // Bounds, not always tight, of the values that are neither NULL nor NaN. monostate: unbounded.
  Value lower;
  Value upper;
};

constexpr std::size_t part_stats_columns = 64;  // The first ones. Keys have statistics too.

// A part's column statistics, kept encoded because a node holds them for every part.
class PartStats {
 public:
  PartStats() = default;
  explicit PartStats(Bytes encoded) : encoded_(std::move(encoded)) {}
  explicit PartStats(std::vector<ColumnStats> columns);

  // Those of `columns` of which anything is known.
  std::vector<ColumnStats> of(const std::vector<ColumnId>& columns) const;
  bool lists_every_column() const;  // If so, the part lacks any column of which nothing is known.
  const Bytes& encoded() const { return encoded_; }

 private:
  Bytes encoded_;
};

// A manifest's entry for an immutable Parquet file; schema/table.capnp explains the fields.
struct Part {
  PartId id;
  TransactionId transaction;
  Cell cell;
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  std::uint32_t blocks = 0;
  std::uint64_t tail_offset = 0;
  std::uint32_t tail_crc = 0;
  PartStats stats;
  bool compacted = false;
  std::vector<ColumnId> sorted_by;
  PartId original;

  PartId id_in_images() const { return original ? original : id; }
  ByteRange tail() const { return {tail_offset, bytes - tail_offset}; }
};

}  // namespace hh
