#include "runtime/input/excel/sheet.hpp"

#include <algorithm>
#include <compare>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/input/excel/workbook.hpp"
#include "runtime/input/format.hpp"

namespace hh::xlsx {
namespace {

constexpr std::uint32_t last_row = 1'048'576;
constexpr std::uint32_t last_column = 16'384;

struct Address {
  std::uint32_t row = 0;  // Both count from 1.
  std::uint32_t column = 0;

  auto operator<=>(const Address&) const = default;

  std::string name() const {  // B7
    std::string letters;
    for (std::uint32_t rest = column; rest > 0; rest = (rest - 1) / 26) {
      letters.insert(letters.begin(), static_cast<char>('A' + (rest - 1) % 26));
    }
    return letters + std::to_string(row);
  }
};

std::string text_field(std::string_view text) {
  if (text.empty()) return {};  // What a formula gives to leave its cell blank.
  std::string field = "\"";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field += '"';
}

// Collects fields as CSV. Only the last cell settles how wide the table is, so each row is first
// kept from its first value to its last, and is filled out afterwards.
class RowStore {
 public:
  RowStore(Spool& spool, std::string place) : spool_(spool), place_(std::move(place)) {}

  void add(Address at, std::string_view field) {  // In the sheet's order.
    rows_.resize(at.row);
    Row& row = rows_.back();
    if (row.size == 0) row.first = row.last = at.column;
    const std::size_t commas = at.column - std::exchange(row.last, at.column);
    row.size += commas + field.size();
    left_ = std::min(left_, at.column);
    right_ = std::max(right_, at.column);
    count(commas + field.size());
    pending_.append(commas, ',').append(field);
    if (pending_.size() >= mib) flush();
  }

  void flush() { spool_.append(std::exchange(pending_, {})); }

  // `kept` has all that was added. Returns each row's first line.
  std::vector<std::uint64_t> fill_out(Source& kept) {
    for (const Row& row : rows_) count(row.size == 0 ? 0 : row.first - left_ + right_ - row.last);
    std::vector<std::uint64_t> first_lines;
    std::uint64_t line = 1;
    std::uint64_t offset = 0;
    for (const Row& row : rows_) {
      first_lines.push_back(line++);
      if (row.size > 0) {
        const Bytes text = kept.read(offset, row.size);
        offset += row.size;
        line += csv::count_line_ends(text.view());
        pending_.append(row.first - left_, ',').append(text.view()).append(right_ - row.last, ',');
      }
      pending_ += '\n';
      if (pending_.size() >= mib) flush();
    }
    flush();
    return first_lines;
  }

 private:
  struct Row {
    std::uint32_t first = 0;  // Columns.
    std::uint32_t last = 0;
    std::size_t size = 0;
  };

  // A small sheet may use one long text in every cell.
  void count(std::size_t bytes) {
    bytes_ += bytes;
    if (bytes_ <= max_sheet_bytes && rows_.back().size <= csv::max_record_bytes) return;
    fail(Code::invalid, "{}: the cells hold more than the limit of {}, or {} in a row", place_,
         format_size(max_sheet_bytes), format_size(csv::max_record_bytes));
  }

  Spool& spool_;
  std::string place_;
  std::vector<Row> rows_;
  std::uint32_t left_ = last_column;
  std::uint32_t right_ = 0;
  std::uint64_t bytes_ = 0;
  std::string pending_;
};

class CellReader {
 public:
  CellReader(const Workbook& book, std::string place, std::size_t rows_to_skip, RowStore& rows)
      : book_(book), place_(std::move(place)), rows_to_skip_(rows_to_skip), rows_(rows) {}

  // Returns notes for the user.
  std::vector<std::string> read() {
    book_.read_sheet({[this](const XmlTag& tag) { start(tag); },
                      [this](std::string_view tag, std::string_view text) { end(tag, text); }});
    rows_.flush();
    // A program that cannot calculate may save 0 for each formula, and leave the rest to Excel.
    if (book_.awaits_calculation() && first_formula_ && !has_result_) {
      refuse_formula(*first_formula_);
    }
    if (errors_ == 0) return {};
    return {fmt::format("cells that hold an error are NULL: {} in all, such as {}",
                        format_count(errors_), first_error_)};
  }

 private:
  struct Cell {
    std::string type;
    NumberFormat format;
    bool has_formula = false;
    std::optional<std::string> value;
    RichText own_text;
  };

  void start(const XmlTag& tag) {
    in_cells_ |= tag.name == "sheetData";
    if (!in_cells_) return;
    cell_.own_text.start(tag.name);
    if (tag.name == "row") {
      at_ = {tag["r"].empty() ? at_.row + 1 : book_.number_in(tag["r"]), 0};
    } else if (tag.name == "c") {
      at_ = tag["r"].empty() ? Address{at_.row, at_.column + 1} : parse_address(tag["r"]);
      if (at_ <= previous_ || at_.row - 1 >= last_row || at_.column - 1 >= last_column) {
        book_.refuse("cell " + at_.name() + " is out of order or outside the sheet");
      }
      previous_ = at_;
      cell_ = {std::string(tag["t"]), book_.format_of(tag["s"])};
    }
  }

  void end(std::string_view tag, std::string_view text) {
    in_cells_ &= tag != "sheetData";
    if (!in_cells_ || at_.row <= rows_to_skip_) return;
    cell_.own_text.end(tag, text);
    if (cell_.own_text.text.size() > csv::max_record_bytes) book_.refuse("a text does not end");
    if (tag == "f") cell_.has_formula = true;
    if (tag == "v") cell_.value = text;
    if (tag != "c") return;
    if (cell_.has_formula) check_formula();
    if (const std::string text = field(); !text.empty()) rows_.add(previous_, text);
  }

  Address parse_address(std::string_view text) const {
    Address at;
    for (int letters = 0; letters < 3 && !text.empty() && text[0] >= 'A' && text[0] <= 'Z';
         ++letters) {
      at.column = at.column * 26 + (text[0] - 'A' + 1);
      text.remove_prefix(1);
    }
    at.row = book_.number_in(text);
    return at;
  }

  void check_formula() {
    const bool saved = cell_.type == "inlineStr" ||
                       (cell_.value && (cell_.type == "str" || !cell_.value->empty()));
    if (!saved) refuse_formula(at_);
    if (!first_formula_) first_formula_ = at_;
    has_result_ |= cell_.value != "0";
  }

  [[noreturn]] void refuse_formula(Address at) const {
    fail(Code::invalid,
         "{} cell {}: the formula has not been calculated; open the workbook in Excel or "
         "LibreOffice, recalculate it and save it",
         place_, at.name());
  }

  std::string field() {
    const std::string& type = cell_.type;
    std::string value = cell_.value.value_or("");
    if (type == "inlineStr" || type == "str") {
      append_unescaped(cell_.own_text.text, cell_.own_text.text.empty() ? value : "");
      return text_field(cell_.own_text.text);
    }
    if (value.empty()) return {};
    if (type == "s") return text_field(book_.shared_text(value));
    if (type == "b") return value == "0" || value == "false" ? "FALSE" : "TRUE";
    if (type == "d" && value.find_first_not_of("0123456789-:.TZ+") == value.npos) return value;
    if (type == "d") return text_field(value);
    if (type == "e") {
      if (errors_++ == 0) first_error_ = in_quotes(value) + " in " + at_.name();
      return {};
    }
    if (auto text = number_text(value, cell_.format, book_.days_from_1904())) return *text;
    book_.refuse(fmt::format("{} in cell {} is no number", in_quotes(value), at_.name()));
  }

  const Workbook& book_;
  std::string place_;
  std::size_t rows_to_skip_;
  RowStore& rows_;
  bool in_cells_ = false;
  Address at_;
  Address previous_;  // Of the latest cell.
  Cell cell_;
  std::optional<Address> first_formula_;
  bool has_result_ = false;  // A formula has a value other than 0.
  std::uint64_t errors_ = 0;
  std::string first_error_;
};

}  // namespace

Sheet convert_to_csv(Source& source, const InputOptions& options, Spool& spool) {
  const Workbook book(source, options.sheet);
  Sheet sheet{book.sheet_name()};
  const std::string place = source.name() + " sheet " + in_quotes(sheet.name);
  RowStore rows(spool, place);
  CellReader cells(book, place, options.skip_lines.value_or(0), rows);
  source.replace(spool, [&] { sheet.notes = cells.read(); });
  source.replace(spool, [&] { sheet.first_lines = rows.fill_out(source); });
  return sheet;
}

}  // namespace hh::xlsx
