// libarchive, reading a Source.
#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/input/source/source.hpp"

struct archive;

namespace hh {

// All methods throw `invalid` if the data is damaged or cut short.
class ArchiveReader {
 public:
  // `codec` is "zip", or else "bzip2" or "xz", which hold one file with no name.
  ArchiveReader(Source& source, std::string_view codec);
  ArchiveReader(const ArchiveReader&) = delete;
  ArchiveReader& operator=(const ArchiveReader&) = delete;

  std::optional<std::string> next_file();  // Its path. Folders are left out.
  std::string_view read();  // More of that file, valid until the next call. Empty at its end.

  // Of that file.
  std::string file_name() const;  // For messages.
  std::uint64_t stated_size() const { return stated_size_; }

  [[noreturn]] void refuse(std::string_view cause) const;  // As damaged.

 private:
  void check_result(std::int64_t result) const;

  Source& source_;
  std::string_view codec_;
  std::int64_t position_ = 0;
  std::string path_;
  std::uint64_t stated_size_ = 0;
  Bytes in_;
  Buffer out_{mib};
  std::exception_ptr source_error_;  // An exception cannot pass through C.
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace hh
