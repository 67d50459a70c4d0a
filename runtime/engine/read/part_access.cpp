#include "runtime/engine/read/part_access.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/model/ring/placement.hpp"

namespace hh {
namespace {

// Opens the file only if something is read: statistics often make that needless.
class LocalCopy final : public PartSource {
 public:
  LocalCopy(Disk& disk, std::string path, std::uint64_t size)
      : disk_(disk), path_(std::move(path)), size_(size) {}

  Bytes read(ByteRange range) override { return file().read(range); }
  void start_reads(std::span<const ByteRange> ranges) override { file().start_reads(ranges); }

 private:
  File& file() {
    if (!file_) {
      file_ = disk_.open(path_);
      // Parquet's readers find the footer from the file's end.
      if (file_->size() != size_) fail(Code::corrupt, "{} has the wrong size", path_);
    }
    return *file_;
  }

  Disk& disk_;
  std::string path_;
  std::uint64_t size_;
  std::shared_ptr<File> file_;
};

class FetchedCopy final : public PartSource {
 public:
  void add(std::uint64_t offset, Bytes bytes) { pieces_.emplace(offset, std::move(bytes)); }

  Bytes read(ByteRange range) override {
    for (const auto& [offset, bytes] : pieces_) {
      if (offset <= range.offset && range.end() <= offset + bytes.size()) {
        return bytes.slice(range.offset - offset, range.size);
      }
    }
    fail(Code::corrupt, "bytes {} to {} were not fetched", range.offset, range.end());
  }

 private:
  std::map<std::uint64_t, Bytes> pieces_;
};

bool is_fault_of_copy(const Error& error) {
  return error.code() != Code::invalid && error.code() != Code::unsupported &&
         error.code() != Code::busy && error.code() != Code::cancelled;
}

std::vector<Member> likely_holders(const ClusterView& view, const Layout& layout,
                                   const Part& part) {
  std::vector<Member> holders;
  for (const NodeId id : ranked_nodes(*view.ring, layout, part)) {
    holders.push_back(view.ring->member(id));
  }
  holders.insert(holders.end(), view.ring->leavers.begin(), view.ring->leavers.end());
  std::ranges::stable_partition(holders, [&](const Member& m) { return view.live.contains(m.id); });
  return holders;
}

std::string describe_fault(const Member& holder, const Error& error) {
  if (error.code() == Code::not_found) return holder.name + " has no copy";
  if (error.code() == Code::unavailable) return holder.name + " is down";
  return fmt::format("{}: {}", holder.name, error.what());
}

}  // namespace

IndexRef IndexCache::find(PartId part) {
  const std::lock_guard lock(mutex_);
  const auto found = by_part_.find(part);
  if (found == by_part_.end()) return nullptr;
  newest_first_.splice(newest_first_.begin(), newest_first_, found->second);
  return found->second->second;
}

void IndexCache::add(PartId part, const IndexRef& index) {
  const std::lock_guard lock(mutex_);
  if (by_part_.contains(part)) return;
  newest_first_.emplace_front(part, index);
  by_part_[part] = newest_first_.begin();
  bytes_ += index->memory_bytes();
  while (bytes_ > budget_bytes_) {
    bytes_ -= newest_first_.back().second->memory_bytes();
    by_part_.erase(newest_first_.back().first);
    newest_first_.pop_back();
  }
}

std::uint64_t total_size(const std::vector<ByteRange>& ranges) {
  std::uint64_t size = 0;
  for (const ByteRange& range : ranges) size += range.size;
  return size;
}

void PartAccess::run_locally(TableId table, const Part& part, const PartJob& job) {
  LocalCopy copy(node_.env.disk, node_.folder.part(table, part.transaction, part.id), part.bytes);
  IndexRef index = indexes_.find(part.id);
  if (!index) {
    index = PartIndex::open(part, copy.read(part.tail()));
    indexes_.add(part.id, index);
  }
  job.work(*index, copy);
}

Future<> PartAccess::run_remotely(const Member& holder, TableId table, const Part& part,
                                  const PartJob& job, std::uint64_t& fetched_bytes) {
  const auto fetch = [&](ByteRange range) {
    return node_.peers.call<wire::FetchRange>(holder, [&](wire::FetchRange::Builder out) {
      encode(table, out.initTable());
      encode(part.transaction, out.initTransaction());
      encode(part.id, out.initPart());
      out.setOffset(range.offset);
      out.setSize(range.size);
    });
  };
  IndexRef index = indexes_.find(part.id);
  if (!index) {
    const auto tail = co_await fetch(part.tail());
    fetched_bytes += tail.attachment.size();
    index =
        co_await run_on(node_.env.reading, [&] { return PartIndex::open(part, tail.attachment); });
    indexes_.add(part.id, index);
  }

  const std::vector<ByteRange> ranges = job.ranges(*index);
  if (job.memory != nullptr) co_await job.memory->reserve(total_size(ranges));
  std::vector<Future<Answer<wire::FetchRange>>> fetches;
  fetches.reserve(ranges.size());
  for (const ByteRange& range : ranges) fetches.push_back(fetch(range));
  FetchedCopy copy;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    auto fetched = co_await fetches[i];
    fetched_bytes += fetched.attachment.size();
    copy.add(ranges[i].offset, std::move(fetched.attachment));
  }
  co_await run_on(node_.env.reading, [&] { job.work(*index, copy); });
}

Future<std::uint64_t> PartAccess::run(std::shared_ptr<const Snapshot> snapshot, const Part& part,
                                      const PartJob& job) {
  const TableId table = snapshot->commit.table;
  ClusterView view = node_.membership.last_known();
  std::map<NodeId, Error> failures;
  try {
    co_await run_on(node_.env.reading, [&] { run_locally(table, part, job); });
    co_return 0;
  } catch (const Error& error) {
    if (!is_fault_of_copy(error)) throw;
    const auto wanted = wanted_nodes(*view.ring, *snapshot->layout, part);
    const bool expected =
        error.code() != Code::not_found || std::ranges::count(wanted, node_.self.id) > 0;
    // An upsert reads its own parts even before their table exists, which repair cannot know.
    const bool table_exists = snapshot->commit.version != Version{};
    if (reports_ && expected && table_exists) node_.notes->suspect({snapshot, part});
    failures.emplace(node_.self.id, error);
  }

  // A part that is moving can reach a node just after it is asked, and leave the next just before.
  std::uint64_t fetched_bytes = 0;
  for (const bool again : {false, true}) {
    const std::vector<Member> holders = likely_holders(view, *snapshot->layout, part);
    for (const Member& holder : holders) {
      const auto earlier = failures.find(holder.id);
      if (earlier != failures.end() && !(again && earlier->second.code() == Code::not_found))
        continue;
      try {
        co_await run_remotely(holder, table, part, job, fetched_bytes);
        co_return fetched_bytes;
      } catch (const Error& error) {
        if (!is_fault_of_copy(error)) throw;
        failures.insert_or_assign(holder.id, error);
      }
    }
    if (again) break;
    const auto refreshed = node_.membership.refresh();
    if (const auto error = co_await failure_of(refreshed); !error) view = refreshed.take();
  }

  std::vector<std::string> faults;
  for (const auto& [id, error] : failures) {
    if (const Member* holder = view.ring->find(id))
      faults.push_back(describe_fault(*holder, error));
  }
  std::vector<std::string> cell;
  for (std::size_t k = 0; k < part.box.cell.size(); ++k) {
    const auto bucket = part.box.only_bucket(*snapshot->layout, k);
    cell.push_back(bucket ? std::to_string(raw(*bucket)) : "*");
  }
  std::ranges::sort(faults);
  fail(Code::unavailable,
       "part {} of table {}, in cell ({}), is missing: no node can read it ({}). Start the nodes "
       "that `hh status` shows as down",
       part.id.hex(), snapshot->commit.name.full(), fmt::join(cell, ","), fmt::join(faults, "; "));
}

}  // namespace hh
