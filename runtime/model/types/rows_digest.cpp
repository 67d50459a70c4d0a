#include "runtime/model/types/rows_digest.hpp"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_decimal.h>
#include <arrow/array/array_nested.h>
#include <arrow/array/array_primitive.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#define XXH_INLINE_ALL  // A call into the library costs more than hashing a short string.
#include <xxhash.h>

#include <bit>
#include <cmath>

#include "runtime/base/also_for_avx2.hpp"
#include "runtime/base/stir.hpp"

namespace hh {
namespace {

using ValueHashes = std::vector<std::uint64_t>;
constexpr std::uint64_t hash_of_null = 0x6e756c6c6e756c6cU;

std::uint64_t hash_bytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

template <class Number>
void hash_numbers(const arrow::Array& values, ValueHashes& hashes) {
  const auto* numbers = values.data()->GetValues<Number>(1);
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    if constexpr (std::is_integral_v<Number>) {
      hashes[i] = static_cast<std::uint64_t>(std::int64_t{numbers[i]});
    } else {
      hashes[i] = std::isnan(numbers[i]) ? ~0ULL : std::bit_cast<std::uint64_t>(double{numbers[i]});
    }
  }
}

template <class Array>
void hash_views(const arrow::Array& values, ValueHashes& hashes) {
  const auto& typed = static_cast<const Array&>(values);
  for (std::int64_t i = 0; i < values.length(); ++i) hashes[i] = hash_bytes(typed.GetView(i));
}

ValueHashes hash_values(const arrow::Array& values);

void hash_lists(const arrow::ListArray& lists, ValueHashes& hashes) {
  const std::int64_t first = lists.value_offset(0);
  const ValueHashes elements =
      hash_values(*lists.values()->Slice(first, lists.value_offset(lists.length()) - first));
  for (std::int64_t i = 0; i < lists.length(); ++i) {
    for (std::int64_t k = lists.value_offset(i); k < lists.value_offset(i + 1); ++k)
      hashes[i] = stir(hashes[i]) + stir(~elements[k - first]);
  }
}

void hash_structs(const arrow::StructArray& structs, ValueHashes& hashes) {
  for (const auto& field : structs.fields()) {
    const ValueHashes inner = hash_values(*field);
    for (std::size_t i = 0; i < hashes.size(); ++i) hashes[i] = stir(hashes[i]) + stir(~inner[i]);
  }
}

ValueHashes hash_values(const arrow::Array& values) {
  ValueHashes hashes(values.length());
  if (hashes.empty()) return hashes;
  switch (values.type_id()) {
    case arrow::Type::BOOL:
      for (std::int64_t i = 0; i < values.length(); ++i)
        hashes[i] = static_cast<const arrow::BooleanArray&>(values).Value(i) ? 1 : 0;
      break;
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
      hash_numbers<std::int32_t>(values, hashes);
      break;
    case arrow::Type::INT64:
    case arrow::Type::TIME64:
    case arrow::Type::TIMESTAMP:
      hash_numbers<std::int64_t>(values, hashes);
      break;
    case arrow::Type::FLOAT:
      hash_numbers<float>(values, hashes);
      break;
    case arrow::Type::DOUBLE:
      hash_numbers<double>(values, hashes);
      break;
    case arrow::Type::DECIMAL128:
      hash_views<arrow::FixedSizeBinaryArray>(values, hashes);
      break;
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      hash_views<arrow::BinaryArray>(values, hashes);
      break;
    case arrow::Type::LIST:
    case arrow::Type::MAP:
      hash_lists(static_cast<const arrow::ListArray&>(values), hashes);
      break;
    case arrow::Type::STRUCT:
      hash_structs(static_cast<const arrow::StructArray&>(values), hashes);
      break;
    default:
      fail(Code::internal, "values of type {} have no digest", values.type()->ToString());
  }
  for (std::int64_t i = 0; values.null_count() > 0 && i < values.length(); ++i) {
    if (values.IsNull(i)) hashes[i] = hash_of_null;
  }
  return hashes;
}

// Adds what each value of a column adds to its row's hash.
HH_ALSO_FOR_AVX2 void add_terms(const ValueHashes& hashes, ColumnId column,
                                std::uint64_t* __restrict of_rows) {
  const std::uint64_t salt = stir(raw(column));
  for (const std::uint64_t hash : hashes)
    *of_rows++ += stir(hash + salt) & (hash == hash_of_null ? 0 : UINT64_MAX);
}

// The same, given what each of its dictionary's entries adds.
void add_coded_terms(const arrow::ArrayData& coded, const std::uint64_t* __restrict of_entries,
                     std::int64_t first, std::span<std::uint64_t> of_rows) {
  const auto* codes = coded.GetValues<std::uint16_t>(1) + first;
  if (coded.GetNullCount() == 0) {
#pragma GCC unroll 8
    for (std::uint64_t& hash : of_rows) hash += of_entries[*codes++];
    return;
  }
  for (std::int64_t i = 0; i < std::ssize(of_rows); ++i) {
    if (coded.IsValid(first + i)) of_rows[i] += of_entries[codes[i]];
  }
}

// Each is stirred again, or values that swap rows would give the same sum.
HH_ALSO_FOR_AVX2 std::uint64_t sum_of(const ValueHashes& of_rows) {
  std::uint64_t sum = 0;
  for (const std::uint64_t hash : of_rows) sum += stir(hash);
  return sum;
}

}  // namespace

RowsDigest RowsDigest::of(const arrow::RecordBatch& rows, const Schema& schema) {
  constexpr std::int64_t rows_at_once = 2048;  // Their hashes stay in the fastest cache.
  const arrow::ArrayDataVector& columns = rows.column_data();
  std::vector<ValueHashes> of_entries(schema.columns.size());
  for (std::size_t c = 0; c < of_entries.size(); ++c) {
    const auto& entries = columns.at(c)->dictionary;
    if (!entries) continue;
    of_entries[c].resize(entries->length);
    add_terms(hash_values(*arrow::MakeArray(entries)), schema.columns.at(c).id,
              of_entries[c].data());
  }
  RowsDigest digest{static_cast<std::uint64_t>(rows.num_rows())};
  for (std::int64_t first = 0; first < rows.num_rows(); first += rows_at_once) {
    ValueHashes of_rows(std::min(rows_at_once, rows.num_rows() - first));
    for (int c = 0; c < std::ssize(of_entries); ++c) {
      if (columns[c]->dictionary) {
        add_coded_terms(*columns[c], of_entries[c].data(), first, of_rows);
      } else {
        add_terms(hash_values(*rows.column(c)->Slice(first, rows_at_once)), schema.columns.at(c).id,
                  of_rows.data());
      }
    }
    digest.sum += sum_of(of_rows);
  }
  return digest;
}

std::string RowsDigest::text() const { return fmt::format("{:x}-{:016x}", rows, sum); }

}  // namespace hh
