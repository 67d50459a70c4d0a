// An .xlsx workbook is a zip archive of XML files: one lists the sheets, one has the cells' number
// formats, one has the texts that cells refer to, and each sheet has its own.
#pragma once

#include <string>
#include <vector>

#include "runtime/input/excel/sheet_values.hpp"
#include "runtime/input/excel/xml_reader.hpp"

namespace hh::xlsx {

constexpr std::uint64_t max_sheet_bytes = 2 * gib;
constexpr std::uint64_t max_shared_bytes = 256 * mib;  // Of each other file; it is kept in memory.

// Whether this is the zip archive of an office program, which is no folder of inputs.
bool is_office_file(Source& source);

// Gathers the runs of a text, without the phonetic guides of Japanese.
struct RichText {
  void start(std::string_view tag) { phonetic |= tag == "rPh"; }
  void end(std::string_view tag, std::string_view content);

  std::string text;
  bool phonetic = false;
};

// All that is needed to read one sheet. Throws `invalid` if the workbook is damaged.
class Workbook {
 public:
  // With no `sheet`, takes the only one that has values. `source` must outlive this.
  Workbook(Source& source, const std::string& sheet);

  void read_sheet(const XmlHandlers& handlers) const;

  const std::string& sheet_name() const { return sheet_.name; }
  bool days_from_1904() const { return days_from_1904_; }
  bool awaits_calculation() const { return awaits_calculation_; }
  std::string_view shared_text(std::string_view index) const;
  NumberFormat format_of(std::string_view style) const;

  std::uint32_t number_in(std::string_view text) const;
  [[noreturn]] void refuse(std::string_view damage) const;

 private:
  struct Part {
    std::string name;  // Of a sheet; or the id of a link.
    std::string kind;  // Such as "styles".
    std::string path;
  };

  void read_part(const std::string& path, std::uint64_t most_bytes,
                 const XmlHandlers& handlers) const;
  std::vector<Part> links_from(const std::string& path) const;
  std::vector<Part> read_sheet_list(const std::string& path, const std::vector<Part>& links);
  std::vector<Part> those_with_values(std::vector<Part> sheets) const;
  Part choose(std::vector<Part> sheets, const std::string& wanted) const;
  void read_styles(const std::string& path);
  void read_shared_texts(const std::string& path);

  Source& source_;
  Part sheet_;
  bool days_from_1904_ = false;
  bool awaits_calculation_ = false;
  std::vector<NumberFormat> formats_;  // By style.
  std::string texts_;
  std::vector<std::uint32_t> text_starts_{0};  // And the end of the last.
};

}  // namespace hh::xlsx
