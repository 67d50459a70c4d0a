#include "runtime/input/csv/columns.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/input/note_list.hpp"

namespace hh::csv {
namespace {

[[noreturn]] void refuse_head(const File& file, std::string_view message) {
  fail(Code::invalid, "{}: {}", file.input.place(file.head.first_line), message);
}

std::size_t sure_fields(const CsvHead& head) { return head.fields - head.spare_fields; }

// Whether a spare field could be a column: it cannot if only the rows have it.
std::size_t possible_fields(const CsvHead& head) {
  return head.names.empty() ? head.fields : head.names.size();
}

std::vector<std::string> field_names(const File& file, const InputOptions& options,
                                     bool with_spare) {
  const CsvHead& head = file.head;
  if (!options.columns.empty()) {
    if (options.columns.size() > head.fields || options.columns.size() < sure_fields(head)) {
      refuse_head(file, fmt::format("there are {} columns, but --columns names {}",
                                    sure_fields(head), options.columns.size()));
    }
    return options.columns;
  }
  std::vector<std::string> written = head.names;
  written.resize(with_spare ? possible_fields(head) : sure_fields(head));
  return unique_names(written);
}

// The last columns may be missing, if the table got them later.
void match_by_position(File& file, const ColumnMatcher& matcher) {
  const std::size_t columns = matcher.names().size();
  std::size_t present = columns;
  while (present > file.head.fields && matcher.may_lack(present - 1)) --present;
  if (present > file.head.fields || present < sure_fields(file.head)) {
    refuse_head(file, fmt::format("there are {} columns, but {} has {}; check --delimiter",
                                  sure_fields(file.head), matcher.owner(), columns));
  }
  file.field_of_column.resize(present);
  std::iota(file.field_of_column.begin(), file.field_of_column.end(), 0);
  file.field_of_column.resize(columns, absent_field);
}

void add_columns_of(const File& file, const std::vector<std::string>& given,
                    ColumnMatcher& matcher) {
  matcher.add_new(given);
  if (matcher.names().size() > max_columns) {
    refuse_head(file, fmt::format("with this file there are more columns than the limit of {}",
                                  format_count(max_columns)));
  }
}

// A file that shares no column with those before it has another table, or no header.
void require_shared_column(const File& file, const std::vector<std::string>& given,
                           const ColumnMatcher& matcher) {
  const auto known = [&](const auto& name) { return matcher.index().find(name).has_value(); };
  if (std::ranges::any_of(given, known)) return;
  refuse_head(file, fmt::format("the header has none of the columns of the files before it, such "
                                "as {}; publish it to another table, or pass --no-header to match "
                                "columns by position",
                                in_quotes(matcher.names().front())));
}

// Of those that name theirs.
std::vector<std::string> columns_of_all_files(std::span<File> files, const InputOptions& options,
                                              const Spelling& spelling, const NameIndex& expected,
                                              bool keep_spare) {
  ColumnMatcher all({}, "");
  for (File& file : files) {
    file.head = read_head(file.input, options, spelling, expected);
    file.source.close();
    if (file.head.names.empty() && options.columns.empty()) continue;
    const std::vector<std::string> given = field_names(file, options, keep_spare);
    if (!all.names().empty()) require_shared_column(file, given, all);
    add_columns_of(file, given, all);
    file.head.names = {};
  }
  return all.names();
}

// A spare field counts only if a column has its name.
void match_by_name(File& file, const InputOptions& options, const ColumnMatcher& matcher) {
  std::vector<std::string> given = field_names(file, options, true);
  while (given.size() > sure_fields(file.head) && !matcher.index().find(given.back()))
    given.pop_back();
  try {
    file.field_of_column = matcher.present_fields(given);
  } catch (const Error& error) {
    refuse_head(file, std::string(error.what()) +
                          (options.columns.empty() ? "; --no-header matches by position" : ""));
  }
}

// A column may be missing from some files, but from all only if the table got it later.
std::vector<std::string> settle_absences(std::span<File> files, const ColumnMatcher& matcher) {
  const std::vector<std::string>& names = matcher.names();
  for (File& file : files) file.field_of_column.resize(names.size(), absent_field);
  std::vector<std::string> found;
  NoteList notes;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto lacking = std::ranges::count(
        files, absent_field, [&](const File& file) { return file.field_of_column[i]; });
    if (lacking < std::ssize(files)) found.push_back(names[i]);
    if (lacking == 0) continue;
    notes.add(absence_note(lacking, files.size()), "column " + in_quotes(names[i]));
  }
  try {
    matcher.fields_of(found);
  } catch (const Error& error) {
    refuse_head(files.front(), error.what());
  }
  return notes.lines();
}

}  // namespace

Columns match_columns(std::span<File> files, const InputOptions& options, const Spelling& spelling,
                      const Target& target, bool keep_spare) {
  Columns columns;
  ColumnMatcher matcher(target, files.front().source.name());
  const NameIndex named(options.columns);
  if (target.replaces_columns()) {
    const auto all = columns_of_all_files(files, options, spelling, matcher.index(), keep_spare);
    if (!all.empty()) matcher.add_new(all);
  }
  bool guessed_no_header = false;
  for (File& file : files) {
    file.head =
        read_head(file.input, options, spelling, matcher.names().empty() ? named : matcher.index());
    file.source.close();
    const CsvHead& head = file.head;
    const bool has_names = !head.names.empty() || !options.columns.empty();
    const bool first = &file == files.data();
    if (has_names ? target.takes_new_columns() : first && !target.table) {
      const std::vector<std::string> given = field_names(file, options, keep_spare);
      if (first) {
        if (options.columns.empty()) columns.notes = rename_notes(head.names, given);
        guessed_no_header = !target.table && head.names.empty();
      } else {
        require_shared_column(file, given, matcher);
      }
      add_columns_of(file, given, matcher);
    }
    if (has_names) {
      match_by_name(file, options, matcher);
    } else if (options.no_header || guessed_no_header || matcher.index().find("column1") == 0) {
      match_by_position(file, matcher);
    } else {
      refuse_head(file, fmt::format("this is a row, not a header with the columns of {}; "
                                    "--no-header matches columns by position",
                                    matcher.owner()));
    }
    file.head.names = {};  // Many wide files would fill the memory.
  }
  std::ranges::move(settle_absences(files, matcher), std::back_inserter(columns.notes));
  columns.names = matcher.names();
  columns.rules = column_rules(columns.names, options, target);
  return columns;
}

}  // namespace hh::csv
