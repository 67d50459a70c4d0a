#include "runtime/model/types/coded_columns.hpp"

#include <arrow/array/array_base.h>
#include <arrow/array/builder_base.h>
#include <arrow/record_batch.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <unordered_map>

namespace hh {
namespace {

using ArrowBuffer = std::shared_ptr<arrow::Buffer>;

constexpr std::size_t short_entry_bytes = 32;
static_assert(short_entry_bytes <= Buffer::padding);

bool is_coded(const ColumnData& column) { return column->dictionary != nullptr; }

std::span<const std::uint16_t> codes_of(const arrow::ArrayData& coded) {
  return {coded.GetValues<std::uint16_t>(1), static_cast<std::size_t>(coded.length)};
}

std::string_view entry_at(const arrow::ArrayData& entries, std::int64_t i) {
  if (const int width = entries.type->byte_width(); width > 0)
    return std::string_view(*entries.buffers[1]).substr((entries.offset + i) * width, width);
  const auto* offsets = entries.GetValues<std::int32_t>(1) + i;
  return std::string_view(*entries.buffers[2]).substr(offsets[0], offsets[1] - offsets[0]);
}

std::size_t longest_entry(const arrow::ArrayData& entries) {
  if (const int width = entries.type->byte_width(); width > 0) return width;
  std::size_t longest = 0;
  for (std::int64_t i = 0; i < entries.length; ++i)
    longest = std::max(longest, entry_at(entries, i).size());
  return longest;
}

ArrowBuffer validity_of(const arrow::ArrayData& column) {
  if (column.GetNullCount() == 0) return nullptr;
  if (column.offset == 0) return column.buffers[0];
  return unwrap(arrow::internal::CopyBitmap(arrow::default_memory_pool(), column.buffers[0]->data(),
                                            column.offset, column.length));
}

// NULL rows get an entry of their own, one past the others, so that no value shows through them.
std::span<const std::uint16_t> codes_with_nulls(const arrow::ArrayData& coded,
                                                std::vector<std::uint16_t>& storage) {
  const auto codes = codes_of(coded);
  if (coded.GetNullCount() == 0) return codes;
  storage.resize(codes.size());
  const auto blank = static_cast<std::uint16_t>(coded.dictionary->length);
  for (std::int64_t i = 0; i < coded.length; ++i) storage[i] = coded.IsValid(i) ? codes[i] : blank;
  return storage;
}

template <class T>
ArrowBuffer numbers_of(const arrow::ArrayData& dictionary, std::span<const std::uint16_t> codes) {
  std::vector<T> entries(dictionary.length + 1);
  std::copy_n(dictionary.GetValues<T>(1), dictionary.length, entries.begin());
  Buffer out(codes.size() * sizeof(T));
  std::ranges::transform(codes, reinterpret_cast<T*>(out.data()),
                         [at = entries.data()](std::uint16_t code) { return at[code]; });
  return to_arrow(std::move(out).freeze());
}

arrow::BufferVector strings_of(const arrow::ArrayData& dictionary,
                               std::span<const std::uint16_t> codes) {
  // Short strings are copied at a fixed size, which needs a Buffer's padding on both sides.
  const Bytes padded = Bytes::copy_of(std::string_view(*dictionary.buffers[2]));
  const auto* bounds = dictionary.GetValues<std::int32_t>(1);
  std::vector<std::string_view> entries(dictionary.length + 1, padded.view().substr(0, 0));
  for (std::int64_t i = 0; i < dictionary.length; ++i)
    entries[i] = padded.view().substr(bounds[i], bounds[i + 1] - bounds[i]);
  const std::string_view* const at = entries.data();

  std::uint64_t total = 0;
  for (const std::uint16_t code : codes) total += at[code].size();
  if (total > INT32_MAX) fail(Code::corrupt, "a block's strings are too long");
  Buffer offsets((codes.size() + 1) * sizeof(std::int32_t));
  Buffer text(total);
  auto* end = reinterpret_cast<std::int32_t*>(offsets.data());
  char* const out = text.data();
  std::size_t size = *end = 0;
  const bool is_tiny = longest_entry(dictionary) <= sizeof(std::uint64_t);
  for (const std::uint16_t code : codes) {
    const std::string_view entry = at[code];
    if (is_tiny) {
      std::memcpy(out + size, entry.data(), sizeof(std::uint64_t));
    } else if (entry.size() <= short_entry_bytes) {
      std::memcpy(out + size, entry.data(), short_entry_bytes);
    } else {
      std::memcpy(out + size, entry.data(), entry.size());
    }
    *++end = static_cast<std::int32_t>(size += entry.size());
  }
  return {nullptr, to_arrow(std::move(offsets).freeze()), to_arrow(std::move(text).freeze())};
}

// Entries are told apart by their bytes, so that 0.0 and -0.0 both survive.
bool try_sharing(arrow::ArrayDataVector& chunks) {
  std::unordered_map<std::string_view, std::uint16_t> code_of;
  std::vector<std::vector<std::uint16_t>> new_codes;
  const auto builder = unwrap(arrow::MakeBuilder(chunks.front()->dictionary->type));
  for (const ColumnData& chunk : chunks) {
    const arrow::ArraySpan entries(*chunk->dictionary);
    std::vector<std::uint16_t>& its_codes = new_codes.emplace_back();
    for (std::int64_t i = 0; i < entries.length; ++i) {
      const auto [known, is_new] =
          code_of.try_emplace(entry_at(*chunk->dictionary, i), code_of.size());
      if (code_of.size() > INT16_MAX) return false;
      if (is_new) check(builder->AppendArraySlice(entries, i, 1));
      its_codes.push_back(known->second);
    }
  }
  const ColumnData shared = unwrap(builder->Finish())->data();
  for (auto its_codes = new_codes.begin(); ColumnData & each : chunks) {
    const arrow::ArrayData& chunk = *each;
    Buffer codes(chunk.length * sizeof(std::uint16_t));
    std::ranges::transform(codes_of(chunk), reinterpret_cast<std::uint16_t*>(codes.data()),
                           [at = its_codes++->data()](std::uint16_t code) { return at[code]; });
    each = coded_column(shared, chunk.length, to_arrow(std::move(codes).freeze()),
                        validity_of(chunk), chunk.GetNullCount());
  }
  return true;
}

}  // namespace

ColumnData coded_column(ColumnData entries, std::int64_t rows, ArrowBuffer codes,
                        ArrowBuffer validity, std::int64_t nulls) {
  auto column = arrow::ArrayData::Make(arrow::dictionary(arrow::uint16(), entries->type), rows,
                                       {std::move(validity), std::move(codes)}, nulls);
  column->dictionary = std::move(entries);
  return column;
}

Batch batch_of(const std::shared_ptr<arrow::Schema>& schema, std::int64_t rows,
               arrow::ArrayDataVector columns) {
  arrow::FieldVector fields = schema->fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i]->type()->id() != columns[i]->type->id() || is_coded(columns[i]))
      fields[i] = fields[i]->WithType(columns[i]->type);
  }
  return arrow::RecordBatch::Make(
      fields == schema->fields() ? schema : arrow::schema(std::move(fields)), rows,
      std::move(columns));
}

bool has_short_entries(const arrow::ArrayData& coded) {
  return longest_entry(*coded.dictionary) <= short_entry_bytes;
}

ColumnData decoded(ColumnData column) {
  if (!is_coded(column)) return column;
  const arrow::ArrayData& entries = *column->dictionary;
  std::vector<std::uint16_t> storage;
  const auto codes = codes_with_nulls(*column, storage);
  arrow::BufferVector buffers(2);
  switch (entries.type->byte_width()) {
    case 4:
      buffers[1] = numbers_of<std::uint32_t>(entries, codes);
      break;
    case 8:
      buffers[1] = numbers_of<std::uint64_t>(entries, codes);
      break;
    case 16:
      buffers[1] = numbers_of<std::array<std::uint64_t, 2>>(entries, codes);
      break;
    default:
      buffers = strings_of(entries, codes);
  }
  buffers[0] = validity_of(*column);
  return arrow::ArrayData::Make(entries.type, column->length, std::move(buffers),
                                column->GetNullCount());
}

Batch decoded(const Batch& rows) {
  arrow::ArrayDataVector columns = rows->column_data();
  for (ColumnData& column : columns) column = decoded(column);
  return batch_of(rows->schema(), rows->num_rows(), std::move(columns));
}

std::size_t decoded_size(const arrow::RecordBatch& rows) {
  std::size_t bytes = 0;
  for (const ColumnData& column : rows.column_data()) {
    if (!is_coded(column)) {
      bytes += unwrap(arrow::util::ReferencedBufferSize(*column));
      continue;
    }
    const arrow::ArrayData& entries = *column->dictionary;
    const std::size_t offset_bytes = entries.type->byte_width() > 0 ? 0 : sizeof(std::int32_t);
    bytes += column->length * (longest_entry(entries) + offset_bytes);
  }
  return bytes;
}

void share_dictionary(arrow::ArrayDataVector& chunks) {
  if (chunks.size() == 1 || (std::ranges::all_of(chunks, is_coded) && try_sharing(chunks))) return;
  for (ColumnData& chunk : chunks) chunk = decoded(chunk);
}

}  // namespace hh
