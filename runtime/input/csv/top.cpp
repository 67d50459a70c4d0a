#include "runtime/input/csv/top.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "runtime/input/values/values.hpp"

namespace hh::csv {
namespace {

using Records = std::span<const Record>;

constexpr std::size_t most_titles = 30;

std::vector<Record> first_records(std::string_view text, bool whole, Dialect dialect) {
  if (!whole) text = text.substr(0, whole_records_size(text, dialect));
  const Separators separators =
      split(text, dialect, best_instructions(), records_for_guessing * (max_fields + 1));
  std::vector<Record> records;
  Record record;
  std::size_t start = 0;
  for (const std::size_t end : separators.ends) {
    while (record.fields.empty() && start < end && is_line_end(text[start])) ++start;
    record.fields.push_back(text.substr(start, end - start));
    start = end + 1;
    const bool too_wide = record.fields.size() > max_fields;
    if (end < text.size() && text[end] == dialect.delimiter && !too_wide) continue;
    record.text = {record.fields.front().data(), text.data() + end};
    if (record.fields.size() > 1 || !trim(record.text).empty()) records.push_back(record);
    record.fields.clear();
    if (too_wide || records.size() == records_for_guessing) break;
  }
  return records;
}

bool has_spaced_fields(const Record& record) {
  return record.fields.size() > 1 && record.fields[1].starts_with(' ') &&
         std::all_of(record.fields.begin() + 1, record.fields.end(),
                     [](std::string_view field) { return field.empty() || field.front() == ' '; });
}

bool blank_line_between(const Record& above, const Record& below) {
  return count_line_ends({above.text.data() + above.text.size(), below.text.data()}) > 1;
}

// The commonest number of fields above one; of equals, the greatest.
std::size_t usual_width(Records records) {
  std::map<std::size_t, std::size_t> counts;
  for (const Record& record : records) ++counts[record.fields.size()];
  counts.erase(1);
  const auto commonest = std::max_element(counts.rbegin(), counts.rend(),
                                          [](auto a, auto b) { return a.second < b.second; });
  return counts.empty() ? 1 : commonest->first;
}

// Judges records in one dialect.
class Judge {
 public:
  Judge(Dialect dialect, const TopHints& hints) : dialect_(dialect), hints_(hints) {}

  std::size_t count_titles(Records records) const {
    if (!hints_.may_have_titles || has_expected_names(records.front())) return 0;
    const std::size_t width = usual_width(records);
    std::size_t count = 0;
    while (count < std::min(records.size(), most_titles) && may_be_title(records[count], width) &&
           !has_expected_names(records[count])) {
      ++count;
    }
    if (count == 0 || count == records.size()) return 0;
    return are_titles(records.first(count), records.subspan(count), width) ? count : 0;
  }

  bool has_header(Records table) const {
    if (has_expected_names(table.front()) || proves_header(table)) return true;
    const Record& first = table.front();
    bool any_typed = false;
    for (std::size_t i = 0; i < first.fields.size(); ++i) {
      if (!has(shapes(first.fields[i]), shape::typed)) continue;
      // A year or a date above plain numbers names them.
      const Shapes below = shapes_below(table, i);
      if (has(shapes(first.fields[i]), shape::dates) && has(below, shape::numbers)) return true;
      if (is_year(first.fields[i]) && table.size() > 1 && !has_year_below(table, i)) return true;
      any_typed = true;
    }
    return !any_typed;
  }

  bool has_expected_names(const Record& record) const {
    if (!std::ranges::all_of(record.fields, [&](std::string_view field) {
          return value(field).empty() ||
                 (field.size() <= max_name_bytes && hints_.expected.find(value(field)));
        })) {
      return false;
    }
    return filled(record) > 0;
  }

 private:
  std::string value(std::string_view written) const {
    std::string scratch;
    return std::string(trim(unquote(written, dialect_, scratch).text));
  }

  Shapes shapes(std::string_view written) const {
    std::string scratch;
    return shapes_of(unquote(written, dialect_, scratch), hints_.spelling);
  }

  Shapes shapes_below(Records table, std::size_t index) const {
    Shapes found = 0;
    for (const Record& record : table.subspan(1)) {
      if (index < record.fields.size()) found |= shapes(record.fields[index]);
      if (has(found, shape::text)) break;
    }
    return found;
  }

  bool is_year(std::string_view written) const {
    const std::string text = value(written);
    return text.size() == 4 && text >= "1900" && text < "2100" && shapes(written) == shape::number;
  }

  bool has_year_below(Records table, std::size_t index) const {
    return std::ranges::any_of(table.subspan(1), [&](const Record& record) {
      return index < record.fields.size() && is_year(record.fields[index]);
    });
  }

  std::size_t filled(const Record& record) const {
    return std::ranges::count_if(record.fields, [&](auto field) { return !value(field).empty(); });
  }

  // Text above a column of numbers, dates or booleans.
  bool proves_header(Records table) const {
    for (std::size_t i = 0; i < table.front().fields.size(); ++i) {
      if (shapes(table.front().fields[i]) != shape::text) continue;
      const Shapes below = shapes_below(table, i);
      if (has(below, shape::typed) && !has(below, shape::text)) return true;
    }
    return false;
  }

  // A title, a comment, a "key,value" line or a sentence, perhaps filled out with delimiters.
  bool may_be_title(const Record& record, std::size_t width) const {
    const std::size_t values = filled(record);
    const std::size_t size = record.fields.size();
    if (values == 0 || (size == 1 && width > 1)) return true;
    if (shapes(record.fields.front()) != shape::text) return false;
    if (size != width && (record.text.starts_with('#') || has_spaced_fields(record))) return true;
    if (size == width && width >= 4 && 2 * values <= width + 1 &&
        std::ranges::all_of(record.fields,
                            [&](auto field) { return !has(shapes(field), shape::typed); })) {
      return true;  // Headings over groups of columns.
    }
    return values <= 2 && values < width &&
           (values == 1 || size != width || !value(record.fields[1]).empty());
  }

  bool are_titles(Records titles, Records table, std::size_t width) const {
    const Record& header = table.front();
    if (has_expected_names(header)) return true;
    const auto fits = [&](const Record& record) {
      return record.fields.size() == width || record.fields.size() == header.fields.size();
    };
    if (filled(header) < 2 || header.fields.size() + 1 < width ||
        header.fields.size() > width + 1 ||
        std::ranges::count_if(table, fits) * 4 < std::ssize(table) * 3) {
      return false;
    }
    const bool set_apart = blank_line_between(titles.back(), header) || filled(titles.back()) == 0;
    const bool all_text = std::ranges::none_of(
        header.fields, [&](std::string_view field) { return has(shapes(field), shape::typed); });
    if (set_apart && has_header(table)) return true;
    if (!all_text) return false;
    const bool as_wide = titles.back().fields.size() == header.fields.size();
    if (as_wide && filled(header) + 1 < header.fields.size()) return false;
    if (proves_header(table)) return true;
    // With only text below, this may be one column whose values hold the delimiter.
    return table.size() > 1 && !has_spaced_fields(header) &&
           std::ranges::all_of(titles, [&](const Record& title) {
             const bool prose = title.text.find(' ') != std::string_view::npos;
             return title.text.starts_with('#') ||
                    (title.fields.size() == 1 && (prose || (titles.size() == 1 && width > 3)));
           });
  }

  Dialect dialect_;
  const TopHints& hints_;
};

Top read_top(std::string_view text, bool whole, Dialect dialect, const TopHints& hints) {
  Top top{dialect, first_records(text, whole, dialect)};
  if (top.records.empty()) return top;
  const auto table = top.records.begin() +
                     static_cast<std::ptrdiff_t>(Judge(dialect, hints).count_titles(top.records));
  top.titles.assign(top.records.begin(), table);
  top.records.erase(top.records.begin(), table);
  return top;
}

Top read_top_with(std::string_view text, bool whole, char delimiter, const TopHints& hints) {
  if (delimiter != ' ' && text.find(std::string{delimiter, ' '}) != std::string_view::npos) {
    Top top = read_top(text, whole, {delimiter, hints.quotes, true, hints.escapes}, hints);
    if (!top.records.empty() && std::ranges::all_of(top.records, has_spaced_fields)) return top;
  }
  return read_top(text, whole, {delimiter, hints.quotes, false, hints.escapes}, hints);
}

// How well a dialect explains the records: those as wide as the first, give or take a trailing
// delimiter, count for it.
std::size_t agreement(const Top& top) {
  if (top.records.empty() || top.records.front().fields.size() < 2) return 0;
  const std::size_t width = top.records.front().fields.size();
  return std::ranges::count_if(top.records, [&](const Record& record) {
    std::string scratch;
    const auto broken = [&](std::string_view field) {
      return unquote(field, top.dialect, scratch).fault.has_value();
    };
    const std::size_t size = record.fields.size();
    return (size == width || (size == width + 1 && record.fields.back().empty())) &&
           std::ranges::none_of(record.fields, broken);
  });
}

}  // namespace

Top guess_top(std::string_view text, bool whole, const TopHints& hints) {
  if (hints.delimiter) return read_top_with(text, whole, *hints.delimiter, hints);
  Top best = read_top_with(text, whole, ',', hints);
  // The table's own names settle it, whatever the values hold.
  if (!best.records.empty() && Judge(best.dialect, hints).has_expected_names(best.records[0]) &&
      best.records[0].fields.size() == hints.expected.size()) {
    return best;
  }
  // Later ones win ties, as they are less likely to be inside values.
  for (const char delimiter : {'|', ';', '\t'}) {
    if (text.find(delimiter) == std::string_view::npos) continue;
    Top top = read_top_with(text, whole, delimiter, hints);
    if (agreement(top) >= std::max<std::size_t>(agreement(best), 1)) best = std::move(top);
  }
  return best;
}

bool starts_with_header(const Top& top, const TopHints& hints) {
  return !top.titles.empty() || Judge(top.dialect, hints).has_header(top.records);
}

}  // namespace hh::csv
