#include "runtime/model/table/part.hpp"

#include <algorithm>
#include <bit>

#include "runtime/base/little_endian.hpp"
#include "runtime/base/message.hpp"
#include "runtime/base/stir.hpp"

namespace hh {
namespace {

void encode_value(const Value& value, schema::Value::Builder out) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    out.setInteger(*integer);
  } else if (const auto* real = std::get_if<double>(&value)) {
    out.setReal(*real);
  } else if (const auto* decimal = std::get_if<Int128>(&value)) {
    out.setDecimal(as_data(bytes_of(*decimal)));
  } else if (const auto* bytes = std::get_if<std::string>(&value)) {
    out.setBytes(as_data(*bytes));
  }
}

Value decode_value(schema::Value::Reader in) {
  if (in.isInteger()) return in.getInteger();
  if (in.isReal()) return in.getReal();
  if (in.isBytes()) return std::string(view_of(in.getBytes()));
  if (in.isDecimal() && in.getDecimal().size() == sizeof(Int128)) {
    return load_as<Int128>(in.getDecimal().begin());
  }
  return {};
}

}  // namespace

PartStats::PartStats(std::vector<ColumnStats> columns) {
  std::ranges::sort(columns, {}, &ColumnStats::column);
  const auto fill = [&](schema::PartStats::Builder out) {
    auto list = out.initColumns(columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      list[i].setColumn(raw(columns[i].column));
      list[i].setNulls(columns[i].nulls);
      list[i].setNans(columns[i].nans);
      encode_value(columns[i].lower, list[i].initLower());
      encode_value(columns[i].upper, list[i].initUpper());
    }
  };
  encoded_ = Message<schema::PartStats>::build(fill).bytes();
}

std::vector<ColumnStats> PartStats::of(const std::vector<ColumnId>& columns) const {
  std::vector<ColumnStats> found;
  if (encoded_.empty() || columns.empty()) return found;
  const Message<schema::PartStats> message(encoded_);
  for (const auto in : message.get().getColumns()) {
    const ColumnId id{in.getColumn()};
    if (std::ranges::find(columns, id) == columns.end()) continue;
    found.push_back({id, in.getNulls(), in.getNans(), decode_value(in.getLower()),
                     decode_value(in.getUpper())});
  }
  return found;
}

bool PartStats::lists_every_column() const {
  return !encoded_.empty() &&
         Message<schema::PartStats>(encoded_).get().getColumns().size() < part_stats_columns;
}

Column origin_column() { return {origin_id, "origin", Type{Kind::int64}}; }

Schema with_origins(Schema schema) {
  schema.columns.push_back(origin_column());
  return schema;
}

std::uint64_t Part::rows_in(const Layout& layout, std::size_t of_key, Bucket bucket) const {
  if (!box.has(of_key, bucket)) return 0;
  if (box.only_bucket(layout, of_key)) return rows;
  return bucket_rows.at(of_key).at(raw(bucket) / box.side(layout, of_key));
}

PartId Part::id_of_share(Version version) const {
  return {id_in_images().high, stir(id_in_images().low ^ stir(raw(version)))};
}

void Part::count_bucket_rows(const Layout& layout, std::size_t of_key, const arrow::Array& values) {
  const std::uint32_t side = box.side(layout, of_key);
  bucket_rows.resize(layout.keys.size());
  std::vector<std::uint32_t>& counts = bucket_rows[of_key];
  counts.resize(layout.keys[of_key].sharding.buckets() / side);
  const int shift = std::countr_zero(side);
  for (const Bucket bucket : buckets_of(layout, of_key, values)) ++counts[raw(bucket) >> shift];
}

std::uint64_t total_rows(const std::vector<Part>& parts) {
  std::uint64_t rows = 0;
  for (const Part& part : parts) rows += part.rows;
  return rows;
}

std::uint64_t total_bytes(const std::vector<Part>& parts) {
  std::uint64_t bytes = 0;
  for (const Part& part : parts) bytes += part.bytes;
  return bytes;
}

}  // namespace hh
