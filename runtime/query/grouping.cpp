#include "runtime/query/grouping.hpp"

#include <arrow/array/array_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/compute/exec.h>
#include <arrow/compute/row/grouper.h>
#include <arrow/record_batch.h>

#include <cmath>

#include "runtime/base/text.hpp"
#include "runtime/model/table/sharding_table.hpp"
#include "runtime/model/types/take_rows.hpp"

namespace hh {
namespace {

constexpr std::size_t output_rows = 16 * kib;
constexpr std::size_t table_bytes_per_group = 24;  // The hash table's slot, and the output order.
constexpr std::uint32_t split_ways = 4;
constexpr std::uint32_t max_shares = 4096;

// The groups whose hash leaves `index` when divided by `of`.
struct Share {
  std::uint32_t index = 0;
  std::uint32_t of = 1;
};

// Arrow groups floats by their bits, so those that SQL calls equal get the same ones.
template <class ArrowType>
std::shared_ptr<arrow::Array> canonical(const arrow::Array& array) {
  using Float = typename ArrowType::c_type;
  const auto& values = static_cast<const arrow::NumericArray<ArrowType>&>(array);
  arrow::NumericBuilder<ArrowType> builder;
  check(builder.Reserve(values.length()));
  for (const std::optional<Float> value : values) {
    if (!value) {
      builder.UnsafeAppendNull();
    } else {
      builder.UnsafeAppend(std::isnan(*value) ? std::numeric_limits<Float>::quiet_NaN()
                                              : *value + Float{0});
    }
  }
  return unwrap(builder.Finish());
}

Batch rows_in_share(const Batch& rows, const Schema& keys, Share share) {
  if (share.of == 1) return rows;
  std::vector<std::uint32_t> hashes(rows->num_rows());
  std::vector<std::uint64_t> mixed(hashes.size());
  for (int k = 0; k < std::ssize(keys.columns); ++k) {
    hash_column(keys.columns[k].type, *rows->column(k), hashes);
    // A bucket's rows agree in their hashes' low bits, so the share comes from all of them.
    for (std::size_t row = 0; row < hashes.size(); ++row) {
      mixed[row] = (mixed[row] + hashes[row]) * 0x9e3779b97f4a7c15;
    }
  }
  std::vector<std::uint32_t> kept;
  for (std::uint32_t row = 0; row < mixed.size(); ++row) {
    if ((mixed[row] >> 40) % share.of == share.index) kept.push_back(row);
  }
  return take_rows(rows, kept);
}

class GroupTable {
 public:
  explicit GroupTable(const Grouping& grouping) : grouping_(grouping), input_(grouping.input()) {
    std::vector<arrow::TypeHolder> types;
    types.reserve(grouping.keys.columns.size());
    for (const Column& key : grouping.keys.columns) types.emplace_back(to_arrow(key.type));
    if (types.empty()) {
      order_ = {0};
    } else {
      grouper_ = unwrap(arrow::compute::Grouper::Make(types, &context_));
    }
    for (const Aggregate& aggregate : grouping.aggregates) {
      accumulators_.push_back(Accumulator::of(aggregate));
      accumulators_.back()->grow_to(order_.size());
    }
  }

  void add(const arrow::RecordBatch& rows) {
    const std::vector<std::uint32_t> groups = find_groups(rows);
    for (std::size_t a = 0; a < accumulators_.size(); ++a) {
      const std::optional<Column>& column = grouping_.aggregates[a].column;
      const auto values =
          column ? rows.column(static_cast<int>(input_.index_of(column->id))) : nullptr;
      accumulators_[a]->grow_to(order_.size());
      accumulators_[a]->add(values.get(), groups);
    }
  }

  std::size_t groups() const { return order_.size(); }
  std::size_t bytes() const {
    std::size_t total = key_bytes_ + order_.size() * table_bytes_per_group;
    for (const auto& accumulator : accumulators_) total += accumulator->bytes();
    return total;
  }

  void write(const std::function<void(const Batch&)>& sink) const {
    if (order_.empty()) return;
    const auto schema = to_arrow(grouping_.output());
    Batch keys;
    if (grouper_)
      keys = unwrap(unwrap(grouper_->GetUniques()).ToRecordBatch(to_arrow(grouping_.keys)));
    for (Accumulator::Groups rest = order_; !rest.empty();) {
      const auto groups = rest.first(std::min(output_rows, rest.size()));
      rest = rest.subspan(groups.size());
      arrow::ArrayVector columns;
      if (keys) columns = take_rows(keys, groups)->columns();
      for (const auto& accumulator : accumulators_) columns.push_back(accumulator->results(groups));
      sink(arrow::RecordBatch::Make(schema, std::ssize(groups), std::move(columns)));
    }
  }

 private:
  std::vector<std::uint32_t> find_groups(const arrow::RecordBatch& rows) {
    if (!grouper_) return std::vector<std::uint32_t>(rows.num_rows());
    arrow::compute::ExecBatch keys({}, rows.num_rows());
    for (int k = 0; k < std::ssize(grouping_.keys.columns); ++k) {
      auto values = rows.column(k);
      if (values->type_id() == arrow::Type::FLOAT) values = canonical<arrow::FloatType>(*values);
      if (values->type_id() == arrow::Type::DOUBLE) values = canonical<arrow::DoubleType>(*values);
      keys.values.emplace_back(values);
    }
    const arrow::Datum found = unwrap(grouper_->Consume(arrow::compute::ExecSpan(keys)));
    const auto* ids = found.array()->GetValues<std::uint32_t>(1);
    std::vector<std::uint32_t> groups(ids, ids + rows.num_rows());

    // Arrow's numbering of new groups may vary with its version and the processor.
    const std::size_t known = order_.size();
    std::vector<bool> listed(grouper_->num_groups() - known);
    for (std::int64_t row = 0; order_.size() < grouper_->num_groups(); ++row) {
      if (groups[row] < known || listed[groups[row] - known]) continue;
      listed[groups[row] - known] = true;
      order_.push_back(groups[row]);
      key_bytes_ += key_bytes(rows, row);
    }
    return groups;
  }

  std::size_t key_bytes(const arrow::RecordBatch& rows, std::int64_t row) const {
    std::size_t bytes = 0;
    for (std::size_t k = 0; k < grouping_.keys.columns.size(); ++k) {
      const Type& type = grouping_.keys.columns[k].type;
      bytes += type.kind == Kind::decimal ? sizeof(Int128) : sizeof(std::int64_t);
      if (!holds_bytes(type)) continue;
      const arrow::ArrayData& text = *rows.column_data()[k];
      const auto* offsets = text.GetValues<std::int32_t>(1);
      bytes += offsets[row + 1] - offsets[row];
    }
    return bytes;
  }

  const Grouping& grouping_;
  const Schema input_;
  arrow::compute::ExecContext context_;
  std::unique_ptr<arrow::compute::Grouper> grouper_;  // None without keys.
  std::vector<std::unique_ptr<Accumulator>> accumulators_;
  std::vector<std::uint32_t> order_;  // The groups, as they first appeared.
  std::size_t key_bytes_ = 0;
};

// Returns false, having written nothing, if the share does not fit.
bool try_share(const Grouping& grouping, const GroupingIo& io, Share share) {
  GroupTable table(grouping);
  const NextRows next = io.read();
  while (const Batch all = next()) {
    const Batch rows = rows_in_share(all, grouping.keys, share);
    if (rows->num_rows() > 0) table.add(*rows);
    if (table.bytes() > grouping.memory_bytes && table.groups() > 1) return false;
    io.uses_memory(table.bytes());
  }
  table.write(io.write);
  return true;
}

}  // namespace

Schema Grouping::input() const {
  for (const Column& key : keys.columns) {
    if (!is_nested(key.type)) continue;
    fail(Code::invalid, "cannot group by {}, which is {}; hh sql can", in_quotes(key.name),
         in_quotes(type_name(key.type)));
  }
  Schema columns = keys;
  for (const Aggregate& aggregate : aggregates) {
    if (aggregate.column && !columns.find(aggregate.column->name)) {
      columns.columns.push_back(*aggregate.column);
    }
  }
  return columns;
}

Schema Grouping::output() const {
  Schema columns = keys;
  for (std::size_t a = 0; a < aggregates.size(); ++a) {
    columns.columns.push_back({ColumnId{}, fmt::format("a{}", a), aggregates[a].result_type()});
  }
  return columns;
}

void group_rows(const Grouping& grouping, const GroupingIo& io) {
  std::vector<Share> shares(1);
  while (!shares.empty()) {
    const Share share = shares.back();
    shares.pop_back();
    if (try_share(grouping, io, share)) continue;
    if (share.of == max_shares) {
      fail(Code::invalid, "the groups need over {} passes of {}; send fewer parts at a time",
           max_shares, format_size(grouping.memory_bytes));
    }
    for (std::uint32_t way = 0; way < split_ways; ++way) {
      shares.push_back({share.index + way * share.of, share.of * split_ways});
    }
  }
}

}  // namespace hh
