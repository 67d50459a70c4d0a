#pragma once

#include "runtime/base/disk.hpp"

namespace hh {

// The real disk without its syncs, which take most of the time of a test that makes many commits.
class UnsyncedDisk final : public Disk {
 public:
  std::shared_ptr<File> open(const std::string& path) override { return real_->open(path); }
  std::shared_ptr<File> create(const std::string& path) override {
    return std::make_shared<UnsyncedFile>(real_->create(path));
  }
  std::uint64_t size(const std::string& path) override { return real_->size(path); }
  std::vector<std::string> list(const std::string& folder) override { return real_->list(folder); }
  void make_folders(const std::string& folder) override { real_->make_folders(folder); }
  void sync_folder(const std::string& /*folder*/) override {}
  void rename(const std::string& from, const std::string& to) override { real_->rename(from, to); }
  void remove(const std::string& path) override { real_->remove(path); }
  bool is_nearly_full(const std::string& /*folder*/) override { return false; }

 private:
  struct UnsyncedFile final : File {
    explicit UnsyncedFile(std::shared_ptr<File> file) : real(std::move(file)) {}
    std::uint64_t size() override { return real->size(); }
    Bytes read(ByteRange range) override { return real->read(range); }
    void write(std::uint64_t at, std::string_view bytes) override { real->write(at, bytes); }
    void start_sync() override {}
    void sync() override {}

    std::shared_ptr<File> real;
  };

  std::unique_ptr<Disk> real_ = posix_disk();
};

}  // namespace hh
