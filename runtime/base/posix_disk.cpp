#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "runtime/base/disk.hpp"
#include "runtime/base/error.hpp"

namespace hh {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_on(const std::string& owner, std::string_view verb, const std::string& path,
                          int error = errno) {
  // A client takes `not_found` as final, but a folder missing under a write is this disk's fault.
  const bool missing = error == ENOENT && (verb == "open" || verb == "measure");
  fail(missing ? Code::not_found : Code::io, "{}cannot {} {}: {}", owner, verb, path,
       std::generic_category().message(error));
}

// A job may leave folders that even their owner cannot read or write.
void open_up(const fs::path& folder) {
  std::error_code error;
  if (!fs::is_directory(fs::symlink_status(folder, error))) return;
  fs::permissions(folder, fs::perms::owner_all, fs::perm_options::add, error);
  for (const fs::path& entry : fs::directory_iterator(folder, error)) open_up(entry);
}

class PosixFile final : public File {
 public:
  PosixFile(std::string owner, std::string path, int flags)
      : owner_(std::move(owner)),
        path_(std::move(path)),
        fd_(::open(path_.c_str(), flags | O_CLOEXEC, 0600)) {
    if (fd_ < 0) fail_on(owner_, flags == O_RDONLY ? "open" : "write", path_);
  }
  PosixFile(const PosixFile&) = delete;
  PosixFile& operator=(const PosixFile&) = delete;
  ~PosixFile() override { ::close(fd_); }

  std::uint64_t size() override {
    struct stat status{};
    if (::fstat(fd_, &status) != 0) fail_on(owner_, "measure", path_);
    return static_cast<std::uint64_t>(status.st_size);
  }

  Bytes read(ByteRange range) override {
    Buffer buffer(range.size);
    for (std::uint64_t done = 0; done < range.size;) {
      const ssize_t count = ::pread(fd_, buffer.data() + done, range.size - done,
                                    static_cast<off_t>(range.offset + done));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) fail_on(owner_, "read", path_);
      if (count == 0) fail(Code::corrupt, "{} ends before byte {}", path_, range.end());
      done += static_cast<std::uint64_t>(count);
    }
    return std::move(buffer).freeze();
  }

  void start_reads(std::span<const ByteRange> ranges) override {
    for (const auto [offset, size] : ranges)
      ::posix_fadvise(fd_, static_cast<off_t>(offset), static_cast<off_t>(size),
                      POSIX_FADV_WILLNEED);
  }

  void write(std::uint64_t offset, std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t count = ::pwrite(fd_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) fail_on(owner_, "write", path_);
      bytes.remove_prefix(static_cast<std::size_t>(count));
      offset += static_cast<std::uint64_t>(count);
    }
  }

  void start_sync() override { ::sync_file_range(fd_, 0, 0, SYNC_FILE_RANGE_WRITE); }

  void uncache() override { ::posix_fadvise(fd_, 0, 0, POSIX_FADV_DONTNEED); }

  void sync() override {
    if (::fsync(fd_) != 0) fail_on(owner_, "sync", path_);
  }

 private:
  std::string owner_;
  std::string path_;
  int fd_;
};

class PosixDisk final : public Disk {
 public:
  explicit PosixDisk(const std::string& owner) : owner_(owner.empty() ? "" : owner + " ") {}

  std::shared_ptr<File> open(const std::string& path) override {
    return std::make_shared<PosixFile>(owner_, path, O_RDONLY);
  }

  std::shared_ptr<File> create(const std::string& path) override {
    return std::make_shared<PosixFile>(owner_, path, O_RDWR | O_CREAT | O_EXCL);
  }

  std::uint64_t size(const std::string& path) override {
    std::error_code error;
    const std::uint64_t size = fs::file_size(path, error);
    if (error) fail_on(owner_, "measure", path, error.value());
    return size;
  }

  std::vector<std::string> list(const std::string& folder) override {
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error && error.value() != ENOENT) fail_on(owner_, "list", folder, error.value());
    return names;
  }

  void make_folders(const std::string& folder) override {
    std::error_code error;
    fs::create_directories(folder, error);
    if (error) fail_on(owner_, "create", folder, error.value());
  }

  void sync_folder(const std::string& folder) override {
    PosixFile(owner_, folder, O_RDONLY | O_DIRECTORY).sync();
  }

  void rename(const std::string& from, const std::string& to) override {
    if (::rename(from.c_str(), to.c_str()) != 0) fail_on(owner_, "rename", from);
  }

  void remove(const std::string& path) override {
    std::error_code error;
    fs::remove_all(path, error);
    if (error.value() == EACCES) {
      open_up(path);
      fs::remove_all(path, error);
    }
    if (error && error.value() != ENOENT) fail_on(owner_, "remove", path, error.value());
  }

  bool is_nearly_full(const std::string& folder) override {
    std::error_code error;
    const fs::space_info space = fs::space(folder, error);
    return !error && space.available < std::min<std::uintmax_t>(space.capacity / 100, 256 * mib);
  }

 private:
  const std::string owner_;
};

}  // namespace

std::unique_ptr<Disk> posix_disk(const std::string& owner) {
  return std::make_unique<PosixDisk>(owner);
}

}  // namespace hh
