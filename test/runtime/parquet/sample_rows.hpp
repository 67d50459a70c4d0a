// Seeded rows of every type, in the shapes that lead to each encoding and with the awkward values.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include <array>
#include "runtime/parquet/page_compression.hpp"
#include "runtime/parquet/part_encoder.hpp"
#include "runtime/parquet/part_index.hpp"

namespace hh::sample {

using Random = std::mt19937_64;
using Array = std::shared_ptr<arrow::Array>;

// All the kinds that are not nested, with a decimal of each stored width.
std::vector<Type> all_types();
// Columns c0, c1, ..., whose ids differ from their positions.
std::shared_ptr<const Layout> layout_of(const std::vector<Type>& types);

Array array_of(Type type, const std::vector<Value>& values);
Array row_numbers(std::int64_t rows, Type type = {Kind::int64});

enum class Shape : std::uint8_t { constant, few, scattered, ascending, ascending_few, extreme };
enum class Nulls : std::uint8_t { none, some, stretches, all };
constexpr int shape_count = 6;
constexpr int nulls_count = 4;

// The ascending shapes run from the type's least value to its greatest, and to NaN.
Array column_of(Type type, Shape shape, Nulls nulls, std::int64_t rows, Random& random);
// `kind` is below shape_count * nulls_count, and picks one of each.
std::vector<Array> columns_of_all_types(int kind, std::int64_t rows, Random& random);
Batch batch_of(const Layout& layout, const std::vector<Array>& columns);

struct PartFile final : PartSource {
  Part part;
  std::string bytes;
  std::vector<ByteRange> reads;

  Bytes read(ByteRange range) override;
  std::shared_ptr<const PartIndex> index() const;
};

// Hands the encoder each block as slices of random sizes.
PartFile encode(const std::shared_ptr<const Layout>& layout, const Batch& rows,
                std::int64_t block_rows, Random& random, Codec codec = Codec::snappy);
inline constexpr std::array all_codecs{Codec::lz4, Codec::snappy, Codec::zstd};

// Tells -0.0 from 0.0, and NaN equals NaN.
bool same_rows(const Batch& a, const Batch& b);
Batch join(const std::shared_ptr<arrow::Schema>& schema, const std::vector<Batch>& batches);

template <class Action>
std::string_view failure_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return code_name(error.code());
  }
  return "none";
}

}  // namespace hh::sample
