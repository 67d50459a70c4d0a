#pragma once

#include <cstdint>
#include <vector>

#include "runtime/base/bytes.hpp"
#include "runtime/model/table/box.hpp"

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

// A row's origin is the version from which the table has had it. Compaction keeps the origins, so
// that its files can also serve earlier versions.
struct Origins {
  Version first{};
  Version last{};

  bool differ() const { return first != last; }
  bool operator==(const Origins&) const = default;
};

// Readers and writers see the origins as one more column, with an id that no table uses.
constexpr ColumnId origin_id{INT32_MAX};
Column origin_column();
Schema with_origins(Schema schema);

enum class PartKind : std::uint8_t { fresh, sorted, guard };

// A manifest's entry for an immutable Parquet file; schema/table.capnp explains the fields.
struct Part {
  PartId id;
  TransactionId transaction;
  Box box;
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  std::uint32_t blocks = 0;
  std::uint64_t tail_offset = 0;
  std::uint32_t tail_crc = 0;
  PartStats stats;
  bool compacted = false;
  std::vector<ColumnId> sorted_by;
  PartId original;
  std::vector<std::vector<std::uint32_t>> bucket_rows;
  PartKind kind = PartKind::fresh;
  std::uint8_t key = 0;
  NodeId holder;
  std::uint64_t digest = 0;
  std::vector<std::uint32_t> block_rows;
  Origins origins;

  PartId id_in_images() const { return original ? original : id; }
  // The id in images of a file with only that version's rows of it.
  PartId id_of_share(Version version) const;
  // Such parts have each row once, and are what a table's size counts.
  bool is_in_first_copy() const { return kind != PartKind::guard && key == 0; }
  ByteRange tail() const { return {tail_offset, bytes - tail_offset}; }
  // Not for a run or a guard, except of the key that it is sorted by.
  std::uint64_t rows_in(const Layout& layout, std::size_t of_key, Bucket bucket) const;
  void count_bucket_rows(const Layout& layout, std::size_t of_key, const arrow::Array& values);
};

std::uint64_t total_rows(const std::vector<Part>& parts);
std::uint64_t total_bytes(const std::vector<Part>& parts);

}  // namespace hh
