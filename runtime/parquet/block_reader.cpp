#include "runtime/parquet/block_reader.hpp"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>
#include <parquet/exception.h>

#include <numeric>

#include "runtime/model/types/take_rows.hpp"
#include "runtime/parquet/block_pruning.hpp"
#include "runtime/parquet/chunk_reader.hpp"
#include "runtime/parquet/origins.hpp"

namespace hh {
namespace {

// The filter's columns, in the types that it expects.
Schema filter_schema(const Selection& selection) {
  Schema tested;
  for (const ColumnId id : selection.where.columns()) {
    tested.columns.push_back(selection.table.column(id));
  }
  return tested;
}

std::uint64_t first_row_of(const PartIndex& index, std::uint32_t block) {
  std::uint64_t rows = 0;
  for (std::uint32_t earlier = 0; earlier < block; ++earlier) rows += index.block_rows(earlier);
  return rows;
}

// Which of a block's rows the selection's bitmaps allow.
class AllowedRows {
 public:
  AllowedRows(const PartIndex& index, std::uint32_t block, const Selection& selection)
      : rows_(index.block_rows(block)) {
    if (!selection.among && selection.without.empty()) return;
    const std::uint64_t first = first_row_of(index, block);
    left_out_ = selection.without.within(first, rows_);
    if (selection.among) among_ = selection.among->within(first, rows_);
  }

  bool are_all() const { return !among_ && left_out_.empty(); }
  bool has(std::uint32_t row) const {
    return (!among_ || std::ranges::binary_search(*among_, row)) &&
           !std::ranges::binary_search(left_out_, row);
  }
  std::vector<std::uint32_t> list() const {
    const std::vector<std::uint32_t> wanted = among_ ? *among_ : every_row(rows_);
    std::vector<std::uint32_t> allowed(wanted.size());
    allowed.erase(std::ranges::set_difference(wanted, left_out_, allowed.begin()).out,
                  allowed.end());
    return allowed;
  }

 private:
  std::uint32_t rows_;
  std::vector<std::uint32_t> left_out_;
  std::optional<std::vector<std::uint32_t>> among_;
};

class BlockReader {
 public:
  BlockReader(const PartIndex& index, std::uint32_t block, const Selection& selection,
              PartSource& source)
      : index_(index),
        block_(block),
        selection_(selection),
        allowed_(index, block, selection),
        bytes_(index, source) {}

  BlockRows read() && {
    const Positions all{index_.block_rows(block_)};
    Batch rows = selection_.where.is_always_true() ? read_allowed(all) : read_matching(all);
    return {std::move(rows), bytes_.bytes_read()};
  }

 private:
  Batch read_allowed(Positions all) {
    if (allowed_.are_all()) return read_columns(selection_.columns, all);
    const std::vector<std::uint32_t> rows = allowed_.list();
    return rows.empty() ? nullptr : read_columns(selection_.columns, Positions::of(rows));
  }

  Batch read_matching(Positions all) {
    const Schema tested = filter_schema(selection_);
    const std::vector<RowRange> ranges = candidate_rows(index_, block_, selection_.where, tested);
    if (ranges.empty()) return nullptr;
    std::vector<std::uint32_t> listed;
    if (ranges.front() != RowRange{0, all.size}) {
      for (const RowRange& range : ranges) {
        const auto added = listed.insert(listed.end(), range.end - range.begin, 0);
        std::iota(added, listed.end(), range.begin);
      }
    }
    const Positions candidates = listed.empty() ? all : Positions::of(listed);

    const Batch values = read_columns(tested, candidates);
    std::vector<std::uint32_t> matches = selection_.where.matching_rows(*values);
    if (!allowed_.are_all())
      std::erase_if(matches, [&](std::uint32_t match) { return !allowed_.has(candidates[match]); });
    if (matches.empty()) return nullptr;
    keep_matches(tested, values, matches);
    for (std::uint32_t& row : matches) row = candidates[row];
    return read_columns(selection_.columns,
                        matches.size() == all.size ? all : Positions::of(matches));
  }

  // Saves decoding a column again that is both tested and wanted.
  void keep_matches(const Schema& tested, const Batch& values,
                    const std::vector<std::uint32_t>& matches) {
    for (int i = 0; i < values->num_columns(); ++i) {
      const ColumnId id = tested.columns[i].id;
      if (!selection_.columns.has(id)) continue;
      Batch column = unwrap(values->SelectColumns({i}));
      if (std::ssize(matches) < values->num_rows()) column = take_rows(column, matches);
      kept_[id] = column->column_data()[0];
    }
  }

  Batch read_columns(const Schema& schema, Positions rows) {
    std::vector<ByteRange> ranges;
    for (const Column& column : schema.columns) {
      const ChunkIndex* chunk = index_.chunk(block_, column.id);
      if (chunk != nullptr && !kept_.contains(column.id)) add_page_ranges(*chunk, rows, ranges);
      if (column.id == origin_id) ranges.push_back(index_.origins(block_));
    }
    bytes_.fetch(std::move(ranges));

    const auto arrow_schema = to_arrow(schema);
    arrow::ArrayDataVector columns;
    for (const Column& column : schema.columns) {
      const auto& type = arrow_schema->field(static_cast<int>(columns.size()))->type();
      ColumnData data = read_column(column.id, type, rows);
      if (!stays_coded(column.id, *data, *type)) {
        data = decoded(std::move(data));
        // The column was widened after this part was written. A struct's new fields become NULL.
        if (!data->type->Equals(*type)) data = unwrap(arrow::compute::Cast(data, type)).array();
      }
      columns.push_back(std::move(data));
    }
    return batch_of(arrow_schema, rows.size, std::move(columns));
  }

  bool stays_coded(ColumnId id, const arrow::ArrayData& data, const arrow::DataType& type) const {
    return data.dictionary && std::ranges::count(selection_.may_be_coded, id) > 0 &&
           data.dictionary->type->Equals(type) && has_short_entries(data);
  }

  ColumnData read_column(ColumnId id, const std::shared_ptr<arrow::DataType>& type,
                         Positions rows) {
    if (const auto kept = kept_.find(id); kept != kept_.end()) return kept->second;
    if (id == origin_id) return read_origins(rows);
    if (id == position_id) {
      return numbers_at(rows, [first = first_row_of(index_, block_)](std::uint32_t row) {
        return static_cast<std::int64_t>(first + row);
      });
    }
    if (const ChunkIndex* chunk = index_.chunk(block_, id)) return read_chunk(*chunk, rows, bytes_);
    return unwrap(arrow::MakeArrayOfNull(type, rows.size))->data();
  }

  ColumnData read_origins(Positions rows) const {
    const std::vector<std::int64_t> all =
        decode_origins(bytes_.at(index_.origins(block_)).view(), index_.block_rows(block_));
    return numbers_at(rows, [&](std::uint32_t row) { return all[row]; });
  }

  template <class NumberOf>
  static ColumnData numbers_at(Positions rows, NumberOf number_of) {
    std::vector<std::int64_t> wanted(rows.size);
    for (std::uint32_t i = 0; i < rows.size; ++i) wanted[i] = number_of(rows[i]);
    return arrow::ArrayData::Make(arrow::int64(), rows.size,
                                  {nullptr, arrow::Buffer::FromVector(std::move(wanted))}, 0);
  }

  const PartIndex& index_;
  std::uint32_t block_;
  const Selection& selection_;
  const AllowedRows allowed_;
  VerifiedBytes bytes_;
  std::map<ColumnId, ColumnData> kept_;  // The matching rows of the filter's columns.
};

}  // namespace

bool block_may_match(const PartIndex& index, std::uint32_t block, const Selection& selection) {
  if (selection.among &&
      selection.among->within(first_row_of(index, block), index.block_rows(block)).empty())
    return false;
  return chunks_may_match(index, block, selection.where, filter_schema(selection));
}

std::vector<ByteRange> block_ranges(const PartIndex& index, std::uint32_t block,
                                    const Selection& selection) {
  std::vector<ByteRange> ranges;
  const auto add = [&](ColumnId id) {
    if (const ChunkIndex* chunk = index.chunk(block, id)) ranges.push_back(chunk->bytes);
    if (id == origin_id) ranges.push_back(index.origins(block));
  };
  std::ranges::for_each(selection.where.columns(), add);
  std::ranges::for_each(selection.columns.columns, add, &Column::id);
  return index.checksums().cover(std::move(ranges));
}

BlockRows read_block(const Part& part, const PartIndex& index, std::uint32_t block,
                     const Selection& selection, PartSource& source) {
  try {
    return BlockReader(index, block, selection, source).read();
  } catch (const Error& error) {
    throw error.within("part " + part.id.hex());
  } catch (const parquet::ParquetException& error) {
    fail(Code::corrupt, "part {}: {}", part.id.hex(), error.what());
  }
}

}  // namespace hh
