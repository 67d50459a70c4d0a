#include "runtime/engine/repair/copy_files.hpp"

namespace hh {

std::vector<StoredPart> parts_added(const History& history, Version version) {
  const Entry entry = history.entry(version);
  const auto table = history.outline(version);
  std::vector<StoredPart> parts;
  for (const RowSet& set : sets_stored_by(*entry.manifest)) {
    for (const Part& part : set.files()) {
      if (history.find(part.id).value().version == version) parts.push_back({table, part});
    }
  }
  return parts;
}

std::optional<StoredPart> find_stored(const History& history, PartId part) {
  const auto kept = history.find(part);
  if (!kept) return std::nullopt;
  return StoredPart{history.outline(kept->version), *kept->part};
}

std::string CopyFiles::path_of(const StoredPart& copy) const {
  return node_.folder.part(copy.table_id(), copy.part.transaction, copy.part.id);
}

bool CopyFiles::exists(const StoredPart& copy) const {
  try {
    return node_.env.disk.size(path_of(copy)) == copy.part.bytes;
  } catch (const Error&) {
    return false;
  }
}

Future<std::optional<Error>> CopyFiles::verify(const StoredPart& copy) const {
  // Not among the readers, whose queries would wait behind it.
  const auto verified = run_on(node_.env.writing, [&] {
    const auto file = node_.env.disk.open(path_of(copy));
    if (file->size() != copy.part.bytes)
      fail(Code::corrupt, "{} has the wrong size", path_of(copy));
    verify_part(copy.part, [&](ByteRange range) { return file->read(range); });
  });
  co_return co_await failure_of(verified);
}

Future<> CopyFiles::sync(const StoredPart& copy) const {
  return run_on(node_.env.writing, [&] {
    sync_folders(node_.env.disk, node_.folder,
                 node_.folder.parts(copy.table_id(), copy.part.transaction));
  });
}

Future<> CopyFiles::remove(const StoredPart& copy) const {
  return run_on(node_.env.writing, [&] { node_.env.disk.remove(path_of(copy)); });
}

Future<> CopyFiles::fetch(const StoredPart& copy) {
  Disk& disk = node_.env.disk;
  const std::string temporary =
      fmt::format("{}/{:016x}", node_.folder.scratch(), node_.env.random.next());
  const auto fetched = fetch_into(temporary, copy);
  if (const auto error = co_await failure_of(fetched)) {
    co_await run_on(node_.env.writing, [&] { disk.remove(temporary); });
    throw Error(*error);
  }
  co_await sync(copy);
}

Future<> CopyFiles::fetch_into(const std::string& path, const StoredPart& copy) {
  Disk& disk = node_.env.disk;
  const auto file = co_await run_on(node_.env.writing, [&] { return disk.create(path); });
  const auto copied = copy_into(*file, copy);
  const auto error = co_await failure_of(copied);
  if (error && error->code() == Code::unavailable && copy.part.holder) {
    co_await rebuild_into(*file, copy);
  } else {
    copied.take();
  }
  co_await run_on(node_.env.writing, [&] {
    file->sync();
    disk.make_folders(node_.folder.parts(copy.table_id(), copy.part.transaction));
    disk.rename(path, path_of(copy));
  });
}

Future<> CopyFiles::copy_into(File& file, const StoredPart& copy) {
  const std::vector<ByteRange> steps = verifiable_steps(copy.part);
  for (const ByteRange& step : steps) {
    Bytes bytes;
    const PartJob job{[&](const PartIndex& /*index*/) { return std::vector{step}; },
                      [&](const PartIndex& index, PartSource& source) {
                        bytes = source.read(step);
                        index.verify(step.offset, bytes.view());
                      }};
    const std::uint64_t from_others = co_await access_.run(copy.table, copy.part, job);
    if (from_others > 0) node_.counters->repaired_bytes += step.size;
    co_await run_on(node_.env.writing, [&] { file.write(step.offset, bytes.view()); });
    co_await pace(from_others);
  }
}

Future<> CopyFiles::rebuild_into(File& file, const StoredPart& copy) {
  const HistoryRef history =
      co_await node_.histories.load(copy.table_id(), copy.table->commit.version);
  const TableVersion table{history, copy.table};
  const Bytes bytes = co_await read_whole_part(reader_, table, copy.part, node_.memory.claim());
  co_await run_on(node_.env.writing, [&] { file.write(0, bytes.view()); });
  node_.counters->repaired_bytes += bytes.size();
  co_await pace(bytes.size());
}

Future<> CopyFiles::pace(std::uint64_t bytes) {
  const Instant now = node_.env.clock.now();
  busy_until_ =
      std::max(busy_until_, now) + std::chrono::microseconds(bytes * 1'000'000 / bytes_per_second_);
  const auto pause = std::chrono::duration_cast<Duration>(busy_until_ - now);
  if (pause.count() > 0) co_await node_.env.clock.sleep(pause);
}

}  // namespace hh
