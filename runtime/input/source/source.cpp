#include "runtime/input/source/source.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <tuple>

#include "runtime/base/error.hpp"
#include "runtime/base/ids.hpp"
#include "runtime/base/text.hpp"
#include "runtime/s3/object_reader.hpp"

namespace hh {

class OpenFile {
 public:
  // Takes the result of open() or the like.
  OpenFile(int descriptor, std::string_view purpose) : descriptor_(descriptor) {
    if (descriptor < 0) fail_errno(purpose);
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { ::close(descriptor_); }

  int descriptor() const { return descriptor_; }
  struct stat status() const {
    struct stat status{};
    if (::fstat(descriptor_, &status) != 0) fail_errno("cannot examine an input file");
    return status;
  }

 private:
  int descriptor_;
};

class RunningDigest {
 public:
  RunningDigest() { XXH3_128bits_reset(&state_); }
  void add(std::string_view bytes) { XXH3_128bits_update(&state_, bytes.data(), bytes.size()); }
  std::string hex() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(&state_);
    return id_to_hex(hash.high64, hash.low64);
  }

 private:
  XXH3_state_t state_{};
};

namespace {

std::shared_ptr<OpenFile> open_for_reading(const std::string& path, const std::string& name) {
  const std::string purpose = "cannot open " + name;
  return std::make_shared<OpenFile>(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                : ::open(path.c_str(), O_RDONLY | O_CLOEXEC),
                                    purpose);
}

void drain(const OpenFile& pipe, const std::string& name, Spool& spool) {
  const Buffer buffer(mib);
  for (;;) {
    const ssize_t count = ::read(pipe.descriptor(), buffer.data(), buffer.size());
    if (count == 0) return;
    if (count > 0) {
      spool.append({buffer.data(), static_cast<std::size_t>(count)});
    } else if (errno == EAGAIN) {  // Whoever shares stdin may have made it non-blocking.
      pollfd readable{.fd = pipe.descriptor(), .events = POLLIN};
      ::poll(&readable, 1, -1);
    } else if (errno != EINTR) {
      fail_errno("cannot read " + name);
    }
  }
}

void write_all(const OpenFile& file, std::string_view bytes, std::string_view purpose) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file.descriptor(), bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_errno(purpose);
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

}  // namespace

void Spool::append(std::string_view bytes) {
  if (!file_) {
    const char* folder = std::getenv("TMPDIR");
    std::string path = folder != nullptr && *folder != '\0' ? folder : "/tmp";
    const std::string purpose = "cannot make a temporary file in " + path + " (set TMPDIR)";
    path += "/hh-input-XXXXXX";
    file_ = std::make_shared<OpenFile>(::mkostemp(path.data(), O_CLOEXEC), purpose);
    ::unlink(path.c_str());
  }
  write_all(*file_, bytes, "cannot keep a temporary copy of the input (set TMPDIR)");
  size_ += bytes.size();
}

void Spool::copy_to(const std::string& path) const {
  const std::string purpose = "cannot write " + in_quotes(path);
  const OpenFile out(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), purpose);
  const Buffer buffer(mib);
  for (off_t done = 0; std::cmp_less(done, size_);) {
    const ssize_t count = ::pread(file_->descriptor(), buffer.data(), buffer.size(), done);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail_errno(purpose);
    write_all(out, {buffer.data(), static_cast<std::size_t>(count)}, purpose);
    done += count;
  }
  if (::fsync(out.descriptor()) != 0 && errno != EINVAL) fail_errno(purpose);  // A pipe cannot be.
}

Source::Source(std::string path, Spool& spool)
    : path_(std::move(path)), name_(path_ == "-" ? "standard input" : in_quotes(path_)) {
  if (s3::is_url(path_)) {
    open_object(spool);
    return;
  }
  const auto file = open_for_reading(path_, name_);
  const struct stat status = file->status();
  if (S_ISDIR(status.st_mode)) fail(Code::invalid, "{} is a folder, not a file", name_);
  if (path_ != "-" && S_ISREG(status.st_mode) && status.st_size > 0) {
    original_ = status;
    range_.size = static_cast<std::uint64_t>(status.st_size);
    return;
  }
  if (path_ != "-" && !S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode) &&
      path_ != "/dev/stdin") {
    fail(Code::invalid, "{} is neither a file nor a pipe", name_);
  }
  range_.offset = spool.size();
  drain(*file, name_, spool);
  range_.size = spool.size() - range_.offset;
  file_ = spool.file();
}

void Source::open_object(Spool& spool) {
  object_ = std::make_shared<s3::ObjectReader>(path_);
  range_.size = object_->size();
  // Each file is opened several times, and for a small one the requests cost more than the bytes.
  if (range_.size <= s3::ObjectReader::block_bytes)
    replace(spool, [&] { spool.append(read(0, range_.size).view()); });
}

Bytes Source::read(std::uint64_t offset, std::size_t size) {
  Buffer buffer(std::min<std::uint64_t>(size, range_.size - std::min(offset, range_.size)));
  if (object_) {
    object_->read(offset, buffer);
  } else {
    read_file(offset, buffer);
  }
  Bytes bytes = std::move(buffer).freeze();
  digest_more(offset, bytes.view());
  return bytes;
}

void Source::read_file(std::uint64_t offset, const Buffer& buffer) {
  if (!file_ && original_) file_ = open_for_reading(path_, name_);
  for (std::size_t done = 0; done < buffer.size();) {
    const ssize_t count = ::pread(file_->descriptor(), buffer.data() + done, buffer.size() - done,
                                  static_cast<off_t>(range_.offset + offset + done));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_errno("cannot read " + name_);
    if (count == 0) {
      check_unchanged();
      fail(Code::io, "{} ends before its stated size", name_);
    }
    done += static_cast<std::size_t>(count);
  }
  check_unchanged();  // Afterwards, because a write sets the time before it changes the bytes.
}

void Source::close() {
  if (original_) file_.reset();
  if (object_) object_->forget_blocks();
}

void Source::check_unchanged() const {
  if (!original_) return;
  const auto identity = [](const struct stat& status) {
    return std::tuple(status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                      status.st_mtim.tv_nsec);
  };
  if (identity(file_->status()) != identity(*original_)) {
    fail(Code::invalid, "{} changed while it was being read; publish it once it is complete",
         name_);
  }
}

void Source::replace(Spool& spool, const std::function<void()>& fill) {
  const std::uint64_t start = spool.size();
  fill();
  digest();
  range_ = {start, spool.size() - start};
  file_ = spool.file();
  original_.reset();
  if (object_) std::exchange(object_, nullptr)->forget_blocks();  // A copy may still have it.
}

Source Source::member(const std::string& entry) {
  digest();  // Once for all members.
  Source copy = *this;
  copy.path_ += '/' + entry;
  copy.name_ = in_quotes(entry) + " in " + name_;
  return copy;
}

void Source::digest_more(std::uint64_t offset, std::string_view bytes) {
  if (!digest_.empty() || offset > digested_ || offset + bytes.size() < digested_) return;
  if (!running_) running_ = std::make_shared<RunningDigest>();
  running_->add(bytes.substr(digested_ - offset));
  digested_ = offset + bytes.size();
  if (digested_ == range_.size) digest_ = std::exchange(running_, nullptr)->hex();
}

std::string Source::digest() {
  while (digest_.empty()) read(digested_, mib);
  return digest_;
}

}  // namespace hh
