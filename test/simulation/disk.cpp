#include "test/simulation/disk.hpp"

namespace hh::sim {
namespace {

std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }
std::string name_in(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

struct SimulatedDisk::Inode {
  std::string bytes;
  std::string synced_bytes;
  bool sync_failed = false;  // Linux then forgets the pages, and a later sync claims success.
  bool is_file = false;
  std::map<std::string, InodeRef, std::less<>> entries;
  std::map<std::string, InodeRef, std::less<>> synced_entries;
};

class SimulatedDisk::OpenFile final : public File {
 public:
  OpenFile(SimulatedDisk& disk, std::string path, InodeRef inode)
      : disk_(disk), path_(std::move(path)), inode_(std::move(inode)) {}

  std::uint64_t size() override { return inode_->bytes.size(); }

  Bytes read(ByteRange range) override {
    disk_.begin(Access::read, path_);
    if (range.end() > size()) fail(Code::corrupt, "{} ends before byte {}", path_, range.end());
    return Bytes::copy_of(std::string_view(inode_->bytes).substr(range.offset, range.size));
  }

  void write(std::uint64_t offset, std::string_view bytes) override {
    const auto store = [&](std::string_view some) {
      inode_->bytes.resize(std::max(size(), offset + some.size()));
      inode_->bytes.replace(offset, some.size(), some);
    };
    store(bytes.substr(0, bytes.size() / 2));
    disk_.begin(Access::grow, path_);
    store(bytes);
    disk_.world_.note(bytes);
  }

  void start_sync() override {}

  void sync() override {
    const bool failed_before = std::exchange(inode_->sync_failed, true);
    disk_.begin(Access::change, path_);
    inode_->sync_failed = failed_before;
    if (path_.ends_with(".parquet") && disk_.world_.has(Bug::no_part_sync)) return;
    if (!failed_before) inode_->synced_bytes = inode_->bytes;
  }

 private:
  SimulatedDisk& disk_;
  const std::string path_;
  const InodeRef inode_;
};

SimulatedDisk::SimulatedDisk(World& world) : world_(world), root_(std::make_shared<Inode>()) {}

void SimulatedDisk::fail_calls(std::uint64_t first, std::uint64_t count) {
  good_calls_ = first - 1;
  failing_calls_ = count;
}

void SimulatedDisk::stop_at_change(std::uint64_t nth, Job job) {
  changes_to_stop_ = nth;
  on_stop_ = std::move(job);
}

void SimulatedDisk::mend() {
  failing_calls_ = changes_to_stop_ = 0;
  full = false;
}

void SimulatedDisk::begin(Access access, const std::string& path) {
  if (access != Access::read && count_down(changes_to_stop_)) {
    stopped_ = true;
    std::exchange(on_stop_, nullptr)();
  }
  if (stopped_) fail(Code::io, "the process has ended");
  if (good_calls_ > 0) {
    --good_calls_;
  } else if (failing_calls_ > 0) {
    --failing_calls_;
    ++world_.counts["I/O errors"];
    fail(Code::io, "cannot use {}: Input/output error", path);
  }
  if (full && access == Access::grow)
    fail(Code::io, "cannot write {}: No space left on device", path);
}

SimulatedDisk::InodeRef SimulatedDisk::find(std::string_view path) const {
  if (path.ends_with("/..")) return find(parent_of(parent_of(std::string(path))));
  InodeRef inode = root_;
  while (!path.empty()) {
    const std::string_view name = path.substr(1, path.find('/', 1) - 1);
    const auto entry = inode->entries.find(name);
    if (entry == inode->entries.end()) return nullptr;
    inode = entry->second;
    path.remove_prefix(1 + name.size());
  }
  return inode;
}

SimulatedDisk::InodeRef SimulatedDisk::require(const std::string& path, Code if_missing) const {
  InodeRef inode = find(path);
  if (!inode) fail(if_missing, "cannot use {}: No such file or directory", path);
  return inode;
}

std::shared_ptr<File> SimulatedDisk::open(const std::string& path) {
  begin(Access::read, path);
  return std::make_shared<OpenFile>(*this, path, require(path, Code::not_found));
}

std::shared_ptr<File> SimulatedDisk::create(const std::string& path) {
  begin(Access::grow, path);
  const auto file = std::make_shared<Inode>(Inode{.is_file = true});
  if (!require(parent_of(path))->entries.emplace(name_in(path), file).second) {
    fail(Code::io, "cannot open {}: File exists", path);
  }
  return std::make_shared<OpenFile>(*this, path, file);
}

std::uint64_t SimulatedDisk::size(const std::string& path) {
  begin(Access::read, path);
  return require(path, Code::not_found)->bytes.size();
}

std::vector<std::string> SimulatedDisk::list(const std::string& folder) {
  begin(Access::read, folder);
  std::vector<std::string> names;
  if (const InodeRef inode = find(folder)) {
    for (const auto& [name, entry] : inode->entries) names.push_back(name);
  }
  return names;
}

void SimulatedDisk::make_folders(const std::string& folder) {
  if (find(folder)) return;
  make_folders(parent_of(folder));
  begin(Access::grow, folder);
  require(parent_of(folder))->entries[name_in(folder)] = std::make_shared<Inode>();
}

void SimulatedDisk::sync_folder(const std::string& folder) {
  begin(Access::change, folder);
  const InodeRef inode = require(folder);
  if (world_.has(Bug::no_part_folder_sync) && parent_of(folder).ends_with("/parts")) return;
  if (world_.has(Bug::no_commit_record_sync) && folder.ends_with("/commits")) return;
  inode->synced_entries = inode->entries;
}

void SimulatedDisk::rename(const std::string& from, const std::string& to) {
  begin(Access::change, from);
  const InodeRef moved = require(from);
  require(parent_of(to))->entries[name_in(to)] = moved;
  require(parent_of(from))->entries.erase(name_in(from));
}

void SimulatedDisk::remove(const std::string& path) {
  begin(Access::change, path);
  if (const InodeRef parent = find(parent_of(path))) parent->entries.erase(name_in(path));
}

void SimulatedDisk::lose_unsynced() { forget_unsynced(*root_); }

void SimulatedDisk::forget_unsynced(Inode& inode) {
  if (inode.bytes != inode.synced_bytes && !world_.one_in(4)) {
    ++world_.counts["unsynced files lost or torn"];
    const std::size_t kept = world_.below(inode.bytes.size() + 1);
    std::string torn = inode.bytes.substr(0, kept);
    if (world_.one_in(2)) torn.resize(inode.bytes.size());  // The size got there; the data did not.
    inode.bytes = torn.replace(0, inode.synced_bytes.size(), inode.synced_bytes);
  }
  inode.synced_bytes = inode.bytes;
  inode.sync_failed = false;

  auto& kept = inode.synced_entries;
  std::erase_if(kept, [&](const auto& entry) {
    return !inode.entries.contains(entry.first) && world_.one_in(2);
  });
  for (const auto& [name, entry] : inode.entries) {
    if (kept.contains(name) && kept.at(name) == entry) continue;
    if (world_.one_in(2)) {
      kept[name] = entry;
    } else {
      ++world_.counts["unsynced names lost"];
    }
  }
  inode.entries = kept;
  for (const auto& [name, entry] : inode.entries) forget_unsynced(*entry);
}

void SimulatedDisk::wipe(const std::string& folder) {
  if (const InodeRef inode = find(folder)) *inode = {};
}

std::map<std::string, SimulatedDisk::InodeRef> SimulatedDisk::files_below(
    const std::string& folder) const {
  std::map<std::string, InodeRef> files;
  const auto walk = [&](const auto& self, const std::string& path, const InodeRef& inode) -> void {
    if (inode->is_file) files.emplace(path, inode);
    for (const auto& [name, entry] : inode->entries)
      self(self, fmt::format("{}/{}", path, name), entry);
  };
  if (const InodeRef top = find(folder)) walk(walk, "", top);
  return files;
}

void SimulatedDisk::flip_a_bit(const std::string& folder) {
  const auto files = files_below(folder);
  if (files.empty()) return;
  Inode& file = *std::next(files.begin(), world_.below(files.size()))->second;
  if (file.synced_bytes.empty()) return;
  const std::size_t offset = world_.below(file.synced_bytes.size());
  file.bytes[offset] = file.synced_bytes[offset] ^= 1 << world_.below(8);
}

std::string_view SimulatedDisk::peek(const std::string& path) const {
  const InodeRef file = find(path);
  return file ? file->bytes : std::string_view();
}

std::map<std::string, std::uint32_t> SimulatedDisk::checksums(const std::string& folder) const {
  std::map<std::string, std::uint32_t> sums;
  // Stored files hold CRCs of their own, and a CRC of those could be the same for any content.
  for (const auto& [path, file] : files_below(folder))
    sums[path] = std::hash<std::string>{}(file->bytes);
  return sums;
}

}  // namespace hh::sim
