#pragma once

#include <arrow/array/array_base.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>
#include <doctest/doctest.h>

#include "runtime/parquet/block_reader.hpp"
#include "test/runtime/parquet/sample_rows.hpp"

namespace hh::sample {

// Reads one block, and checks that the reads were as promised.
inline BlockRows checked_read(PartFile& file, const PartIndex& index, std::uint32_t block,
                              const Selection& selection) {
  file.reads.clear();
  BlockRows result = read_block(file.part, index, block, selection, file);
  const std::vector<ByteRange> promised = block_ranges(index, block, selection);
  std::ranges::sort(file.reads, {}, &ByteRange::offset);
  std::uint64_t total = 0;
  std::uint64_t end = 0;
  for (const ByteRange& read : file.reads) {
    CHECK(read.offset >= std::exchange(end, read.end()));
    CHECK(std::ranges::any_of(promised, [&](const ByteRange& range) {
      return range.offset <= read.offset && read.end() <= range.end();
    }));
    total += read.size;
  }
  CHECK(result.bytes_read == total);
  if (result.rows) CHECK(result.rows->num_rows() > 0);
  return result;
}

inline Batch scan_part(PartFile& file, const Selection& selection) {
  const auto index = file.index();
  std::vector<Batch> batches;
  for (std::uint32_t block = 0; block < file.part.blocks; ++block) {
    if (!block_may_match(*index, block, selection)) continue;
    if (Batch rows = checked_read(file, *index, block, selection).rows) batches.push_back(rows);
  }
  return join(to_arrow(selection.columns), batches);
}

// The answer with no pruning and no file: the filter applied to every one of the rows.
inline Batch filter_rows(const Batch& rows, const Schema& schema, const Selection& selection) {
  std::vector<int> tested;
  std::vector<int> wanted;
  tested.reserve(selection.where.columns().size());
  wanted.reserve(selection.columns.columns.size());
  for (const ColumnId id : selection.where.columns()) tested.push_back(schema.index_of(id));
  for (const Column& column : selection.columns.columns)
    wanted.push_back(schema.index_of(column.id));
  const auto matches = selection.where.matching_rows(*unwrap(rows->SelectColumns(tested)));
  if (matches.empty()) return unwrap(rows->SelectColumns(wanted))->Slice(0, 0);
  const auto positions = arrow::ArrayData::Make(arrow::uint32(), std::ssize(matches),
                                                {nullptr, arrow::Buffer::Wrap(matches)}, 0);
  return unwrap(arrow::compute::Take(unwrap(rows->SelectColumns(wanted)), positions))
      .record_batch();
}

}  // namespace hh::sample
