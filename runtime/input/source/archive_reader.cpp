#include "runtime/input/source/archive_reader.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <cerrno>
#include <clocale>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {

ArchiveReader::ArchiveReader(Source& source, std::string_view codec)
    : source_(source), codec_(codec), archive_(archive_read_new(), archive_read_free) {
  archive* const reader = archive_.get();
  if (reader == nullptr) throw std::bad_alloc();
  if (codec == "zip") {
    // The streaming reader would take a file that is cut between two members for a whole one.
    archive_read_support_format_zip_seekable(reader);
  } else {
    if (codec == "bzip2") archive_read_support_filter_bzip2(reader);
    if (codec == "xz") archive_read_support_filter_xz(reader);
    archive_read_support_format_raw(reader);
    archive_read_support_format_empty(reader);
  }
  archive_read_set_read_callback(reader, [](archive*, void* data, const void** out) -> la_ssize_t {
    auto& self = *static_cast<ArchiveReader*>(data);
    try {
      self.in_ = self.source_.read(self.position_, mib);
    } catch (...) {
      self.source_error_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
    self.position_ += std::ssize(self.in_.view());
    *out = self.in_.data();
    return std::ssize(self.in_.view());
  });
  archive_read_set_seek_callback(
      reader, [](archive*, void* data, la_int64_t offset, int whence) -> la_int64_t {
        auto& self = *static_cast<ArchiveReader*>(data);
        if (whence == SEEK_CUR) offset += self.position_;
        if (whence == SEEK_END) offset += static_cast<std::int64_t>(self.source_.size());
        return offset < 0 ? ARCHIVE_FATAL : self.position_ = offset;
      });
  archive_read_set_callback_data(reader, this);
  check_result(archive_read_open1(reader));
  if (codec != "zip" && archive_filter_count(reader) < 2) refuse("it has no whole header");
}

std::optional<std::string> ArchiveReader::next_file() {
  // libarchive gives names in the locale's character set, and none at all if they do not fit.
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const std::unique_ptr<std::remove_pointer_t<locale_t>, locale_t (*)(locale_t)> previous(
      ::uselocale(utf8), ::uselocale);
  for (archive_entry* entry = nullptr;;) {
    const int result = archive_read_next_header(archive_.get(), &entry);
    if (result == ARCHIVE_EOF) return std::nullopt;
    check_result(result);
    if (archive_entry_filetype(entry) == AE_IFDIR) continue;
    const char* const path = archive_entry_pathname(entry);
    if (path == nullptr) refuse("a file has no name");
    path_ = path;
    stated_size_ = archive_entry_size(entry);
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_is_encrypted(entry) != 0) {
      fail(Code::invalid, "{} is encrypted or a link; unpack the archive and publish the folder",
           file_name());
    }
    return path;
  }
}

std::string ArchiveReader::file_name() const { return in_quotes(path_) + " in " + source_.name(); }

std::string_view ArchiveReader::read() {
  const la_ssize_t size = archive_read_data(archive_.get(), out_.data(), out_.size());
  check_result(size);
  // The bzip2 filter stops silently at whatever is not the whole header of another stream.
  if (size == 0 && codec_ != "zip" &&
      std::cmp_less(archive_filter_bytes(archive_.get(), -1), source_.size())) {
    refuse("other bytes follow its end");
  }
  return {out_.data(), static_cast<std::size_t>(size)};
}

void ArchiveReader::check_result(std::int64_t result) const {
  if (source_error_) std::rethrow_exception(source_error_);
  if (result >= 0) return;
  const char* const text = archive_error_string(archive_.get());
  const std::string_view cause = text != nullptr ? text : "";
  // The filters give no errno for it.
  if (archive_errno(archive_.get()) == ENOMEM || fold_case(cause).find("alloc") != cause.npos) {
    fail(Code::busy, "out of memory while reading {}", source_.name());
  }
  refuse(cause);
}

void ArchiveReader::refuse(std::string_view cause) const {
  fail(Code::invalid,
       "{}: the {} data is cut short or damaged ({}); copy or compress the file again",
       source_.name(), codec_, in_quotes(cause));
}

}  // namespace hh
