#include "runtime/input/columns.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh::csv {
namespace {

std::string listed(const std::vector<std::string>& names) {
  constexpr std::size_t most_listed = 40;
  std::string list;
  for (std::size_t i = 0; i < std::min(names.size(), most_listed); ++i) {
    list += (i == 0 ? "" : ", ") + in_quotes(names[i]);
  }
  return names.size() > most_listed ? list + ", ..." : list;
}

[[noreturn]] void refuse_head(const File& file, std::string_view message) {
  fail(Code::invalid, "{} line {}: {}", file.source.name(), file.head.first_line, message);
}

std::size_t sure_fields(const Head& head) { return head.fields - (head.spare_field ? 1 : 0); }

// Whether a spare field could be a column: it cannot if only the rows have it.
std::size_t possible_fields(const Head& head) {
  return head.names.empty() ? head.fields : head.names.size();
}

std::vector<std::string> field_names(const File& file, const InputOptions& options,
                                     bool with_spare) {
  const Head& head = file.head;
  if (!options.columns.empty()) {
    if (options.columns.size() != head.fields && options.columns.size() != sure_fields(head)) {
      refuse_head(file, fmt::format("there are {} columns, but --columns names {}",
                                    sure_fields(head), options.columns.size()));
    }
    return options.columns;
  }
  std::vector<std::string> written = head.names;
  written.resize(with_spare ? possible_fields(head) : sure_fields(head));
  return unique_names(written);
}

void note_renames(const Head& head, Columns& columns) {
  constexpr std::size_t most_notes = 10;
  for (std::size_t i = 0; i < std::min(head.names.size(), columns.names.size()); ++i) {
    if (head.names[i] == columns.names[i]) continue;
    if (columns.notes.size() == most_notes) {
      columns.notes.emplace_back("more columns are named in the same way");
      return;
    }
    columns.notes.push_back(
        fmt::format("column {} {}, so it is named {}", i + 1,
                    head.names[i].empty() ? "has no name" : "repeats " + in_quotes(head.names[i]),
                    in_quotes(columns.names[i])));
  }
}

void match_by_position(File& file, const std::vector<std::string>& names, std::string_view owner) {
  if (names.size() != file.head.fields && names.size() != sure_fields(file.head)) {
    refuse_head(file, fmt::format("there are {} columns, but {} has {}; check --delimiter",
                                  sure_fields(file.head), owner, names.size()));
  }
  file.field_of_column.resize(names.size());
  std::iota(file.field_of_column.begin(), file.field_of_column.end(), 0);
}

void match_by_name(File& file, const std::vector<std::string>& given,
                   const std::vector<std::string>& names, const NameIndex& index,
                   std::string_view owner) {
  constexpr std::uint16_t none = UINT16_MAX;
  file.field_of_column.assign(names.size(), none);
  for (std::size_t field = 0; field < given.size(); ++field) {
    const auto column = index.find(given[field]);
    if (!column && field >= sure_fields(file.head)) continue;
    if (!column) {
      refuse_head(file, fmt::format("{} has no column {}, only {}; --columns renames the input's "
                                    "columns, and --no-header matches them by position",
                                    owner, in_quotes(given[field]), listed(names)));
    }
    if (file.field_of_column[*column] != none) {
      refuse_head(file, fmt::format("two columns match {}; rename them with --columns",
                                    in_quotes(names[*column])));
    }
    file.field_of_column[*column] = static_cast<std::uint16_t>(field);
  }
  if (const auto missing = std::ranges::find(file.field_of_column, none);
      missing != file.field_of_column.end()) {
    refuse_head(file, fmt::format("column {} of {} is missing; add it, even if it is empty",
                                  in_quotes(names[missing - file.field_of_column.begin()]), owner));
  }
}

std::vector<ColumnRule> column_rules(const std::vector<std::string>& names,
                                     const InputOptions& options,
                                     const std::optional<Schema>& table) {
  std::vector<ColumnRule> rules(names.size());
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if (table) {
      rules[i].type = table->columns[i].type;
    } else if (options.all_text) {
      rules[i].type = Type{Kind::string};
    }
  }
  const NameIndex index(names);
  for (const auto& [name, written_type] : options.types) {
    const auto column = index.find(name);
    if (!column) {
      fail(Code::invalid, "--types names {}, but the columns are {}", in_quotes(name),
           listed(names));
    }
    const Type type = parse_type(written_type);
    ColumnRule& rule = rules[*column];
    if ((table || !rule.strict) && rule.type != type) {
      fail(Code::invalid, "--types makes {} {}, but it is already {}", in_quotes(name),
           type_name(type), type_name(rule.type.value_or(type)));
    }
    rule = {type, false};
  }
  return rules;
}

}  // namespace

Columns match_columns(std::span<File> files, const InputOptions& options, const Spelling& spelling,
                      const std::optional<Schema>& table, bool keep_spare) {
  Columns columns;
  if (table) {
    for (const Column& column : table->columns) columns.names.push_back(column.name);
  }
  NameIndex index(table ? columns.names : options.columns);
  const std::string owner = table ? "the table" : files.front().source.name();
  bool guessed_no_header = false;
  for (File& file : files) {
    file.head = read_head(file.source, options, spelling, index);
    file.source.close();
    const Head& head = file.head;
    if (columns.names.empty()) {
      columns.names = field_names(file, options, keep_spare);
      if (options.columns.empty()) note_renames(head, columns);
      index = NameIndex(columns.names);
      guessed_no_header = head.names.empty();
    }
    if (!head.names.empty() || !options.columns.empty()) {
      match_by_name(file, field_names(file, options, true), columns.names, index, owner);
    } else if (options.no_header || guessed_no_header || index.find("column1") == 0) {
      match_by_position(file, columns.names, owner);
    } else {
      refuse_head(file, fmt::format("this is a row, not a header with the columns of {}; "
                                    "--no-header matches columns by position",
                                    owner));
    }
    file.head.names = {};  // Many wide files would fill the memory.
  }
  columns.rules = column_rules(columns.names, options, table);
  return columns;
}

}  // namespace hh::csv
