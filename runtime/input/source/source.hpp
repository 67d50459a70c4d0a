// The bytes of the input's files, read at any offset.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/base/bytes.hpp"

namespace hh {

namespace s3 {
class ObjectReader;
}
class OpenFile;
class RunningDigest;

// One unlinked temporary file, made on first use, for all that cannot be read twice where it is.
class Spool {
 public:
  void append(std::string_view bytes);
  void copy_to(const std::string& path) const;  // Replaces that file's content.
  std::uint64_t size() const { return size_; }
  const std::shared_ptr<OpenFile>& file() const { return file_; }

 private:
  std::shared_ptr<OpenFile> file_;
  std::uint64_t size_ = 0;
};

class Source {
 public:
  // "-" is stdin. That, other pipes and small objects in S3 are read to their end now.
  Source(std::string path, Spool& spool);

  const std::string& name() const { return name_; }  // For messages.
  const std::string& path() const { return path_; }
  std::uint64_t size() const { return range_.size; }

  // Shorter only at the end. Throws if the file has changed since this Source was made.
  Bytes read(std::uint64_t offset, std::size_t size);
  void close();  // Until the next read: an input may have more files than a process may open.

  // From now on the content is what `fill`, which may read the old content, adds to the spool.
  void replace(Spool& spool, const std::function<void()>& fill);

  // A copy that is named as a file in this archive. Its content is still to be replace()d.
  Source member(const std::string& entry);

  std::string digest();  // Of the original content. Reads what has not been read in sequence.

 private:
  void open_object(Spool& spool);
  void read_file(std::uint64_t offset, const Buffer& buffer);
  void check_unchanged() const;
  void digest_more(std::uint64_t offset, std::string_view bytes);

  std::string path_;
  std::string name_;
  std::shared_ptr<OpenFile> file_;
  // With neither of these, the content is in the spool.
  std::optional<struct stat> original_;
  std::shared_ptr<s3::ObjectReader> object_;
  ByteRange range_;
  std::shared_ptr<RunningDigest> running_;
  std::uint64_t digested_ = 0;
  std::string digest_;
};

}  // namespace hh
