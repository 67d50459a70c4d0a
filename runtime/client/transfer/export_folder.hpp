// Exports, in a local folder or in S3; docs/guides/backup.md describes the files.
#pragma once

#include <filesystem>

#include "runtime/client/transfer/image_sender.hpp"

namespace hh {

// Returns once it is durable. A part that one of the `earlier` exports on the same disk has, and
// that is still sound there, becomes a hard link to it. Gives the bytes of the parts that it had to
// `read`.
std::uint64_t write_export(const std::filesystem::path& folder, const Image& image,
                           const ReadPart& read,
                           const std::vector<std::filesystem::path>& earlier = {});

// Folders that follow one another, as one image. Whatever is wrong with them is `invalid`.
class ExportFolders {
 public:
  explicit ExportFolders(const std::vector<std::string>& folders);

  const Image& image() const { return image_; }
  std::string read(const Part& part) const;  // Verified. Thread-safe.

 private:
  struct ListedFile {
    std::filesystem::path path;
    std::string checksum;

    std::string read() const;
  };

  Image read_folder(const std::filesystem::path& folder);

  std::map<PartId, ListedFile> parts_;  // First: reading the image fills it.
  Image image_;
};

}  // namespace hh
