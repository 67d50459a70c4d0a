// A delete or an update leaves the old rows in their files, and *marks* them in its manifest. Reads
// skip marked rows, and a compaction later writes the files again without them.
#pragma once

#include <map>

#include "runtime/model/table/part.hpp"
#include "runtime/model/table/row_bitmap.hpp"

namespace hh {

// Readers can ask for each row's position in its part as one more column.
constexpr ColumnId position_id{INT32_MAX - 2};
Column position_column();

// schema/table.capnp explains the fields.
struct Mark {
  PartId part;
  std::uint8_t key = 0;
  Version version{};
  RowBitmap rows;
  std::vector<std::vector<std::uint32_t>> bucket_rows;
};

// One for each part and version, in the order of the versions. No row may be in two of `marks`.
std::vector<Mark> merged_marks(std::vector<Mark> marks);
std::uint64_t marked_rows(std::span<const Mark> marks, std::size_t key = 0);

// All the marks of a fresh part or a segment, up to some version.
struct SetMarks {
  void add(std::span<const Mark> later);  // They are in the order of their versions.
  bool has_same_rows(const SetMarks& other) const;

  std::map<PartId, Mark> parts;  // Each has the version of that part's last.
  std::uint64_t rows = 0;
  Version first{};
};

// Says when each of one part's marked rows was marked.
class MarkVersions {
 public:
  MarkVersions(std::span<const Mark> marks, PartId part);

  const RowBitmap& rows() const { return rows_; }
  Version of(std::int64_t position) const;  // 0 if it is not marked.

 private:
  RowBitmap rows_;
  std::vector<std::pair<std::uint32_t, Version>> versions_;  // By position.
};

}  // namespace hh
