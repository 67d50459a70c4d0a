#include "runtime/input/csv/examine.hpp"

#include <simdjson.h>

#include "runtime/input/json/json_builder.hpp"
#include "runtime/input/values/plain_values.hpp"
#include "runtime/input/values/values.hpp"

namespace hh::csv {
namespace {

struct Checks {
  bool encoding = false;
  bool types = false;
};

std::optional<Cause> check_field(const Field& field, const ColumnFormat* column,
                                 const Spelling& spelling, Checks checks) {
  if (field.fault) return field.fault;
  if (column != nullptr && column->reading.type.kind == Kind::binary) return std::nullopt;
  if (checks.encoding && !is_valid_utf8(field.text)) return Cause::NOT_UTF8;
  if (column == nullptr) {
    return trim(field.text).empty() ? std::nullopt : std::optional(Cause::SPARE_VALUE);
  }
  const Reading& reading = column->reading;
  if (!checks.types || holds_bytes(reading.type)) return std::nullopt;
  const bool fits =
      is_nested(reading.type)
          ? json::TextColumn(reading).append(field, spelling)
          : parse_value(field, shapes_of(field, spelling), reading, spelling).has_value();
  return fits ? std::nullopt : std::optional(Cause::MISFIT);
}

std::optional<Problem> find_problem(const Grid& grid, const Format& format, bool check_types) {
  const Checks checks{.encoding = !is_valid_utf8(grid.text()), .types = check_types};
  std::vector<const ColumnFormat*> column_of_field(format.fields);
  for (const ColumnFormat& column : format.columns) {
    if (column.field != absent_field) column_of_field[column.field] = &column;
  }

  std::optional<Problem> first = grid.problem();
  std::size_t rows = grid.rows();  // Those above the first problem so far.
  std::string scratch;
  for (std::size_t index = 0; index < format.fields; ++index) {
    const ColumnFormat* column = column_of_field[index];
    const bool every_value = checks.encoding || checks.types || column == nullptr;
    if (!every_value && grid.plain_quotes()) continue;
    const GridColumn values = grid.column(index);
    for (std::size_t row = 0; row < rows; ++row) {
      const Field field = unquote(values[row], format.dialect, scratch);
      if (const auto cause = check_field(field, column, format.spelling, checks)) {
        first = grid.problem_at(values[row].data(), *cause, index, field.text);
        first->shapes = shapes_of(field, format.spelling);
        rows = row;
      }
    }
  }
  return first;
}

}  // namespace

bool is_valid_utf8(std::string_view text) {
  return simdjson::validate_utf8(text.data(), text.size());
}

Shapes written_shapes(std::string_view written, const Format& format, std::string& scratch) {
  if (written.empty()) return 0;
  if (format.spelling.nulls.empty() && format.spelling.date_pattern.empty() &&
      !format.spelling.typed_cells) {
    PlainNumber number;
    std::int32_t days = 0;
    std::int64_t micros = 0;
    if (const Shapes shapes = read_plain_number(written, '.', number)) return shapes;
    if (const Shapes shapes = read_plain_date(written, days)) return shapes;
    if (const Shapes shapes = read_plain_timestamp(written, micros)) return shapes;
  }
  return shapes_of(unquote(written, format.dialect, scratch), format.spelling);
}

std::vector<Shapes> survey(const Grid& grid, const Format& format) {
  std::vector<Shapes> found;
  std::string scratch;
  for (const ColumnFormat& column : format.columns) {
    const bool is_text = holds_bytes(column.reading.type);
    const GridColumn values = grid.column(column.field);
    Shapes shapes = 0;
    for (std::size_t row = 0; row < grid.rows(); ++row) {
      if (is_text && (!column.watch || proves_text(shapes))) break;
      shapes |= written_shapes(values[row], format, scratch);
    }
    found.push_back(shapes);
  }
  return found;
}

std::optional<Problem> first_flaw(const Grid& grid, const Format& format) {
  return find_problem(grid, format, false);
}

std::optional<Problem> first_problem(const Grid& grid, const Format& format) {
  return find_problem(grid, format, true);
}

}  // namespace hh::csv
