// A file system in memory that promises no more than POSIX: when the power fails, whatever was not
// synced is kept, lost or torn, each file and each name by itself.
#pragma once

#include "test/simulation/world.hpp"

namespace hh::sim {

class SimulatedDisk final : public Disk {
 public:
  explicit SimulatedDisk(World& world);

  void fail_calls(std::uint64_t first, std::uint64_t count);  // Counted from now, from 1.
  // In the middle of the Nth change from now, runs `job` and fails all calls until power_on().
  void stop_at_change(std::uint64_t nth, Job job);
  void power_on() { stopped_ = false; }
  void lose_unsynced();
  void wipe(const std::string& folder);
  void flip_a_bit(const std::string& folder);
  void mend();  // Calls off the faults that are yet to come.

  // The checksum of every file below `folder`, by its path from there. No fault applies.
  std::map<std::string, std::uint32_t> checksums(const std::string& folder) const;
  std::string_view peek(const std::string& path) const;  // Empty if there is no such file.
  bool has(const std::string& path) const { return find(path) != nullptr; }

  std::shared_ptr<File> open(const std::string& path) override;
  std::shared_ptr<File> create(const std::string& path) override;
  std::uint64_t size(const std::string& path) override;
  std::vector<std::string> list(const std::string& folder) override;
  void make_folders(const std::string& folder) override;
  void sync_folder(const std::string& folder) override;
  void rename(const std::string& from, const std::string& to) override;
  void remove(const std::string& path) override;
  bool is_nearly_full(const std::string& /*folder*/) override { return full; }

  bool full = false;

 private:
  struct Inode;
  using InodeRef = std::shared_ptr<Inode>;
  class OpenFile;
  enum class Access : std::uint8_t { read, change, grow };

  void begin(Access access, const std::string& path);
  InodeRef find(std::string_view path) const;
  InodeRef require(const std::string& path, Code if_missing = Code::io) const;
  std::map<std::string, InodeRef> files_below(const std::string& folder) const;
  void forget_unsynced(Inode& inode);

  World& world_;
  InodeRef root_;
  std::uint64_t good_calls_ = 0;
  std::uint64_t failing_calls_ = 0;
  std::uint64_t changes_to_stop_ = 0;
  Job on_stop_;
  bool stopped_ = false;
};

}  // namespace hh::sim
