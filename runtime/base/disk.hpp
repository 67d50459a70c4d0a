// The file system, as an interface so that tests can fail it. All calls block; failures are thrown
// as `io`, except that open() and size() of a missing file throw `not_found`. Nothing is durable
// until it is synced.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <span>
#include "runtime/base/bytes.hpp"

namespace hh {

// Thread-safe.
class File {
 public:
  virtual ~File() = default;
  virtual std::uint64_t size() = 0;
  virtual Bytes read(ByteRange range) = 0;  // Throws `corrupt` if the file is too short.
  // A hint to begin reading these from the disk together, so that read() does not wait for each.
  virtual void start_reads(std::span<const ByteRange> /*ranges*/) {}
  virtual void write(std::uint64_t offset, std::string_view bytes) = 0;
  virtual void start_sync() = 0;  // A hint to begin writing back, so that sync() is short.
  virtual void sync() = 0;
  // A hint that it will not be read soon, so that the memory which caches it is the next to be
  // used.
  virtual void uncache() {}
};

class Disk {
 public:
  virtual ~Disk() = default;
  virtual std::shared_ptr<File> open(const std::string& path) = 0;
  virtual std::shared_ptr<File> create(const std::string& path) = 0;  // It must not exist.
  virtual std::uint64_t size(const std::string& path) = 0;
  virtual std::vector<std::string> list(const std::string& folder) = 0;  // Empty if it is missing.
  virtual void make_folders(const std::string& folder) = 0;
  virtual void sync_folder(const std::string& folder) = 0;
  virtual void rename(const std::string& from, const std::string& to) = 0;
  virtual void remove(const std::string& path) = 0;  // With its contents; it may be missing.
  virtual bool is_nearly_full(const std::string& folder) = 0;
};

// Errors name `owner`, since every machine of a cluster tends to use the same paths.
std::unique_ptr<Disk> posix_disk(const std::string& owner = "");

}  // namespace hh
