#include "runtime/client/transfer/export_folder.hpp"

#include <sstream>

#include "runtime/base/checksum.hpp"
#include "runtime/client/transfer/export_target.hpp"
#include "runtime/client/transfer/parallel.hpp"
#include "runtime/meta/catalog/data_folder.hpp"
#include "runtime/meta/image/image_json.hpp"
#include "runtime/model/types/json_depth.hpp"
#include "runtime/parquet/part_index.hpp"
#include "runtime/s3/objects.hpp"

namespace hh {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t sum_digits = 64;
constexpr int max_image_depth = 16;

// Made of the id alone, so that no export can name a file outside its folder.
std::string part_file(PartId id) { return "parts/" + id.hex() + ".parquet"; }

std::optional<Bytes> read_export_file(const fs::path& path) {
  return s3::is_url(path.native()) ? s3::read(path) : read_whole(*posix_disk(), path);
}

std::map<std::string, std::string> read_sums(const fs::path& folder) {
  const auto text = read_export_file(folder / export_sums_file);
  if (!text)
    fail(Code::invalid, "{} has no {}, so it is not an export, or not a whole one", folder.string(),
         export_sums_file);
  std::map<std::string, std::string> sums;
  std::istringstream lines{std::string(text->view())};
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (line.size() > sum_digits + 2)
      sums[line.substr(sum_digits + 2)] = line.substr(0, sum_digits);
  }
  return sums;
}

// Its checksum, if it is that very part and could be linked.
std::optional<std::string> link_if_sound(const fs::path& from, const fs::path& to,
                                         const Part& part) {
  try {
    const auto bytes = read_whole(*posix_disk(), from);
    if (!bytes || bytes->size() != part.bytes) return std::nullopt;
    verify_part(part, [&](ByteRange range) { return bytes->slice(range.offset, range.size); });
    std::error_code no_links;
    fs::create_hard_link(from, to, no_links);
    if (no_links) fs::copy_file(from, to);
    posix_disk()->open(to)->sync();
    return sha256_hex(bytes->view());
  } catch (const Error& error) {
    if (error.code() != Code::corrupt) throw;
    return std::nullopt;
  }
}

}  // namespace

std::uint64_t write_export(const fs::path& folder, const Image& image, const ReadPart& read,
                           const std::vector<fs::path>& earlier) {
  const auto target = ExportTarget::begin(folder);
  std::mutex mutex;
  std::map<std::string, std::string> sums;
  const auto note = [&](const std::string& name, std::string sum) {
    const std::lock_guard guard(mutex);
    sums[name] = std::move(sum);
  };
  const auto write = [&](const std::string& name, std::string_view bytes) {
    target->write(name, bytes);
    note(name, sha256_hex(bytes));
  };
  std::atomic<std::uint64_t> bytes_read = 0;
  for_each_part(image.parts, [&](const Part& part) {
    const std::string name = part_file(part.id);
    for (const fs::path& other : earlier) {
      if (auto sum = link_if_sound(other / name, folder / name, part))
        return note(name, std::move(*sum));
    }
    write(name, read(part));
    bytes_read += part.bytes;
  });
  write(export_image_file, image_json(image, PartDetail::all).dump(1) + "\n");

  std::string lines;
  for (const auto& [name, sum] : sums) lines += fmt::format("{}  {}\n", sum, name);
  target->finish(lines);
  return bytes_read;
}

std::string ExportFolders::ListedFile::read() const {
  const auto bytes = read_export_file(path);
  if (!bytes) fail(Code::invalid, "{} is missing; copy the export again", path.string());
  if (sha256_hex(bytes->view()) != checksum) {
    fail(Code::invalid, "{} is damaged: it fails its checksum in {}; copy the export again",
         path.string(), export_sums_file);
  }
  return std::string(bytes->view());
}

Image ExportFolders::read_folder(const fs::path& folder) {
  const auto sums = read_sums(folder);
  const auto listed = [&](const std::string& name) {
    const auto sum = sums.find(name);
    if (sum == sums.end())
      fail(Code::invalid, "{} has no checksum for {}; copy the export again",
           (folder / export_sums_file).string(), name);
    return ListedFile{folder / name, sum->second};
  };
  const std::string text = listed(export_image_file).read();
  Image image;
  try {
    check_json_depth(text, "it", max_image_depth);
    image = image_from(nlohmann::json::parse(text, nullptr, false), PartDetail::all);
  } catch (const Error& error) {
    throw error.within((folder / export_image_file).string());
  }
  for (const Part& part : image.parts) parts_[part.id] = listed(part_file(part.id));
  return image;
}

ExportFolders::ExportFolders(const std::vector<std::string>& folders)
    : image_(read_folder(folders.at(0))) {
  for (const std::string& folder : std::span(folders).subspan(1)) {
    Image later = read_folder(folder);
    try {
      image_ = combined(std::move(image_), std::move(later));
    } catch (const Error& error) {
      throw error.within(folder);
    }
  }
}

std::string ExportFolders::read(const Part& part) const { return parts_.at(part.id).read(); }

}  // namespace hh
