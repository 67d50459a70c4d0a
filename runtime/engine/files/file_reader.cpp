#include "runtime/engine/files/file_reader.hpp"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "runtime/engine/files/file_path.hpp"
#include "runtime/engine/read/plan.hpp"

namespace hh {
namespace {

std::string path_literal(std::string_view path) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(path.data());
  return fmt::format("X'{:02x}'", fmt::join(bytes, bytes + path.size(), ""));
}

// '0' comes just after '/'.
std::string at_or_below(const std::string& path) {
  if (path.empty()) return "true";
  return fmt::format("(path = {} or (path > {} and path < {}))", path_literal(path),
                     path_literal(path + "/"), path_literal(path + "0"));
}

std::string_view bytes_at(const arrow::RecordBatch& rows, int column, std::int64_t row) {
  return static_cast<const arrow::BinaryArray&>(*rows.columns()[column]).GetView(row);
}

std::int64_t number_in(const arrow::RecordBatch& rows, int column, std::int64_t row) {
  return rows.column_data(column)->GetValues<std::int64_t>(1)[row];
}

}  // namespace

Schema files_schema() {
  Layout layout;
  for (const auto& [name, kind] :
       std::initializer_list<std::pair<const char*, Kind>>{{"path", Kind::string},
                                                           {"until", Kind::int64},
                                                           {"piece", Kind::binary},
                                                           {"bytes", Kind::int64},
                                                           {"modified", Kind::timestamptz},
                                                           {"user", Kind::string},
                                                           {"tag", Kind::string}})
    layout.add_column(name, {kind});
  return layout.schema;
}

Future<FileReader> FileReader::open(const Node& node, Inbox<ReadBlock>& blocks,
                                    std::string project) {
  FileReader reader(node, blocks, project);
  const auto head = co_await node.catalog.find(TableName::of_files(project));
  if (!head) co_return reader;
  reader.table_ = co_await open_current(node, head->current());
  // An owner could import any table under this name.
  if (reader.table()->layout->schema != files_schema()) {
    fail(Code::conflict, "table {} has other columns than those for files; drop it",
         in_quotes(head->current().name.full()));
  }
  co_return reader;
}

Future<> FileReader::scan(std::string where, std::vector<std::string> columns,
                          std::function<void(const arrow::RecordBatch&)> use) const {
  if (table() == nullptr) co_return;
  const Schema& schema = table()->layout->schema;
  ScanRequest request{table_, {}, {{}, Predicate::parse(where, schema), schema}};
  for (const std::string& name : columns)
    request.selection.columns.columns.push_back(schema.column(name));
  const ClusterView view = node_->membership.last_known();
  for (const Partition& partition :
       plan_read(*table(), view, {request.selection.where}).partitions) {
    for (const PlannedSlice& part : partition.parts) request.parts.push_back(part.slice);
  }
  ReadTotals totals;
  RowScan rows(*node_, *blocks_, std::move(request), totals);
  while (true) {
    const Batch batch = co_await rows.next();
    if (!batch) co_return;
    use(*batch);
  }
}

Future<std::vector<FileEntry>> FileReader::entries_where(std::string where) const {
  std::vector<FileEntry> entries;
  const auto scanned = scan(
      "until = 0 and " + where, {"path", "bytes", "modified", "user", "tag"},
      [&](const arrow::RecordBatch& rows) {
        for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
          entries.push_back({std::string(bytes_at(rows, 0, row)),
                             static_cast<std::uint64_t>(number_in(rows, 1, row)),
                             number_in(rows, 2, row) / 1000, std::string(bytes_at(rows, 3, row)),
                             std::string(bytes_at(rows, 4, row))});
        }
      });
  co_await scanned;
  std::ranges::sort(entries, {}, &FileEntry::path);
  co_return entries;
}

Future<std::vector<FileEntry>> FileReader::list(const std::string& path) const {
  return entries_where(at_or_below(path));
}

Future<std::vector<FileEntry>> FileReader::list_with_folders_above(const std::string& path) const {
  std::string where = at_or_below(path);
  for (const std::string& folder : folders_above(path))
    where += " or path = " + path_literal(folder);
  return entries_where("(" + where + ")");
}

Future<std::optional<FileEntry>> FileReader::find(std::string path) const {
  const std::vector<FileEntry> found = co_await entries_where("path = " + path_literal(path));
  if (found.empty()) co_return std::nullopt;
  co_return found.front();
}

Future<FileEntry> FileReader::require(std::string path) const {
  if (const auto found = co_await find(path)) co_return *found;
  fail(Code::not_found, "project {} has no file {}; `hh files ls` lists the files",
       in_quotes(project_), in_quotes(path));
}

Future<Bytes> FileReader::read(FileEntry file, ByteRange range) const {
  Buffer buffer(range.size);
  std::multimap<std::uint64_t, std::uint64_t> filled;  // From each piece's start to its end.
  const std::string where =
      fmt::format("path = {} and until > {} and until < {}", path_literal(file.path), range.offset,
                  range.end() + file_piece_bytes);
  const auto scanned = scan(where, {"until", "piece"}, [&](const arrow::RecordBatch& rows) {
    for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
      const std::string_view piece = bytes_at(rows, 1, row);
      const auto until = static_cast<std::uint64_t>(number_in(rows, 0, row));
      const std::uint64_t first = std::max(until - piece.size(), range.offset);
      const std::uint64_t last = std::min(until, range.end());
      if (piece.size() > until || first >= last) continue;
      piece.copy(buffer.data() + (first - range.offset), last - first,
                 first - (until - piece.size()));
      filled.emplace(first, last);
    }
  });
  co_await scanned;
  // The rows may have been imported, and a gap would show what the buffer's memory held before.
  std::uint64_t reached = range.offset;
  const auto follows = [&](const auto& piece) {
    return std::exchange(reached, piece.second) == piece.first;
  };
  if (!std::ranges::all_of(filled, follows) || reached != range.end())
    fail(Code::corrupt, "the pieces of file {} do not fit together", in_quotes(file.path));
  co_return std::move(buffer).freeze();
}

Future<std::vector<FileRowKey>> FileReader::rows_of(std::string path) const {
  std::vector<FileRowKey> keys;
  const auto scanned =
      scan(at_or_below(path), {"path", "until"}, [&](const arrow::RecordBatch& rows) {
        for (std::int64_t row = 0; row < rows.num_rows(); ++row)
          keys.push_back({std::string(bytes_at(rows, 0, row)), number_in(rows, 1, row)});
      });
  co_await scanned;
  co_return keys;
}

}  // namespace hh
