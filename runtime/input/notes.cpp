#include "runtime/input/notes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/base/text.hpp"
#include "runtime/input/encoding.hpp"

namespace hh::csv {
namespace {

// Notes in the order of their first use, each with the files or columns that it is about.
class NoteList {
 public:
  void add(const std::string& note, const std::string& subject) {
    auto entry = std::ranges::find(entries_, note, &Entry::note);
    if (entry == entries_.end()) {
      if (entries_.size() == most_notes) {
        ++left_out_;
        return;
      }
      entry = entries_.insert(entry, Entry{note});
    }
    if (entry->count++ < most_subjects) entry->subjects += (entry->count > 1 ? ", " : "") + subject;
  }

  std::vector<std::string> lines() const {
    std::vector<std::string> lines;
    for (const auto& [note, subjects, count] : entries_) {
      const std::string more =
          count > most_subjects ? fmt::format(" and {} more", count - most_subjects) : "";
      lines.push_back(fmt::format("{}{}: {}", subjects, more, note));
    }
    if (left_out_ > 0) lines.push_back(fmt::format("{} more notes like these", left_out_));
    return lines;
  }

 private:
  static constexpr std::size_t most_notes = 20;
  static constexpr std::size_t most_subjects = 3;

  struct Entry {
    std::string note;
    std::string subjects;
    std::size_t count = 0;
  };
  std::vector<Entry> entries_;
  std::size_t left_out_ = 0;
};

std::string inferred_types(const Columns& columns, std::span<const Decision> decisions) {
  constexpr std::size_t most_listed = 40;
  std::string list;
  std::size_t count = 0;
  for (std::size_t i = 0; i < decisions.size(); ++i) {
    if (columns.rules[i].type || count++ >= most_listed) continue;
    list += fmt::format("{}{} {}", count > 1 ? ", " : "", in_quotes(columns.names[i]),
                        type_name(decisions[i].reading.type));
  }
  return count > most_listed ? fmt::format("{} and {} more", list, count - most_listed) : list;
}

}  // namespace

std::vector<std::string> file_notes(std::span<const File> files, const InputOptions& options) {
  NoteList notes;
  for (const File& file : files) {
    if (!file.encoding.empty() && !names_utf8(file.encoding) && file.encoding != options.encoding) {
      notes.add(fmt::format("read as {}; --encoding overrides", file.encoding), file.source.name());
    }
    for (const std::string& note : file.head.notes) notes.add(note, file.source.name());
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
      if (has(shapes[i], shape::null_word)) {
        notes.add("values such as NA or NULL are kept as text; --null makes them NULL", subject);
      }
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
  std::vector<std::string> lines = notes.lines();
  if (const std::string types = inferred_types(columns, decisions); !types.empty()) {
    lines.insert(lines.begin(), "inferred types: " + types);
  }
  return lines;
}

}  // namespace hh::csv
