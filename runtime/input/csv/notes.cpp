#include "runtime/input/csv/notes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "runtime/base/text.hpp"
#include "runtime/input/csv/examine.hpp"
#include "runtime/input/note_list.hpp"
#include "runtime/input/values/dates.hpp"
#include "runtime/input/values/values.hpp"

namespace hh::csv {
namespace {

// These are read only if --date-format names them, since the century would be a guess.
constexpr std::array<std::string_view, 7> short_year_patterns{
    "%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%m-%y", "%m-%d-%y", "%d-%b-%y", "%d %b %y"};

// The first values of a text column, and the first that is only text.
struct TextTally {
  static constexpr std::size_t enough = 50;

  void add(const Grid& grid, const Format& format, std::size_t field) {
    const GridColumn values = grid.column(field);
    std::string scratch;
    for (std::size_t row = 0; row < grid.rows() && (seen < enough || odd.empty()); ++row) {
      const Shapes shapes = written_shapes(values[row], format, scratch);
      if (!has(shapes, shape::typed | shape::text)) continue;
      ++seen;
      if (!proves_text(shapes)) {
        ++typed;
      } else {
        if (has(shapes, shape::text) && !proves_text(shapes & ~shape::text) &&
            has(shapes, shape::typed))
          ++text_cells;
        if (odd.empty()) odd = in_quotes(values[row].substr(0, 40));
        add_odd(trim(unquote(values[row], format.dialect, scratch).text));
      }
    }
  }

  void add_odd(std::string_view text) {
    if (const auto moment = parse_moment(cut_to_microseconds(text), "", false)) {
      ++fine_times;
      zoned |= has(moment->shapes, shape::zone);
    }
    for (std::size_t i = 0; i < short_years.size(); ++i) {
      if (parse_moment(text, short_year_patterns[i], false)) ++short_years[i];
    }
  }

  // Why the column is text, if it nearly has another type.
  std::optional<std::string> note(const std::string& column) const {
    if (odd.empty()) return std::nullopt;
    if (typed + fine_times == seen) {
      return fmt::format("text, since {} is finer than a microsecond; --types {} cuts off the rest",
                         odd, in_quotes(column + (zoned ? "=timestamptz" : "=timestamp")));
    }
    if (typed + text_cells == seen) {
      return fmt::format("text, since the sheet stores {} as text; --types converts it", odd);
    }
    std::string patterns;
    for (std::size_t i = 0; i < short_years.size(); ++i) {
      if (typed + short_years[i] < seen) continue;
      patterns += (patterns.empty() ? "" : " or ") + in_quotes(short_year_patterns[i]);
    }
    if (!patterns.empty()) {
      return fmt::format("text, since {} has no century; --date-format {} reads it as a date", odd,
                         patterns);
    }
    if (2 * typed <= seen) return std::nullopt;
    return fmt::format("text because of values such as {}; see --null and --types", odd);
  }

  std::size_t seen = 0;
  std::size_t typed = 0;
  std::size_t text_cells = 0;  // Of a sheet, which look like numbers or booleans.
  std::string odd;
  std::size_t fine_times = 0;
  bool zoned = false;
  std::array<std::size_t, short_year_patterns.size()> short_years{};  // The values that fit each.
};

bool has_empty_row(const Grid& grid, const Format& format) {
  for (std::size_t row = 0; row < grid.rows(); ++row) {
    const auto empty = [&](const ColumnFormat& column) {
      return grid.column(column.field)[row].empty();
    };
    if (std::ranges::all_of(format.columns, empty)) return true;
  }
  return false;
}

bool ends_with_total(const Grid& grid, const Format& format) {
  if (grid.rows() == 0) return false;
  std::string scratch;
  const Field first = unquote(grid.column(0)[grid.rows() - 1], format.dialect, scratch);
  const std::string label = fold_case(trim(first.text).substr(0, 12));
  return label == "total" || label == "totals" || label == "grand total" || label == "sum";
}

}  // namespace

std::vector<std::string> file_notes(std::span<const File> files) {
  NoteList notes;
  for (const File& file : files) {
    for (const std::string& note : file.head.notes) notes.add(note, file.source.name());
    if (file.escaped_quotes) {
      notes.add("inside quotes, backslashes are read as escapes; --escapes overrides",
                file.source.name());
    }
  }
  return notes.lines();
}

std::vector<std::string> column_notes(const Columns& columns, std::span<const Decision> decisions,
                                      std::span<const Shapes> shapes,
                                      const Conventions& conventions) {
  NoteList notes;
  for (std::size_t i = 0; i < decisions.size(); ++i) {
    const Reading& reading = decisions[i].reading;
    const std::string subject = "column " + in_quotes(columns.names[i]);
    if (reading.type.kind == Kind::string) {
      if (!columns.rules[i].type && !proves_text(shapes[i]) && has(shapes[i], shape::rounded)) {
        notes.add(
            "text, since float64 would change some digits; --types can make it a decimal, such as "
            "decimal(38,18), or float64",
            subject);
      }
      if (has(shapes[i], shape::null_word)) {
        notes.add("values such as NA or NULL are kept as text; --null makes them NULL", subject);
      }
    } else if (decisions[i].from_memory && is_moment(reading.type)) {
      notes.add(fmt::format("dates have the {} first, as in the table's earlier files; "
                            "--date-format overrides",
                            reading.month_first ? "month" : "day"),
                subject);
    } else if (decisions[i].from_memory) {
      notes.add(fmt::format("the decimal mark is '{}', as in the table's earlier files; "
                            "--decimal-mark overrides",
                            reading.decimal_mark),
                subject);
    } else if (!conventions.decimal_mark && reading.decimal_mark == ',') {
      notes.add("read with decimal commas; --decimal-mark overrides", subject);
    } else if (!conventions.decimal_mark && has(shapes[i], shape::comma_or_group)) {
      notes.add("1,234 is read as 1234; --decimal-mark overrides", subject);
    } else if (!conventions.month_first && has(shapes[i], shape::day_first | shape::month_first)) {
      notes.add(fmt::format("dates have the {} first", reading.month_first ? "month" : "day"),
                subject);
    } else if (reading.type.kind == Kind::timestamptz && has(shapes[i], shape::no_zone)) {
      notes.add("times with no zone are read as UTC", subject);
    }
  }
  return notes.lines();
}

std::vector<std::string> sample_notes(std::span<const Window> windows, std::span<const File> files,
                                      const FormatOfFile& format_of, const Columns& columns) {
  NoteList notes;
  std::vector<TextTally> tallies(columns.names.size());
  bool empty_rows = false;
  for (std::size_t w = 0; w < windows.size(); ++w) {
    const File& file = files[windows[w].file];
    const Format format = format_of(file);
    const Grid grid(windows[w].text, format);
    for (std::size_t i = 0; i < tallies.size(); ++i) {
      if (columns.rules[i].type || format.columns[i].reading.type.kind != Kind::string) continue;
      tallies[i].add(grid, format, format.columns[i].field);
    }
    if (!empty_rows && has_empty_row(grid, format)) {
      empty_rows = true;
      notes.add(
          "lines with only delimiters are kept, as rows of NULLs; --skip-blank-lines leaves them "
          "out",
          file.source.name());
    }
    const bool last = w + 1 == windows.size() || windows[w + 1].file != windows[w].file;
    if (last && ends_with_total(grid, format)) {
      notes.add("a line that looks like a total is kept as a row", file.source.name());
    }
  }
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    if (const auto note = tallies[i].note(columns.names[i])) {
      notes.add(*note, "column " + in_quotes(columns.names[i]));
    }
  }
  return notes.lines();
}

}  // namespace hh::csv
