// Everything that is known or guessed about a CSV input, and the rules for changing one's mind.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/input/csv/columns.hpp"
#include "runtime/input/csv/sample.hpp"
#include "runtime/input/reader.hpp"

namespace hh::csv {

class Plan {
 public:
  Plan(const InputFiles& files, const InputOptions& options);

  void match(const Target& target);  // Comes first.

  const Schema& schema() const { return schema_; }
  std::span<File> files() { return files_; }
  std::span<const File> files() const { return files_; }
  Format format_of(const File& file) const;
  Batch sample() const;
  std::vector<std::string> notes() const;
  Notation notation() const;

  // As Input's accept(), confirm() and revise(). `start` has the true offset and line.
  bool accept(InputPosition start, const Findings& findings);
  bool confirm();
  void revise();
  std::string explain(InputPosition start, const Problem& problem) const;
  bool awaits_revision() const { return pending_ != Pending::nothing; }

 private:
  FormatOfFile formats() const;
  void start_over();
  bool learn_from_sample();
  bool learn_from_all_rows();
  bool sifts() const { return !options_.rejects.empty(); }
  bool cure(InputPosition start, const Problem& problem);
  bool may_cure(const File& file, const Problem& problem) const;
  std::vector<Decision> decisions_from(bool with_guesses) const;
  bool holds(const std::vector<Decision>& decisions) const;
  void adopt(std::vector<Decision> decisions);
  void refuse_ambiguity(const std::vector<Decision>& decisions);
  [[noreturn]] void refuse(InputPosition start, const Problem& problem) const;

  // Stops when `visit`, which takes an InputPosition, a Grid and a Format, returns false. With
  // --rejects it sees no flaws, except one that another guess may cure.
  template <class Visit>
  bool visit_all_rows(Visit visit);

  const InputOptions& options_;
  Target target_;
  Spelling spelling_;
  Conventions conventions_;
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
  bool has_blank_lines_ = false;
};

}  // namespace hh::csv
