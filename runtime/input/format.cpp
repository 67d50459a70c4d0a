#include "runtime/input/format.hpp"

#include "runtime/base/error.hpp"
#include "runtime/input/values/dates.hpp"

namespace hh::csv {

bool can_delimit(char c) {
  return static_cast<unsigned char>(c) < 0x80 && c != '"' && !is_line_end(c);
}

Message<schema::ChunkFormat> encode(const Format& format) {
  return Message<schema::ChunkFormat>::build([&](schema::ChunkFormat::Builder root) {
    auto out = root.initCsv();
    out.setDelimiter(static_cast<std::uint8_t>(format.dialect.delimiter));
    out.setQuotes(format.dialect.quotes);
    out.setPadded(format.dialect.padded);
    out.setEscapes(format.dialect.escapes);
    out.setSkipEmptyRows(format.skip_empty_rows);
    out.setFields(format.fields);
    out.setDatePattern(format.spelling.date_pattern);
    out.setTypedCells(format.spelling.typed_cells);
    out.setHeader(as_data(format.header));
    out.setBlankRows(format.blank_rows);
    auto nulls = out.initNulls(format.spelling.nulls.size());
    for (unsigned i = 0; i < nulls.size(); ++i) nulls.set(i, as_data(format.spelling.nulls[i]));
    auto columns = out.initColumns(format.columns.size());
    for (unsigned i = 0; i < columns.size(); ++i) {
      const ColumnFormat& column = format.columns[i];
      columns[i].setField(column.field);
      columns[i].setDecimalComma(column.reading.decimal_mark == ',');
      columns[i].setMonthFirst(column.reading.month_first);
      columns[i].setStrict(column.reading.strict);
      columns[i].setWatch(column.watch);
    }
  });
}

Format decode(schema::ChunkFormat::Reader in, const Schema& table) {
  if (!in.isCsv()) fail(Code::unsupported, "this node cannot read the chunk's format; upgrade it");
  const auto csv = in.getCsv();
  Format format{.dialect = {static_cast<char>(csv.getDelimiter()), csv.getQuotes(), csv.getPadded(),
                            csv.getEscapes()},
                .fields = csv.getFields()};
  if (!can_delimit(format.dialect.delimiter) || format.fields == 0 || format.fields > max_fields ||
      (format.dialect.escapes && format.dialect.quotes) ||
      (format.dialect.padded && format.dialect.delimiter == ' ') ||
      csv.getColumns().size() != table.columns.size() || csv.getNulls().size() > max_null_texts) {
    fail(Code::invalid, "malformed chunk format: it does not fit the table or breaks a limit");
  }
  format.header = view_of(csv.getHeader());
  format.blank_rows = csv.getBlankRows() && format.fields == 1;
  format.skip_empty_rows = csv.getSkipEmptyRows();
  format.spelling.date_pattern = date_pattern(text_of(csv.getDatePattern()));
  format.spelling.typed_cells = csv.getTypedCells();
  for (const auto text : csv.getNulls()) format.spelling.nulls.emplace_back(view_of(text));
  std::vector<bool> taken(format.fields);
  for (const auto column : csv.getColumns()) {
    const std::uint32_t field = column.getField();
    if (field != absent_field) {
      if (field >= format.fields || taken[field]) {
        fail(Code::invalid, "malformed chunk format: field {} is missing or used twice", field);
      }
      taken[field] = true;
    }
    const Reading reading{table.columns[format.columns.size()].type,
                          column.getDecimalComma() ? ',' : '.', column.getMonthFirst(),
                          column.getStrict()};
    format.columns.push_back({field, reading, column.getWatch()});
  }
  return format;
}

Message<schema::ChunkReport> encode(const Findings& findings) {
  return Message<schema::ChunkReport>::build([&](schema::ChunkReport::Builder out) {
    out.setShapes(kj::arrayPtr(findings.shapes.data(), findings.shapes.size()));
    out.setBlankLines(findings.blank_lines);
    if (!findings.problem) return;
    auto problem = out.initProblem();
    problem.setCause(findings.problem->cause);
    problem.setLine(findings.problem->line);
    problem.setField(findings.problem->field);
    problem.setValue(as_data(findings.problem->value));
    problem.setShapes(findings.problem->shapes);
  });
}

Findings decode(schema::ChunkReport::Reader in, std::size_t columns) {
  if (in.getShapes().size() != columns) {
    fail(Code::corrupt, "a node reported on {} columns of {}", in.getShapes().size(), columns);
  }
  Findings findings{.blank_lines = in.getBlankLines()};
  for (const Shapes shapes : in.getShapes()) findings.shapes.push_back(shapes);
  if (in.hasProblem()) {
    const auto problem = in.getProblem();
    findings.problem = {problem.getCause(), problem.getLine(), problem.getField(),
                        std::string(view_of(problem.getValue())), problem.getShapes()};
  }
  return findings;
}

}  // namespace hh::csv
