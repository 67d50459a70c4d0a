#pragma once

#include <optional>
#include <string>

#include "hippos/input_options.hpp"
#include "runtime/input/excel/sheet.hpp"
#include "runtime/input/source/source.hpp"

namespace hh {

enum class FileKind : std::uint8_t { csv, json, parquet, orc, arrow_file, arrow_stream };

// One file of the input: decompressed, recognised by its content and, if it is text, in UTF-8.
class InputFile {
 public:
  // Throws `invalid` for a format that cannot be read. `spool` must outlive this.
  InputFile(Source content, const InputOptions& options, Spool& spool);

  Spool& spool() const { return spool_; }  // For a reader that rewrites the source.

  std::string format_name() const;              // "CSV", "JSON (gzip)"
  std::string place(std::uint64_t line) const;  // For messages: "'a.csv' line 3".

  Source source;
  FileKind kind = FileKind::csv;
  std::string encoding;              // Empty while UTF-8 is only assumed.
  std::optional<xlsx::Sheet> sheet;  // If the file was a workbook. It is CSV now.

 private:
  Spool& spool_;
  std::string_view codec_;
};

}  // namespace hh
