#include "runtime/engine/files/file_writer.hpp"

#include <arrow/array/array_binary.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>
#include <arrow/record_batch.h>
#include <arrow/table_builder.h>

#include "runtime/engine/coordinator/write_target.hpp"
#include "runtime/model/ring/layout_choice.hpp"

namespace hh {
namespace {

constexpr std::size_t file_batch_bytes = 16 * file_piece_bytes;
constexpr std::size_t file_keys_a_batch = 4096;
constexpr int most_file_conflicts = 20;
// Long enough to roll a slip back. Every second of a job's log is a version.
constexpr std::uint64_t files_retention_s = 3600;

// With every value but the key NULL, unless `file` is given.
Batch file_rows(std::span<const FileRowKey> keys, const FileEntry* file = nullptr) {
  const auto rows = unwrap(
      arrow::RecordBatchBuilder::Make(to_arrow(files_schema()), arrow::default_memory_pool()));
  for (const FileRowKey& key : keys) {
    check(rows->GetFieldAs<arrow::BinaryBuilder>(0)->Append(key.path));
    check(rows->GetFieldAs<arrow::Int64Builder>(1)->Append(key.until));
  }
  if (file != nullptr) {
    check(rows->GetFieldAs<arrow::Int64Builder>(3)->Append(static_cast<std::int64_t>(file->bytes)));
    check(rows->GetFieldAs<arrow::TimestampBuilder>(4)->Append(1000 * file->modified_ms));
    check(rows->GetFieldAs<arrow::BinaryBuilder>(5)->Append(file->user));
    check(rows->GetFieldAs<arrow::BinaryBuilder>(6)->Append(file->tag));
  }
  for (int column = 2; column < rows->num_fields(); ++column) {
    if (rows->GetField(column)->length() == 0)
      check(rows->GetField(column)->AppendNulls(std::ssize(keys)));
  }
  return unwrap(rows->Flush());
}

class BytesBuffer : public arrow::Buffer {
 public:
  explicit BytesBuffer(Bytes bytes) : arrow::Buffer(bytes.view()), bytes_(std::move(bytes)) {}

 private:
  Bytes bytes_;
};

// They share `content`, which may be a mapped file far larger than the node's memory budget.
Batch piece_rows(const std::string& path, std::uint64_t offset, const Bytes& content) {
  std::vector<FileRowKey> keys;
  std::vector<std::int32_t> ends{0};
  for (std::size_t end = 0; end < content.size();) {
    end = std::min(end + file_piece_bytes, content.size());
    keys.push_back({path, static_cast<std::int64_t>(offset + end)});
    ends.push_back(static_cast<std::int32_t>(end));
  }
  const Batch rows = file_rows(keys);
  return unwrap(rows->SetColumn(
      2, rows->schema()->field(2),
      std::make_shared<arrow::BinaryArray>(std::ssize(keys), arrow::Buffer::FromVector(ends),
                                           std::make_shared<BytesBuffer>(content))));
}

// `content` is the end of the file.
void add_file_rows(const FileEntry& file, const Bytes& content, WriteRows& write) {
  const FileRowKey key{file.path, 0};
  write.rows.push_back(file_rows({&key, 1}, &file));
  for (std::size_t done = 0; done < content.size(); done += file_batch_bytes) {
    write.rows.push_back(piece_rows(file.path, file.bytes - content.size() + done,
                                    content.slice(done, file_batch_bytes)));
  }
}

Future<> add_file_removals(const FileReader& files, std::string path, WriteRows& write) {
  const std::vector<FileRowKey> keys = co_await files.rows_of(path);
  for (std::size_t done = 0; done < keys.size(); done += file_keys_a_batch) {
    write.removals.push_back(
        file_rows(std::span(keys).subspan(done, std::min(file_keys_a_batch, keys.size() - done))));
  }
}

void check_no_clash(const std::string& path, const std::vector<FileEntry>& near) {
  for (const FileEntry& other : near) {
    if (other.path == path) continue;
    fail(Code::invalid, "{} cannot be a file, since {} is one; a name is a file or a folder",
         in_quotes(path), in_quotes(other.path));
  }
}

}  // namespace

// With a primary table here, the project would no longer take its source's members, or its files.
Future<> check_not_standby(const Node& node, std::string project) {
  std::vector<Commit> tables = co_await node.catalog.tables();
  std::erase_if(tables, [&](const Commit& table) { return table.name.project != project; });
  if (!tables.empty() && std::ranges::all_of(tables, &Commit::is_replica))
    tables.front().check_writable();
}

Future<Transaction::Target> FileWriter::target_in(const FileReader& files) const {
  if (const Snapshot* table = files.table()) {
    table->commit.check_writable();
    co_return target_for(*table, Change::APPEND);
  }
  co_await check_not_standby(node_, project_);
  co_await node_.membership.require_upgraded_nodes("a project's first file");
  const ClusterView view = co_await node_.membership.refresh();
  LayoutRequest request{.primary_key = {"path", "until"}};
  if (view.ring->members.size() == 1) request.replicas = 1;  // Upkeep adds one when it can.
  const Layout layout = choose_by_keys(files_schema(), request, *view.ring, {}).layout;
  Transaction::Target target = new_table_target(node_, TableName::of_files(project_), layout);
  target.settings = {.retention_s = files_retention_s, .sort_by = {layout.primary_key.back()}};
  co_return target;
}

Future<> FileWriter::check_unchanged(Look look, std::vector<FileEntry> seen,
                                     FileTerms terms) const {
  const FileReader files = co_await FileReader::open(node_, blocks_, project_);
  const std::vector<FileEntry> now = co_await look(files);
  if (now != seen) fail(Code::conflict, "others kept changing the same file");
  if (terms.allow) terms.allow(now);
}

Future<> FileWriter::commit(const FileTerms& terms, Look look, Fill fill) const {
  for (int conflicts = 0;; ++conflicts) {
    const FileReader files = co_await FileReader::open(node_, blocks_, project_);
    const std::vector<FileEntry> seen = co_await look(files);
    WriteRows write;
    co_await fill(files, seen, write);
    if (terms.allow) terms.allow(seen);
    if (write.rows.empty() && write.removals.empty()) co_return;
    write.target = co_await target_in(files);
    write.target.terms.user = write.target.user = terms.user;
    // It may outlast a caller who gives up.
    write.precondition = [self = *this, look, seen, terms] {
      return self.check_unchanged(look, seen, terms);
    };
    const auto written = coordinator_.ask(std::move(write));
    const auto error = co_await failure_of(written);
    if (!error) co_return;
    if (error->code() != Code::conflict || conflicts == most_file_conflicts) throw Error(*error);
    co_await node_.env.clock.sleep(Duration(node_.env.random.next() % 50));
  }
}

Future<FileEntry> FileWriter::put(std::string path, Bytes content, FileTerms terms) const {
  FileEntry file{path, content.size(), 0, terms.user,
                 fmt::format("{:016x}", node_.env.random.next())};
  const Look look = [path](const FileReader& files) { return files.list_with_folders_above(path); };
  const Fill fill = [&](const FileReader& files, const auto& near, WriteRows& write) {
    check_no_clash(path, near);
    file.modified_ms = node_.time->now_ms();
    add_file_rows(file, content, write);
    return add_file_removals(files, path, write);
  };
  co_await commit(terms, look, fill);
  co_return file;
}

Future<std::size_t> FileWriter::remove(std::string path, FileTerms terms) const {
  std::size_t count = 0;
  const Look look = [path](const FileReader& files) { return files.list(path); };
  const Fill fill = [&](const FileReader& files, const auto& found, WriteRows& write) {
    count = found.size();
    return add_file_removals(files, path, write);
  };
  co_await commit(terms, look, fill);
  co_return count;
}

Future<> FileWriter::append(FileEntry by, Bytes content, bool starts) const {
  const Look look = [path = by.path](const FileReader& files) {
    return files.list_with_folders_above(path);
  };
  const Fill fill = [&](const FileReader& files, const std::vector<FileEntry>& near,
                        WriteRows& write) -> Future<> {
    check_no_clash(by.path, near);
    if (!near.empty() && near.front().tag == by.tag) co_return;
    if (!near.empty() && starts) co_await add_file_removals(files, by.path, write);
    by.bytes = content.size() + (near.empty() || starts ? 0 : near.front().bytes);
    by.modified_ms = node_.time->now_ms();
    add_file_rows(by, content, write);
    write.ignores_quota = true;
  };
  const FileTerms terms{by.user};
  co_await commit(terms, look, fill);
}

}  // namespace hh
