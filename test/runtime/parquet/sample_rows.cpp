#include "test/runtime/parquet/sample_rows.hpp"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <limits>
#include <map>

namespace hh::sample {
namespace {

// A type's pool is its values in order: a few edge cases, many ordinary ones, a few edge cases.
constexpr std::int64_t ordinary_values = 30000;
constexpr std::int64_t edge_values = 4;

std::string repeated(std::string_view piece, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text += piece;
  return text;
}

Value ordinary_value(Type type, std::int64_t i) {
  const std::int64_t centred = i - ordinary_values / 2;
  switch (type.kind) {
    case Kind::boolean:
      return std::int64_t{centred > 0};
    case Kind::float32:
    case Kind::float64:
      return centred == -1 ? -0.0 : static_cast<double>(centred) / 4;
    case Kind::decimal:
      return Int128{centred} * (type.precision > 18 ? Int128{1'000'003} << 60 : Int128{1009});
    case Kind::timestamp:
    case Kind::timestamptz:
      return centred * 7'000'000'123;
    case Kind::time:
      return 4 + i * 2'800'001;
    case Kind::string:
    case Kind::binary: {
      // Some differ only after the length at which bounds are cut.
      const std::string prefix = i < 20000 ? "k" : i < 25000 ? "m" + repeated("é", 40) : "é";
      return prefix + std::to_string(100000 + i) + repeated("日", static_cast<int>(i % 9));
    }
    default:
      return centred * 3;
  }
}

template <class T>
std::vector<Value> float_edges() {
  using Limits = std::numeric_limits<T>;
  const double infinity = Limits::infinity();
  const double most = Limits::max();
  return {-infinity, -most, -0.0,     double{Limits::denorm_min()},
          0.0,       most,  infinity, double{Limits::quiet_NaN()}};
}

template <class T>
std::vector<Value> integer_edges(T least, T most) {
  return {least, least + 1, least + 2, least + 3, most - 3, most - 2, most - 1, most};
}

std::vector<Value> edges_of(Type type) {
  using std::int64_t;
  using namespace std::string_literals;
  constexpr int64_t day = 86'400'000'000;
  switch (type.kind) {
    case Kind::boolean: {
      std::vector<Value> edges(edge_values, int64_t{0});
      edges.resize(2 * edge_values, int64_t{1});
      return edges;
    }
    case Kind::int32:
      return integer_edges<int64_t>(INT32_MIN, INT32_MAX);
    case Kind::int64:
      return integer_edges<int64_t>(INT64_MIN, INT64_MAX);
    case Kind::float32:
      return float_edges<float>();
    case Kind::float64:
      return float_edges<double>();
    case Kind::decimal: {
      Int128 limit = 1;
      for (int i = 0; i < type.precision; ++i) limit *= 10;
      return integer_edges<Int128>(1 - limit, limit - 1);
    }
    case Kind::date:
      return integer_edges<int64_t>(-700'000, 2'900'000);
    case Kind::time:
      return integer_edges<int64_t>(0, day - 1);
    case Kind::string:
      return {""s,
              "\x01"s,
              "'%_"s,
              repeated("a", 3000),
              repeated("\uD7FF", 30),
              repeated("😀", 20),
              repeated("😀", 21),
              repeated("\U0010FFFF", 20)};
    case Kind::binary:
      return {""s,
              "\0"s,
              "\0\0"s,
              repeated("a", 3000),
              "\xfe" + repeated("\xff", 70),
              "\xff"s,
              repeated("\xff", 64),
              repeated("\xff", 70)};
    default:
      return integer_edges<int64_t>(-700'000 * day, 2'900'000 * day);
  }
}

const Array& pool_of(Type type) {
  static std::map<std::string, Array> pools;
  Array& pool = pools[type_name(type)];
  if (pool) return pool;
  const std::vector<Value> edges = edges_of(type);
  std::vector<Value> values(edges.begin(), edges.begin() + edge_values);
  for (std::int64_t i = 0; i < ordinary_values; ++i) values.push_back(ordinary_value(type, i));
  values.insert(values.end(), edges.begin() + edge_values, edges.end());
  return pool = array_of(type, values);
}

template <class Builder, class Held>
Array build(Type type, const std::vector<Value>& values) {
  const auto builder = unwrap(arrow::MakeBuilder(to_arrow(type)));
  auto& typed = static_cast<Builder&>(*builder);
  for (const Value& value : values) {
    const Held* held = std::get_if<Held>(&value);
    if (held == nullptr) {
      check(typed.AppendNull());
    } else if constexpr (std::is_same_v<Held, Int128>) {
      check(typed.Append(reinterpret_cast<const char*>(held)));
    } else if constexpr (std::is_same_v<Held, std::string>) {
      check(typed.Append(*held));
    } else {
      check(typed.Append(static_cast<typename Builder::value_type>(*held)));
    }
  }
  return unwrap(typed.Finish());
}

}  // namespace

std::vector<Type> all_types() {
  return {{Kind::boolean}, {Kind::int32},      {Kind::int64},       {Kind::float32},
          {Kind::float64}, decimal_type(9, 2), decimal_type(18, 3), decimal_type(38, 5),
          {Kind::date},    {Kind::timestamp},  {Kind::timestamptz}, {Kind::string},
          {Kind::binary},  {Kind::time}};
}

std::shared_ptr<const Layout> layout_of(const std::vector<Type>& types) {
  Layout layout{.last_column_id = static_cast<ColumnId>(2 * types.size())};
  for (std::size_t i = 0; i < types.size(); ++i) {
    layout.schema.columns.push_back(
        {static_cast<ColumnId>(2 * (types.size() - i)), fmt::format("c{}", i), types[i]});
  }
  return std::make_shared<const Layout>(std::move(layout));
}

Array array_of(Type type, const std::vector<Value>& values) {
  switch (type.kind) {
    case Kind::boolean:
      return build<arrow::BooleanBuilder, std::int64_t>(type, values);
    case Kind::int32:
      return build<arrow::Int32Builder, std::int64_t>(type, values);
    case Kind::int64:
      return build<arrow::Int64Builder, std::int64_t>(type, values);
    case Kind::float32:
      return build<arrow::FloatBuilder, double>(type, values);
    case Kind::float64:
      return build<arrow::DoubleBuilder, double>(type, values);
    case Kind::decimal:
      return build<arrow::Decimal128Builder, Int128>(type, values);
    case Kind::date:
      return build<arrow::Date32Builder, std::int64_t>(type, values);
    case Kind::timestamp:
    case Kind::timestamptz:
      return build<arrow::TimestampBuilder, std::int64_t>(type, values);
    case Kind::time:
      return build<arrow::Time64Builder, std::int64_t>(type, values);
    default:
      return build<arrow::BinaryBuilder, std::string>(type, values);
  }
}

Array row_numbers(std::int64_t rows, Type type) {
  std::vector<Value> numbers(rows);
  for (std::int64_t row = 0; row < rows; ++row) numbers[row] = row;
  return array_of(type, numbers);
}

Array column_of(Type type, Shape shape, Nulls nulls, std::int64_t rows, Random& random) {
  const Array& pool = pool_of(type);
  const std::int64_t size = pool->length();
  const auto below = [&](std::int64_t limit) {
    return static_cast<std::int64_t>(random() % limit);
  };
  const auto edge = [&] { return (size - edge_values + below(2 * edge_values)) % size; };
  std::vector<std::int64_t> few(2 + below(300));
  for (std::int64_t& position : few) position = below(8) == 0 ? edge() : below(size);

  const auto position_at = [&](std::int64_t row) {
    const std::int64_t along = row * (size - 1) / std::max<std::int64_t>(rows - 1, 1);
    switch (shape) {
      case Shape::constant:
        return few[0];
      case Shape::few:
        return few[below(std::ssize(few))];
      case Shape::scattered:
        return edge_values + below(ordinary_values);
      case Shape::ascending:
        return along;
      case Shape::ascending_few:
        return std::min((along + 2500) / 5000 * 5002, size - 1);
      case Shape::extreme:
        break;
    }
    return below(50) == 0 ? edge() : below(size);
  };
  const std::int64_t stretch = 1 + rows / (2 + below(3));
  arrow::Int64Builder positions;
  for (std::int64_t row = 0; row < rows; ++row) {
    const bool null = nulls == Nulls::all || (nulls == Nulls::some && below(4) == 0) ||
                      (nulls == Nulls::stretches && row / stretch % 2 == 0);
    check(null ? positions.AppendNull() : positions.Append(position_at(row)));
  }
  return unwrap(arrow::compute::Take(*pool, *unwrap(positions.Finish())));
}

std::vector<Array> columns_of_all_types(int kind, std::int64_t rows, Random& random) {
  std::vector<Array> columns;
  for (const Type& type : all_types()) {
    columns.push_back(column_of(type, static_cast<Shape>(kind / nulls_count),
                                static_cast<Nulls>(kind % nulls_count), rows, random));
  }
  return columns;
}

Batch batch_of(const Layout& layout, const std::vector<Array>& columns) {
  return arrow::RecordBatch::Make(to_arrow(layout.schema), columns[0]->length(), columns);
}

Bytes PartFile::read(ByteRange range) {
  reads.push_back(range);
  return Bytes::copy_of(std::string_view(bytes).substr(range.offset, range.size));
}

std::shared_ptr<const PartIndex> PartFile::index() const {
  return PartIndex::open(part, Bytes::copy_of(std::string_view(bytes).substr(part.tail_offset)));
}

PartFile encode(const std::shared_ptr<const Layout>& layout, const Batch& rows,
                std::int64_t block_rows, Random& random, Codec codec) {
  PartFile file;
  PartEncoder encoder(layout, {codec});
  for (std::int64_t first = 0; first < rows->num_rows(); first += block_rows) {
    const Batch block = rows->Slice(first, block_rows);
    BatchSlices slices;
    for (std::int64_t at = 0; at < block->num_rows(); at += slices.back().rows) {
      // Offsets of both kinds: Arrow's own, and the slice's.
      const auto wanted = static_cast<std::int64_t>(random() % (block_rows / 8 + 3));
      slices.emplace_back(block, at, std::min(wanted, block->num_rows() - at));
    }
    file.bytes += encoder.add_block(slices).view();
  }
  PartEncoder::Finished finished = encoder.finish();
  file.bytes += finished.last_bytes.view();
  file.part = std::move(finished.part);
  return file;
}

bool same_rows(const Batch& a, const Batch& b) {
  const auto options = arrow::EqualOptions::Defaults().nans_equal(true).signed_zeros_equal(false);
  return a->ValidateFull().ok() && a->Equals(*b, false, options);
}

Batch join(const std::shared_ptr<arrow::Schema>& schema, const std::vector<Batch>& batches) {
  return unwrap(unwrap(arrow::Table::FromRecordBatches(schema, batches))->CombineChunksToBatch());
}

}  // namespace hh::sample
