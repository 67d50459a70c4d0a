#include "runtime/input/json/json_wrapper.hpp"

#include <functional>
#include <utility>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/input/csv/splitter.hpp"

namespace hh::json {
namespace {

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
