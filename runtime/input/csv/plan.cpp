#include "runtime/input/csv/plan.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/input/csv/escapes.hpp"
#include "runtime/input/csv/examine.hpp"
#include "runtime/input/csv/notes.hpp"
#include "runtime/input/csv/sieve.hpp"
#include "runtime/input/messages.hpp"
#include "runtime/input/values/dates.hpp"
#include "runtime/input/values/values.hpp"

namespace hh::csv {
namespace {

void merge(std::vector<Shapes>& into, const std::vector<Shapes>& more) {
  for (std::size_t i = 0; i < into.size(); ++i) into[i] |= more[i];
}

}  // namespace

Plan::Plan(const InputFiles& files, const InputOptions& options)
    : options_(options),
      spelling_{options_.nulls, date_pattern(options_.date_format)},
      conventions_{options_.decimal_mark, puts_month_first(spelling_.date_pattern)} {
  for (InputFile* file : files) files_.emplace_back(*file);
  for (File& file : files_) {
    if (file.input.sheet) continue;
    file.may_escape_quotes = options_.escapes.empty() && !options_.no_quotes;
    if (options_.escapes == "spark") double_escaped_quotes(file.source, file.input.spool());
  }
}

void Plan::match(const Target& target) {
  target_ = target;
  conventions_.remembered = target.notation;
  start_over();
}

Format Plan::format_of(const File& file) const {
  Format format{file.head.dialect, file.head.fields, {}, spelling_};
  if (!options_.all_text && file.head.fields > 1) format.header = file.head.header;
  format.spelling.typed_cells = file.input.sheet.has_value();
  format.blank_rows = file.head.blank_rows;
  format.skip_empty_rows = file.head.skip_empty_rows;
  format.columns.reserve(decisions_.size());
  for (std::size_t i = 0; i < decisions_.size(); ++i) {
    const bool watch = !columns_.rules[i].type && !proves_text(proven_[i]);
    format.columns.push_back({file.field_of_column[i], decisions_[i].reading, watch});
  }
  return format;
}

FormatOfFile Plan::formats() const {
  return [this](const File& file) { return format_of(file); };
}

Batch Plan::sample() const { return parse_windows(windows_, files_, formats(), schema_); }

std::vector<std::string> Plan::notes() const {
  std::vector<std::string> notes = file_notes(files_);
  const auto add = [&](const std::vector<std::string>& more) {
    notes.insert(notes.end(), more.begin(), more.end());
  };
  add(columns_.notes);
  add(inferred_types_note(schema_, columns_.rules));
  add(column_notes(columns_, decisions_, proven_, conventions_));
  add(sample_notes(windows_, files_, formats(), columns_));
  if (has_blank_lines_ && !options_.skip_blank_lines) {
    notes.emplace_back(
        "with one column, blank lines are rows that hold NULL; --skip-blank-lines leaves them out");
  }
  return notes;
}

Notation Plan::notation() const {
  Notation shown = notation_shown(proven_, columns_.rules, conventions_);
  // A sheet's numbers have a point here, whatever its author writes.
  if (std::ranges::any_of(files_, [](const File& file) { return file.input.sheet.has_value(); }))
    shown.decimal_point = false;
  return shown;
}

bool Plan::accept(InputPosition start, const Findings& findings) {
  if (pending_ != Pending::nothing) return false;
  merge(proven_, findings.shapes);
  has_blank_lines_ |= findings.blank_lines > 0;
  const auto& problem = findings.problem;
  if (problem && problem->cause != Cause::MISFIT) {
    if (!cure(start, *problem)) refuse(start, *problem);
    pending_ = Pending::new_start;
  } else if (!holds(decisions_from(true))) {
    pending_ = Pending::new_readings;
  } else if (problem) {
    // A window that was not rows after all may have led to the reading that failed.
    const auto& fields = files_[start.file].field_of_column;
    const auto column =
        static_cast<std::size_t>(std::ranges::find(fields, problem->field) - fields.begin());
    if (column == fields.size() ||
        decisions_from(false)[column].reading == decisions_[column].reading) {
      if (column < fields.size() && columns_.rules[column].provisional)
        throw Outgrown{columns_.names[column]};
      refuse(start, *problem);
    }
    pending_ = Pending::new_readings;
  }
  return pending_ == Pending::nothing;
}

bool Plan::confirm() {
  all_seen_ = true;
  const std::vector<Decision> decisions = decisions_from(false);
  refuse_ambiguity(decisions);
  if (!holds(decisions)) pending_ = Pending::new_readings;
  return pending_ == Pending::nothing;
}

// The first surprise is taken at its word. After a second, all rows are looked at here, which is
// slower than one more publish on a large cluster but ends the restarts.
void Plan::revise() {
  const Pending pending = std::exchange(pending_, Pending::nothing);
  if (pending == Pending::nothing) return;
  const bool again = std::exchange(revised_, true);
  if (pending == Pending::new_start) start_over();
  if (!all_seen_ && (again || (pending == Pending::new_readings && holds(decisions_from(true))))) {
    while (!learn_from_all_rows()) start_over();
  }
  adopt(decisions_from(true));
}

void Plan::start_over() {
  do {
    windows_.clear();
    columns_ = match_columns(files_, options_, spelling_, target_, keep_spare_);
    conventions_.delimiter = files_.front().head.dialect.delimiter;
    for (const File& file : files_) {
      const char delimiter = file.head.dialect.delimiter;
      if (delimiter == ';' || conventions_.delimiter == ',') conventions_.delimiter = delimiter;
    }
    proven_.assign(columns_.names.size(), 0);
    guessed_ = proven_;
    all_seen_ = false;
    pending_ = Pending::nothing;
    adopt(decisions_from(false));
    // A row cannot be rejected on a guess.
  } while (!(sifts() ? learn_from_all_rows() : learn_from_sample()));
  if (sifts()) windows_ = take_windows(files_, formats(), true);
  adopt(decisions_from(true));
}

// Returns false if the files must be matched again.
bool Plan::learn_from_sample() {
  windows_ = take_windows(files_, formats(), false);
  std::uint64_t unseen = 0;
  for (const File& file : files_) unseen += file.data_bytes();
  for (const Window& window : windows_) {
    File& file = files_[window.file];
    const Format format = format_of(file);
    const Grid grid(window.text, format);
    if (const auto flaw = first_flaw(grid, format)) {
      if (!window.at_top) continue;
      const InputPosition start{window.file, file.head.data_offset, file.head.lines_before_data};
      if (!cure(start, *flaw)) refuse(start, *flaw);
      return false;
    }
    merge(window.at_top ? proven_ : guessed_, survey(grid, format));
    if (window.at_top) unseen -= window.text.size();
  }
  all_seen_ = unseen == 0;
  return true;
}

template <class Visit>
bool Plan::visit_all_rows(Visit visit) {
  for (std::size_t index = 0; index < files_.size(); ++index) {
    File& file = files_[index];
    InputPosition at{index, file.head.data_offset, file.head.lines_before_data};
    Sieve sieve(file, Sieve::Mesh::flaws);
    while (at.offset < file.source.size()) {
      constexpr std::size_t size = 256 * kib;
      const Format format = format_of(file);
      const auto [text, flaw] = sifts() ? sieve.next(at, format, size)
                                        : Sieve::Piece{file.read_records(at.offset, at.line, size)};
      if ((!flaw || may_cure(file, *flaw)) && !visit(at, Grid(text, format), format)) return false;
      advance(at, text);
    }
  }
  return true;
}

// Returns false if the files must be matched again.
bool Plan::learn_from_all_rows() {
  all_seen_ = visit_all_rows([this](InputPosition at, const Grid& grid, const Format& format) {
    if (const auto flaw = first_flaw(grid, format)) {
      if (cure(at, *flaw)) return false;
      if (!sifts()) refuse(at, *flaw);
      files_[at.file].may_escape_quotes = false;  // Or the next pass would stop here again.
      return false;
    }
    merge(proven_, survey(grid, format));
    return true;
  });
  return all_seen_;
}

bool Plan::may_cure(const File& file, const Problem& problem) const {
  if (may_be_escaped_quote(problem)) return file.may_escape_quotes;
  return problem.cause == Cause::SPARE_VALUE && !keep_spare_ && target_.takes_new_columns();
}

// Changes the guess that made this a problem, if there is one.
bool Plan::cure(InputPosition start, const Problem& problem) {
  if (!may_cure(files_[start.file], problem)) return false;
  if (problem.cause == Cause::SPARE_VALUE) return keep_spare_ = true;
  if (!adopt_escaped_quotes(files_[start.file], EscapesFound::quotes)) return false;
  // One program wrote them all, and each would otherwise cost a restart.
  for (File& file : files_) adopt_escaped_quotes(file, EscapesFound::backslashes);
  return true;
}

std::vector<Decision> Plan::decisions_from(bool with_guesses) const {
  std::vector<Shapes> shapes = proven_;
  if (with_guesses && !all_seen_) merge(shapes, guessed_);
  return decide(shapes, columns_.rules, conventions_);
}

bool Plan::holds(const std::vector<Decision>& decisions) const {
  return std::ranges::equal(decisions, decisions_, {}, &Decision::reading, &Decision::reading);
}

void Plan::adopt(std::vector<Decision> decisions) {
  decisions_ = std::move(decisions);
  std::vector<Type> types;
  types.reserve(decisions_.size());
  for (const Decision& decision : decisions_) types.push_back(decision.reading.type);
  schema_ = schema_for(target_, columns_.names, types);
  if (all_seen_) refuse_ambiguity(decisions_);
}

void Plan::refuse_ambiguity(const std::vector<Decision>& decisions) {
  const auto open = std::ranges::find_if(decisions, &Decision::ambiguous);
  if (open == decisions.end()) return;
  const auto column = static_cast<std::size_t>(open - decisions.begin());
  std::string scratch;
  visit_all_rows([&](InputPosition at, const Grid& grid, const Format& format) {
    const GridColumn values = grid.column(format.columns[column].field);
    for (std::size_t row = 0; row < grid.rows(); ++row) {
      if (!has(written_shapes(values[row], format, scratch), open->ambiguous)) continue;
      fail(Code::invalid, "{}, column {}: {}",
           files_[at.file].input.place(at.line + 1 +
                                       count_line_ends({grid.text().data(), values[row].data()})),
           in_quotes(columns_.names[column]),
           ambiguity_message(unquote(values[row], format.dialect, scratch).text, open->ambiguous));
    }
    return true;
  });
  fail(Code::internal, "a report names a value that is not in the input");
}

std::string Plan::explain(InputPosition start, const Problem& problem) const {
  const File& file = files_[start.file];
  return fmt::format("{}{}", file.input.place(start.line + problem.line + 1),
                     problem_message(problem, format_of(file), columns_.names, columns_.rules));
}

void Plan::refuse(InputPosition start, const Problem& problem) const {
  const File& file = files_[start.file];
  const std::uint64_t line = start.line + problem.line + 1;
  if (problem.cause == Cause::FIELD_COUNT && line == file.head.second_table_line) {
    fail(Code::invalid, "{}: {}", file.input.place(line),
         second_table_message(problem, file.head.fields, line - 1));
  }
  fail(Code::invalid, "{}{}", explain(start, problem), rejects_advice(problem.cause));
}

}  // namespace hh::csv
