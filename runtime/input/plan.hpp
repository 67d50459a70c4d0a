// Everything that is known or guessed about a CSV input, and the rules for changing one's mind.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/input/columns.hpp"
#include "runtime/input/input.hpp"
#include "runtime/input/sample.hpp"

namespace hh::csv {

class Plan {
 public:
  Plan(const std::vector<std::string>& paths, InputOptions options, std::optional<Schema> table);

  void match(const Schema& table);

  const InputOptions& options() const { return options_; }
  const Schema& schema() const { return schema_; }
  std::span<File> files() { return files_; }
  std::span<const File> files() const { return files_; }
  Format format_of(const File& file) const;
  Batch sample() const;
  std::vector<std::string> notes() const;

  // As Input's accept(), confirm() and revise(). `start` has the true offset and line.
  bool accept(InputPosition start, const Findings& findings);
  bool confirm();
  void revise();
  bool awaits_revision() const { return pending_ != Pending::nothing; }

 private:
  void start_over();
  bool learn_from_sample();
  bool learn_from_all_rows();
  bool cure(InputPosition start, const Problem& problem);
  bool convert_legacy_files();
  std::vector<Decision> decisions_from(bool with_guesses) const;
  bool holds(const std::vector<Decision>& decisions) const;
  void adopt(std::vector<Decision> decisions);
  void refuse_ambiguity(const std::vector<Decision>& decisions);
  [[noreturn]] void refuse(InputPosition start, const Problem& problem) const;

  // Stops when `visit`, which takes an InputPosition, a Grid and a Format, returns false.
  template <class Visit>
  bool visit_all_rows(Visit visit);

  InputOptions options_;
  std::optional<Schema> table_;
  Spelling spelling_;
  Conventions conventions_;
  Spool spool_;
  std::vector<File> files_;
  bool keep_spare_ = false;

  Columns columns_;
  std::vector<Window> windows_;
  std::vector<Shapes> proven_;   // By column, from text that surely is rows.
  std::vector<Shapes> guessed_;  // From windows that seemed to be.
  bool all_seen_ = false;        // No row can add to `proven_`.
  std::vector<Decision> decisions_;
  Schema schema_;

  enum class Pending : std::uint8_t { nothing, new_readings, new_start };
  Pending pending_ = Pending::nothing;
  bool revised_ = false;
  bool skipped_blank_lines_ = false;
};

}  // namespace hh::csv
