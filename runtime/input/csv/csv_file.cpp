#include "runtime/input/csv/csv_file.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/input/messages.hpp"

namespace hh::csv {

Bytes File::read_records(std::uint64_t offset, std::uint64_t lines, std::size_t size) {
  if (auto records = try_read_records(offset, size)) return *std::move(records);
  refuse_long_record(lines);
}

void File::refuse_long_record(std::uint64_t lines) const {
  fail(Code::invalid, "{}: {}", input.place(lines + 1), long_record_message());
}

std::optional<Bytes> File::try_read_records(std::uint64_t offset, std::size_t size) {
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
    if (size >= most) return std::nullopt;
  }
}

}  // namespace hh::csv
