#include "test/runtime/input/loading.hpp"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <cstdlib>
#include <fstream>

namespace hh::testing {

std::string TempFolder::write(const std::string& name, std::string_view content) const {
  const std::filesystem::path file = std::filesystem::path(path()) / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

Strings rows_of(const Batch& batch) {
  check(batch->ValidateFull());
  Strings rows(batch->num_rows());
  for (int column = 0; column < batch->num_columns(); ++column) {
    const auto values = batch->column(column);
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      const auto scalar = unwrap(values->GetScalar(row));
      if (column > 0) rows[row] += '|';
      if (!scalar->is_valid) {
        rows[row] += "NULL";
      } else if (const auto* bytes = dynamic_cast<const arrow::BaseBinaryScalar*>(scalar.get())) {
        rows[row] += '\'' + std::string(bytes->view()) + '\'';
      } else {
        rows[row] += scalar->ToString();
      }
    }
  }
  return rows;
}

Strings Loaded::rows() const {
  Strings all;
  for (const Batch& batch : batches) {
    for (std::string& row : rows_of(batch)) all.push_back(std::move(row));
  }
  return all;
}

std::string Loaded::text() const {
  std::string all;
  for (const std::string& row : rows()) all += row + ';';
  return all;
}

std::string Loaded::last_row() const {
  return rows_of(batches.back()->Slice(batches.back()->num_rows() - 1)).front();
}

std::int64_t Loaded::row_count() const {
  std::int64_t count = 0;
  for (const Batch& batch : batches) count += batch->num_rows();
  return count;
}

Schema schema_of(const std::vector<std::pair<std::string, std::string>>& names_and_types) {
  Schema schema;
  for (const auto& [name, type] : names_and_types) {
    schema.columns.push_back(
        {static_cast<ColumnId>(schema.columns.size() + 1), name, parse_type(type)});
  }
  return schema;
}

Segregated segregate_whole(const Chunk& chunk, const Schema& schema) {
  const std::uint16_t writer = 0;
  return segregate(chunk.format.get(), chunk.text, Layout{schema}, {&writer, 1});
}

namespace {

bool try_once(Input& input, std::vector<Batch>& batches) {
  std::vector<std::pair<InputPosition, Message<schema::ChunkReport>>> held;
  const auto hand_over = [&] {
    for (; !held.empty(); held.pop_back()) {
      if (!input.accept(held.back().first, held.back().second)) return false;
    }
    return true;
  };
  batches.clear();
  std::uint64_t bytes = 0;
  while (const auto chunk = input.next()) {
    Segregated result = segregate_whole(*chunk, input.schema());
    for (const WriterRows& writer : result.writers) batches.push_back(writer.rows);
    bytes += chunk->input_bytes;
    held.emplace_back(chunk->start, result.report);
    if (held.size() == 3 && !hand_over()) return false;
  }
  if (bytes != input.total_bytes()) fail(Code::internal, "the chunks' shares do not add up");
  return hand_over() && input.confirm();
}

}  // namespace

Loaded load_all(Input& input) {
  Loaded loaded;
  for (check(input.sample()->Validate()); !try_once(input, loaded.batches); input.revise()) {
    if (++loaded.restarts > 5) fail(Code::internal, "the restarts do not end");
  }
  loaded.schema = input.schema();
  for (const Column& column : loaded.schema.columns) {
    loaded.columns +=
        (loaded.columns.empty() ? "" : " ") + column.name + ':' + type_name(column.type);
  }
  for (const std::string& note : input.notes()) loaded.notes += note + '\n';
  loaded.digest = input.digest();
  loaded.rejected = input.rejected_rows();
  input.save_rejects();
  return loaded;
}

Loaded load_files(const Strings& paths, const InputOptions& options,
                  const std::optional<Schema>& table) {
  return load_all(*Input::open(paths, options, {table}));
}

Loaded load(std::string_view content, const InputOptions& options,
            const std::optional<Schema>& table) {
  const TempFolder folder;
  return load_files({folder.write("in.csv", content)}, options, table);
}

std::string content_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string refusal(std::string_view content, const InputOptions& options,
                    const std::optional<Schema>& table) {
  try {
    return "no error: " + load(content, options, table).columns;
  } catch (const Error& error) {
    if (error.code() != Code::invalid) throw;
    const std::string message = error.what();
    const std::size_t name = message.find("in.csv");
    return name == std::string::npos ? message : message.substr(name);
  }
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  all.reserve(text.size() * times);
  for (std::size_t i = 0; i < times; ++i) all += text;
  return all;
}

std::string hiding(std::string_view header, std::string_view row, std::string_view odd_row) {
  const std::string padded = std::string(1000, 'x') + std::string(row);
  return std::string(header) + repeated(padded, 105) + "x" + std::string(odd_row) +
         repeated(padded, 10'000);
}

}  // namespace hh::testing
