#include "runtime/input/csv/head.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/input/csv/escapes.hpp"
#include "runtime/input/csv/top.hpp"
#include "runtime/input/messages.hpp"
#include "runtime/input/source/encoding.hpp"
#include "runtime/input/values/values.hpp"

namespace hh::csv {
namespace {

// Excel's way to name the delimiter.
std::optional<char> take_sep_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.substr(0, 8).find_first_of("\r\n"));
  const std::string_view bare =
      line.size() == 7 && line.starts_with('"') && line.ends_with('"') ? line.substr(1, 5) : line;
  if (bare.size() != 5 || fold_case(bare.substr(0, 4)) != "sep=" || !can_delimit(bare[4])) {
    return std::nullopt;
  }
  drop_line(text);
  return bare[4];
}

class HeadReader {
 public:
  HeadReader(InputFile& file, const InputOptions& options, const TopHints& hints)
      : file_(file), source_(file.source), options_(options), hints_(hints) {}

  CsvHead read() {
    find_top();
    const Record& first = top_.records.front();
    head_.dialect = top_.dialect;
    head_.first_line = line_of(first.text.data());
    if (first.text.size() > max_record_bytes) refuse(first.text.data(), long_record_message());
    const bool has_header =
        !options_.no_header && (options_.header || starts_with_header(top_, hints_));
    count_fields(has_header);
    if (has_header) read_names(first);
    // UTF-16 with no byte-order mark can be valid UTF-8.
    if (options_.encoding.empty() && first.text.find('\0') != std::string_view::npos) {
      refuse(first.text.data(), not_utf8_message(first.text.substr(0, 60)));
    }
    head_.second_table_line = find_second_table();
    if (options_.escapes.empty() && top_.dialect.delimiter == '\t') {
      if (auto note = check_for_escapes(source_)) head_.notes.push_back(*std::move(note));
    }

    // The data starts at its first character, so that no line end is split.
    std::string_view data(first.text.data() + (has_header ? first.text.size() : 0),
                          bytes_.data() + bytes_.size());
    head_.blank_rows = head_.fields == 1 && !options_.skip_blank_lines;
    if (!head_.blank_rows) {
      while (!data.empty() && is_line_end(data.front())) data.remove_prefix(1);
    } else if (has_header) {
      drop_line(data);
    } else {
      data = {table_start_, data.data() + data.size()};
    }
    head_.data_offset = static_cast<std::uint64_t>(data.data() - bytes_.data());
    head_.lines_before_data = line_of(data.data()) - 1;
    add_notes(has_header);
    return std::move(head_);
  }

 private:
  // Reads more until there are enough records to go by.
  void find_top() {
    constexpr std::size_t most_for_guessing = 4 * mib;
    constexpr std::size_t most = max_record_bytes + mib;
    for (std::size_t size = 16 * kib;; size = size < 16 * mib ? 4 * size : most) {
      bytes_ = {};
      bytes_ = source_.read(0, size);
      const bool whole = bytes_.size() == source_.size();
      std::string_view text = bytes_.view();
      if (text.starts_with(utf8_byte_order_mark)) text.remove_prefix(utf8_byte_order_mark.size());
      for (std::size_t i = 0; i < options_.skip_lines.value_or(0) && drop_line(text);) ++i;
      const auto named = take_sep_line(text);
      table_start_ = text.data();
      hints_.delimiter = options_.delimiter ? options_.delimiter : named;
      top_ = guess_top(text, whole, hints_);
      const std::size_t records = top_.records.size() + top_.titles.size();
      if (records == records_for_guessing ||
          (records > 0 && (whole || size >= most_for_guessing))) {
        return;
      }
      if (whole)
        fail(Code::invalid, "{} is empty: it has neither a header nor rows", source_.name());
      if (size == most) refuse(text.data(), long_record_message());
    }
  }

  void count_fields(bool has_header) {
    const Record& first = top_.records.front();
    const std::span<const Record> rows = std::span(top_.records).subspan(has_header ? 1 : 0);
    const auto ends_blank = [&](const Record& record) {
      return trim(record.fields.back()).empty();
    };
    std::size_t fields = first.fields.size();
    if (!rows.empty() && has_header) {
      // A trailing delimiter on the rows alone, or on the header alone.
      const auto longer = [&](const Record& row) {
        return row.fields.size() == fields + 1 && ends_blank(row);
      };
      const auto shorter = [&](const Record& row) { return row.fields.size() == fields - 1; };
      if (std::ranges::all_of(rows, longer)) {
        ++fields;
      } else if (ends_blank(first) && std::ranges::all_of(rows, shorter)) {
        --fields;
      }
    }
    head_.fields = static_cast<std::uint32_t>(fields);
    if (fields >= first.fields.size()) head_.spare_fields = count_spare_fields(has_header);
    // Unnamed, empty columns show that a spreadsheet saved cells that had only been formatted. In
    // other files such a line may be a row of NULLs, as `hh scan` writes one.
    const bool has_unused_cells = has_header && head_.spare_fields > 0 && ends_blank(first);
    head_.skip_empty_rows = fields > 1 && (has_unused_cells || options_.skip_blank_lines);
    if (fields > max_fields || fields - head_.spare_fields > max_columns) {
      refuse(first.text.data(),
             fmt::format("there are more columns than the limit of {}", format_count(max_columns)));
    }
  }

  // With no header, only one: the others may be columns that are empty so far.
  std::uint32_t count_spare_fields(bool has_header) const {
    const auto is_blank = [&](std::size_t field) {
      return std::ranges::all_of(top_.records, [&](const Record& record) {
        const bool counts = record.fields.size() == head_.fields || &record == top_.records.data();
        return !counts || field >= record.fields.size() || trim(record.fields[field]).empty();
      });
    };
    const std::uint32_t most = std::min(head_.fields - 1, has_header ? head_.fields : 1);
    std::uint32_t spare = 0;
    while (spare < most && is_blank(head_.fields - 1 - spare)) ++spare;
    return spare;
  }

  // Such as the transactions below a statement's summary.
  std::uint64_t find_second_table() const {
    const auto other = std::ranges::find_if(
        top_.records.begin() + 1, top_.records.end(),
        [&](const Record& record) { return record.fields.size() != head_.fields; });
    if (other == top_.records.end() || other + 1 == top_.records.end()) return 0;
    const std::string_view above = other[-1].text;
    const std::uint64_t line = line_of(other->text.data());
    const bool set_apart = line > line_of(above.data() + above.size()) + 1;
    return set_apart && other[1].fields.size() == other->fields.size() ? line : 0;
  }

  void read_names(const Record& header) {
    std::string scratch;
    for (std::size_t i = 0; i < std::min<std::size_t>(header.fields.size(), head_.fields); ++i) {
      const Field field = unquote(header.fields[i], top_.dialect, scratch);
      const char* place = header.fields[i].data();
      if (field.fault) refuse(place, quote_message(*field.fault, field.text));
      if (!is_utf8(field.text) || field.text.find('\0') != std::string_view::npos) {
        refuse(place, not_utf8_message(field.text));
      }
      if (field.text.size() > max_name_bytes) {
        refuse(place, fmt::format("a column's name is over the limit of {} bytes; if the file has "
                                  "no header, pass --no-header",
                                  format_count(max_name_bytes)));
      }
      head_.names.emplace_back(trim(field.text));
    }
    if (header.text.size() <= 4 * kib) head_.header = header.text;
  }

  void add_notes(bool has_header) {
    const char delimiter = top_.dialect.delimiter;
    if (!options_.delimiter && delimiter != ',') {
      head_.notes.push_back("the delimiter is " +
                            (delimiter == '\t' ? "a tab" : in_quotes({&delimiter, 1})));
    }
    if (!options_.delimiter && head_.fields == 1 &&
        top_.records.back().text.find_first_of(";|\t") != std::string_view::npos) {
      head_.notes.emplace_back(
          "read as one column; if it has more, see --delimiter and --skip-lines");
    }
    if (head_.skip_empty_rows && !options_.skip_blank_lines) {
      head_.notes.emplace_back(
          "empty columns with no name at the end, and lines with only delimiters, are left out");
    }
    if (top_.dialect.padded) head_.notes.emplace_back("the spaces after delimiters are dropped");
    if (!top_.titles.empty()) {
      head_.notes.push_back(fmt::format(
          "skipped the title above the header on line {}, which starts {}; --skip-lines overrides",
          head_.first_line, in_quotes(top_.titles.front().text.substr(0, 60))));
    }
    if (!has_header && !options_.no_header) {
      head_.notes.emplace_back("the first line is read as a row; if it holds names, pass --header");
    }
    if (has_header && !options_.header && !options_.columns.empty()) {
      head_.notes.emplace_back(
          "the first line is read as a header, which --columns replaces; if it is a row, pass "
          "--no-header");
    }
  }

  std::uint64_t line_of(const char* place) const {
    return 1 + count_line_ends({bytes_.data(), place});
  }

  [[noreturn]] void refuse(const char* place, std::string_view message) const {
    fail(Code::invalid, "{}: {}", file_.place(line_of(place)), message);
  }

  const InputFile& file_;
  Source& source_;
  const InputOptions& options_;
  TopHints hints_;
  Bytes bytes_;
  const char* table_start_ = nullptr;  // In `bytes_`, before any title or blank line.
  Top top_;
  CsvHead head_;
};

}  // namespace

CsvHead read_head(InputFile& file, InputOptions options, const Spelling& spelling,
                  const NameIndex& expected) {
  if (file.sheet) {  // Its dialect is known, whatever that of the other files is.
    options.delimiter = ',';
    options.no_quotes = false;
    options.escapes = "none";
    options.skip_blank_lines = true;
  }
  const bool escapes = options.escapes == "postgres";
  const TopHints hints{.quotes = !options.no_quotes && !escapes,
                       .escapes = escapes,
                       .may_have_titles = !options.skip_lines && !options.no_header,
                       .spelling = spelling,
                       .expected = expected};
  return HeadReader(file, options, hints).read();
}

}  // namespace hh::csv
