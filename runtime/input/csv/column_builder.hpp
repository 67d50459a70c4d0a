#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "runtime/input/csv/grid.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh::json {
class TextColumn;
}

namespace hh::csv {

// Parses fields straight into an Arrow array.
class ColumnBuilder {
 public:
  // For exactly `rows` rows. If they are text, they take at most `text_bytes` as written.
  ColumnBuilder(const ColumnFormat& column, std::size_t rows, std::size_t text_bytes);

  // Appends `field` of the given rows. A value that does not fit becomes NULL and sets failed().
  void append(const Grid& grid, const Format& format, std::size_t field,
              std::span<const std::uint32_t> rows);

  bool failed() const { return failed_; }
  Shapes shapes() const { return shapes_; }
  std::shared_ptr<arrow::Array> finish() &&;

 private:
  struct Source;

  template <class Stored, class ReadPlain>
  void append_values(const Source& source, ReadPlain read_plain);
  template <class Stored>
  Stored read_slowly(std::string_view written, const Format& format, std::size_t index);
  template <std::size_t Width>
  void append_text(const Source& source);
  std::size_t copy_slowly(std::string_view written, const Format& format, std::size_t index,
                          char* out);
  void append_nested(const Source& source);
  void set_null(std::size_t index);

  Reading reading_;
  bool watch_;
  std::size_t capacity_;
  std::size_t size_ = 0;
  std::int64_t nulls_ = 0;
  Buffer validity_;  // Made at the first NULL.
  Buffer values_;    // For text, the offsets. For booleans, a byte each until finish().
  Buffer text_;
  std::shared_ptr<json::TextColumn> nested_;  // Stands in for the buffers.
  Shapes shapes_ = 0;
  bool failed_ = false;
  std::string scratch_;
};

}  // namespace hh::csv
