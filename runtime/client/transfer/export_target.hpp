// Where an export's files go: a local folder, or one in S3. Either way, the list of checksums comes
// last, so that an interrupted export is never taken for a whole one.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "runtime/model/table/part.hpp"
#include "runtime/net/http/socket.hpp"

namespace hh {

constexpr const char* export_image_file = "table.json";
constexpr const char* export_sums_file = "SHA256SUMS";

// Thread-safe. While it lives, no other export can begin in its folder.
class ExportTarget {
 public:
  static std::unique_ptr<ExportTarget> begin(const std::filesystem::path& folder);
  virtual ~ExportTarget() = default;

  virtual void write(const std::string& name, std::string_view bytes) = 0;
  virtual void finish(std::string_view sums) = 0;  // Returns once all of it is durable.
};

void check_free_for_export(const std::filesystem::path& folder);  // Throws `invalid`.

// Throws `invalid` for a URL, which would otherwise become a local folder with a strange name.
void check_local_folder(const std::filesystem::path& folder, std::string_view work);
// Makes a local folder if need be, and keeps other such `work` out until the result goes.
http::Fd lock_folder(const std::filesystem::path& folder, std::string_view work);

}  // namespace hh
