#include "runtime/client/transfer/export_target.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <mutex>
#include <random>
#include <set>

#include "runtime/base/text.hpp"
#include "runtime/meta/catalog/data_folder.hpp"
#include "runtime/s3/objects.hpp"

namespace hh {
namespace {

namespace fs = std::filesystem;

constexpr const char* draft_file = "SHA256SUMS.new";

// Only what an export writes, with the file that it writes first and renames last.
bool is_unfinished_export(const fs::path& folder) {
  if (!fs::is_regular_file(folder / draft_file)) return false;
  const std::set<fs::path> own{draft_file, export_image_file, "parts"};
  const auto is_own = [&](const fs::path& entry) { return own.contains(entry.filename()); };
  const auto disk = posix_disk();
  return std::ranges::all_of(fs::directory_iterator(folder), is_own) &&
         list_ids<PartId>(*disk, folder / "parts", ".parquet").size() ==
             disk->list(folder / "parts").size();
}

// It replaces an interrupted export, which the lock tells from a running one.
class LocalTarget final : public ExportTarget {
 public:
  explicit LocalTarget(fs::path folder)
      : folder_(std::move(folder)), lock_(lock_folder(folder_, "export")) {
    check_free_for_export(folder_);
    for (const char* name : {"parts", export_image_file, draft_file}) disk_->remove(folder_ / name);
    draft_ = disk_->create(folder_ / draft_file);
    disk_->sync_folder(folder_);
    disk_->make_folders(folder_ / "parts");
  }

  void write(const std::string& name, std::string_view bytes) override {
    const auto file = disk_->create(folder_ / name);
    file->write(0, bytes);
    file->sync();
  }

  void finish(std::string_view sums) override {
    disk_->sync_folder(folder_ / "parts");
    draft_->write(0, sums);
    draft_->sync();
    disk_->rename(folder_ / draft_file, folder_ / export_sums_file);
    disk_->sync_folder(folder_);
    disk_->sync_folder(folder_ / "..");
  }

 private:
  const fs::path folder_;
  const http::Fd lock_;
  const std::unique_ptr<Disk> disk_ = posix_disk();
  std::shared_ptr<File> draft_;
};

void check_no_objects_but(const std::string& own, const fs::path& folder) {
  s3::list(folder, s3::Depth::all_files, [&](const s3::Entry& entry) {
    if (entry.name == own) return;
    if (entry.name.starts_with(draft_file)) {
      fail(Code::conflict,
           "another export is writing to {}, or was interrupted there; name another folder, or "
           "remove this one's objects",
           folder.string());
    }
    fail(Code::invalid, "{} is not empty: it has {}; an export needs a new or empty folder",
         folder.string(), in_quotes(entry.name));
  });
}

// S3 has no locks. So each export writes a claim of its own and then looks for any other object:
// of two that begin together, at least one gives up. None removes what another has written.
class S3Target final : public ExportTarget {
 public:
  explicit S3Target(fs::path folder) : folder_(std::move(folder)) {}

  ~S3Target() override {
    try {
      // The claim was first, and goes last.
      for (; !to_remove_.empty(); to_remove_.pop_back()) s3::remove(folder_ / to_remove_.back());
    } catch (...) {  // NOLINT(bugprone-empty-catch): some keys may not remove, and that is safe.
    }
  }

  void claim() {
    std::random_device random;
    const std::string name = fmt::format("{}.{:08x}{:08x}", draft_file, random(), random());
    write(name, "");
    check_no_objects_but(name, folder_);
  }

  void write(const std::string& name, std::string_view bytes) override {
    s3::write(folder_ / name, bytes);
    const std::lock_guard guard(mutex_);
    to_remove_.push_back(name);
  }

  void finish(std::string_view sums) override {
    // Even a write that fails may have arrived, so from here on the parts stay, and so does the
    // claim unless all is well.
    const std::string claim = std::exchange(to_remove_, {}).front();
    s3::write(folder_ / export_sums_file, sums);
    to_remove_ = {claim};
  }

 private:
  const fs::path folder_;
  std::mutex mutex_;
  std::vector<std::string> to_remove_;
};

}  // namespace

std::unique_ptr<ExportTarget> ExportTarget::begin(const fs::path& folder) {
  if (!s3::is_url(folder.native())) return std::make_unique<LocalTarget>(folder);
  auto target = std::make_unique<S3Target>(folder);
  target->claim();
  return target;
}

void check_free_for_export(const fs::path& folder) {
  if (s3::is_url(folder.native())) return check_no_objects_but("", folder);
  check_local_folder(folder, "export");
  if (!folder.empty() && !fs::exists(folder)) return;
  if (fs::is_directory(folder) && (fs::is_empty(folder) || is_unfinished_export(folder))) return;
  fail(Code::invalid, "{} is not empty, or no folder; an export needs a new or empty one",
       folder.string());
}

void check_local_folder(const fs::path& folder, std::string_view work) {
  const std::size_t scheme = folder.native().find("://");
  if (scheme == std::string::npos || folder.native().find('/') < scheme) return;
  fail(Code::invalid, "this {} cannot use {}://; name a local folder, and copy that", work,
       folder.native().substr(0, scheme));
}

http::Fd lock_folder(const fs::path& folder, std::string_view work) {
  check_local_folder(folder, work);
  fs::create_directories(folder);
  http::Fd lock(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock) fail_errno("cannot open " + folder.string());
  // Some network file systems have no locks, which is no reason to refuse.
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    fail(Code::conflict, "another {} is writing to {}", work, folder.string());
  return lock;
}

}  // namespace hh
