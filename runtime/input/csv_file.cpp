#include "runtime/input/csv_file.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/input/encoding.hpp"
#include "runtime/input/file_kind.hpp"
#include "runtime/input/messages.hpp"

namespace hh::csv {

File::File(std::string path, const InputOptions& options, Spool& spool)
    : source(std::move(path), spool) {
  refuse_other_formats(source);
  encoding = choose_encoding(source.read(0, 4 * kib).view(), options.encoding);
  if (!encoding.empty() && !names_utf8(encoding)) convert_to_utf8(source, encoding, spool);
  source.close();
}

bool File::try_windows_1252(Spool& spool) {
  if (!encoding.empty()) return false;
  const bool western = looks_like_windows_1252(source);
  encoding = western ? "Windows-1252" : "UTF-8";
  if (western) convert_to_utf8(source, encoding, spool);
  source.close();
  return western;
}

Bytes File::read_records(std::uint64_t offset, std::uint64_t lines, std::size_t size) {
  constexpr std::size_t most = max_record_bytes + 4;  // With the longest line end and what follows.
  for (;; size = std::min(2 * size, most)) {
    Bytes bytes = source.read(offset, size);
    if (offset + bytes.size() == source.size()) {
      source.close();
      return bytes;
    }
    if (const std::size_t whole = whole_records_size(bytes.view(), head.dialect)) {
      return bytes.slice(0, whole);
    }
    if (size >= most) {
      fail(Code::invalid, "{} line {}: {}", source.name(), lines + 1, long_record_message());
    }
  }
}

}  // namespace hh::csv
