#include "runtime/input/json/json_records.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/input/csv/splitter.hpp"
#include "runtime/input/format.hpp"
#include "runtime/input/json/json_document.hpp"
#include "runtime/input/source/encoding.hpp"
#include "runtime/input/values/cursor.hpp"

namespace hh::json {
namespace {

constexpr std::size_t unfinished = std::string_view::npos;

// Also what joined files, RFC 7464 and DOS put between values.
void skip_spaces(csv::Cursor& in) {
  do {
    in.rest.remove_prefix(std::min(in.rest.find_first_not_of(" \t\r\n\x1e\x1a"), in.rest.size()));
  } while (in.take(utf8_byte_order_mark));
}

std::size_t line_size(std::string_view text) {
  const std::size_t feed = text.substr(0, 4 * kib).find('\n');
  if (feed == std::string_view::npos) {
    const auto* end = std::ranges::find_if(text, csv::is_line_end);
    return end == text.end() ? unfinished : static_cast<std::size_t>(end - text.begin());
  }
  return std::min(feed, text.substr(0, feed).find('\r'));
}

struct Extent {
  std::size_t size = unfinished;
  bool too_deep = false;
};

// Of the value that `text` starts with, by its brackets and quotes alone.
Extent value_extent(std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      // A string cannot span lines, so an unclosed one hides no more than the rest of its own.
      for (++i; i < text.size() && text[i] != '"' && text[i] != '\n'; ++i)
        i += text[i] == '\\' ? 1 : 0;
    } else if (c == '{' || c == '[') {
      if (++depth > max_nesting + 1) return {.too_deep = true};
    } else if (depth == 0 && i > 0 && (c == ',' || c == ']' || c == '\n')) {
      return {i};
    } else if ((c == '}' || c == ']') && --depth <= 0) {
      return {i + 1};
    }
  }
  return {};
}

// Cuts one read's worth of text. Its methods return false if they need more.
class Cutter {
 public:
  Cutter(const Source& source, Framing framing, InputPosition at, const Bytes& text)
      : source_(source),
        framing_(framing),
        at_(at),
        text_(text),
        last_(at.offset + text.size() == source.size()),
        in_{text.view()} {}

  Block cut(std::size_t most_rows) {
    Block block;
    bool found = at_.offset > 0 || find_first_row();
    for (std::string_view row; found; found = take_row(row) && find_next_row()) {
      if (!row.empty()) block.rows.push_back(row);
      block.text = text_.slice(0, text_.size() - in_.rest.size());
      if (in_.rest.empty() || block.rows.size() == most_rows) break;
    }
    return block;
  }

  [[noreturn]] void refuse(std::string_view message) const {
    fail(Code::invalid, "{} line {}: {}", source_.name(),
         at_.line + 1 + csv::count_line_ends({text_.data(), in_.rest.data()}), message);
  }

  [[noreturn]] void refuse_long_row() const {
    refuse(
        fmt::format("the row is longer than the limit of {} MiB; rows must be the lines of the "
                    "file, or the elements of an array that is all of it",
                    csv::max_record_bytes / mib));
  }

 private:
  bool has_more() {
    skip_spaces(in_);
    return in_.rest.size() >= (last_ ? 1 : utf8_byte_order_mark.size());
  }

  bool needs_more() const {
    if (last_)
      refuse("the file ends inside an array or object, so it is cut short or lacks a bracket");
    return false;
  }

  // Outside any array.
  bool find_first_row() {
    while (has_more()) {
      if (framing_ != Framing::array) return true;
      if (!in_.take("[")) refuse(in_quotes(in_.rest.substr(0, 40)) + " follows the array's end");
      if (!has_more()) return needs_more();
      if (!in_.take("]")) return true;
    }
    return last_;
  }

  bool find_next_row() {
    if (framing_ != Framing::array) return find_first_row();
    if (!has_more()) return needs_more();
    const bool comma = in_.take(",");
    if (!has_more()) return needs_more();
    if (in_.take("]")) return find_first_row();
    if (!comma) refuse("a comma or ] is missing before " + in_quotes(in_.rest.substr(0, 40)));
    return true;
  }

  bool take_row(std::string_view& row) {
    const Extent extent =
        framing_ == Framing::lines ? Extent{line_size(in_.rest)} : value_extent(in_.rest);
    if (extent.too_deep) refuse(nesting_message());
    if (extent.size == unfinished && !(last_ && framing_ == Framing::lines)) return needs_more();
    row = in_.rest.substr(0, extent.size);
    if (row.size() > csv::max_record_bytes) refuse_long_row();
    in_.rest.remove_prefix(row.size());
    return true;
  }

  const Source& source_;
  Framing framing_;
  InputPosition at_;
  const Bytes& text_;
  bool last_;
  csv::Cursor in_;
};

using ArrayVisitor = std::function<void(const std::string& key, const Node& array)>;

// Those that are reached through objects alone, each with its keys joined by dots.
void visit_arrays(const Node& object, const std::string& prefix, const ArrayVisitor& visit) {
  if (object.form != Node::Form::object) return;
  object.for_each_member([&](const Node& member) {
    const std::string key = prefix + std::string(member.key);
    if (member.form == Node::Form::array) visit(key, member);
    visit_arrays(member, key + '.', visit);
  });
}

}  // namespace

Framing detect_framing(Source& source) {
  const Bytes head = source.read(0, 64 * kib);
  csv::Cursor in{head.view()};
  skip_spaces(in);
  if (in.rest.starts_with('[')) return Framing::array;
  const std::string_view line = in.rest.substr(0, line_size(in.rest));
  const std::size_t value = value_extent(line).size;
  if (value != unfinished) {
    csv::Cursor after{line.substr(value)};
    skip_spaces(after);
    return after.rest.starts_with('{') ? Framing::sequence : Framing::lines;
  }
  // The first line is either broken or the start of a row that is spread over lines.
  in.rest.remove_prefix(line.size());
  skip_spaces(in);
  const bool in_array = line.ends_with('[') || line.ends_with("},");
  const bool broken = in.rest.empty() || (in.rest.starts_with('{') && !in_array);
  return broken ? Framing::lines : Framing::sequence;
}

Block read_block(Source& source, Framing framing, InputPosition at, std::size_t size,
                 std::size_t most_rows) {
  constexpr std::size_t most = csv::max_record_bytes + mib;
  for (;; size = std::min(4 * size, most)) {
    const Bytes text = source.read(at.offset, size);
    Cutter cutter(source, framing, at, text);
    Block block = cutter.cut(most_rows);
    const bool ended = at.offset + block.text.size() == source.size();
    if (ended) source.close();
    if (ended || !block.rows.empty()) return block;
    if (size >= most) cutter.refuse_long_row();
  }
}

std::string wrapped_records_key(const Node& object) {
  std::string best;
  std::size_t most = 0;
  visit_arrays(object, "", [&](const std::string& key, const Node& array) {
    std::size_t objects = 0;
    array.for_each_member(
        [&](const Node& element) { objects += element.form == Node::Form::object ? 1 : 0; });
    if (objects <= most) return;
    most = objects;
    best = key;
  });
  return best;
}

std::string wrapper_message(const Source& source, const std::string& key) {
  for (const char* extension : {".jsonl", ".ndjson"}) {
    if (fold_case(source.path()).find(extension) != std::string::npos) return "";
  }
  return fmt::format(
      "{0} is one object, with an array of objects in {1}; pass --records {1} if those are the "
      "rows, or --records . if the whole object is one row",
      source.name(), in_quotes(key));
}

void unwrap_records(Block& block, const std::string& key, const Source& source, InputPosition at) {
  if (key.empty() || key == ".") return;
  Document document;
  for (const std::string_view wrapper : std::exchange(block.rows, {})) {
    if (document.parse(wrapper)) {
      block.rows.push_back(wrapper);  // It is reported like any row that is not JSON.
      continue;
    }
    bool found = false;
    visit_arrays(document.root(), "", [&](const std::string& its_key, const Node& array) {
      if (its_key != key) return;
      found = true;
      array.for_each_member([&](const Node& row) {
        block.rows.push_back(wrapper.substr(document.offset_of(row), row.written.size()));
      });
    });
    if (found) continue;
    fail(Code::invalid, "{} line {}: there is no array {} in {}; check --records", source.name(),
         at.line + 1 + csv::count_line_ends({block.text.data(), wrapper.data()}), in_quotes(key),
         in_quotes(wrapper.substr(0, 60)));
  }
}

}  // namespace hh::json
