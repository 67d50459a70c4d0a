#include "runtime/input/json/json_document.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <vector>

#include "runtime/base/text.hpp"
#include "runtime/input/messages.hpp"
#include "runtime/input/values/cursor.hpp"
#include "runtime/model/types/type.hpp"

namespace hh::json {
namespace {

namespace ondemand = simdjson::ondemand;

constexpr std::string_view json_spaces = " \t\r\n";

bool is_json_number(std::string_view text) {
  csv::Cursor in{text};
  in.take("-");
  const std::string_view whole = in.take_digits();
  if (whole.empty()) return in.rest == "Infinity" || text == "NaN";
  if (whole.size() > 1 && whole.front() == '0') return false;
  if (in.take(".") && in.take_digits().empty()) return false;
  if (in.take_word("e")) {
    if (!in.take("-")) in.take("+");
    if (in.take_digits().empty()) return false;
  }
  return in.rest.empty();
}

std::string_view cause_of(simdjson::error_code error) {
  switch (error) {
    case simdjson::UNCLOSED_STRING:
      return "a string has no closing quote";
    case simdjson::UNESCAPED_CHARS:
      return "a string holds a line end, tab or other control character, which needs an escape";
    case simdjson::STRING_ERROR:
      return "a string has a bad escape";
    case simdjson::T_ATOM_ERROR:
      return "a value is not a string in double quotes, a number, true, false or null";
    default:
      return "a comma, colon, bracket or key in double quotes is missing or out of place";
  }
}

}  // namespace

class Document::Parser {
 public:
  // Inside brackets, simdjson reads a scalar like any other value, and notices what follows it.
  std::optional<Fault> parse(std::string_view text) {
    text_.assign("[").append(text).append("]").append(simdjson::SIMDJSON_PADDING, ' ');
    size_ = text.size();
    nodes.clear();
    reached_ = text_.data() + 1;
    column_ = {};
    ondemand::document document;
    ondemand::array outer;
    auto error = parser_.iterate(text_.data(), size_ + 2, text_.size()).get(document);
    if (error == simdjson::SUCCESS) error = document.get_array().get(outer);
    if (error == simdjson::SUCCESS) error = add_elements(outer, 0);
    if (error == simdjson::SUCCESS && !nodes.empty() && nodes[0].nodes == nodes.size() &&
        text.find_first_not_of(json_spaces, offset_of(reached_)) == std::string_view::npos) {
      return std::nullopt;
    }
    return fault(error, text);
  }

  std::size_t offset_of(const char* place) const {
    return std::min(static_cast<std::size_t>(place - text_.data() - 1), size_);
  }

  std::vector<Node> nodes;

 private:
  Fault fault(simdjson::error_code error, std::string_view text) const {
    std::size_t offset = offset_of(reached_);
    if (error == simdjson::DEPTH_ERROR) return {offset, nesting_message(), std::string(column_)};
    if (error == simdjson::UTF8_ERROR) {
      while (const std::size_t size = utf8_character_size(text.substr(offset))) offset += size;
      return {offset, csv::not_utf8_message(text.substr(offset, 20))};
    }
    offset = std::min(text.find_first_not_of(json_spaces, offset), text.size());
    const std::string place =
        offset == text.size() ? "at the end" : "at " + in_quotes(text.substr(offset, 40));
    return {offset, fmt::format("this is not valid JSON {}: {}", place, cause_of(error)),
            std::string(column_)};
  }

  simdjson::error_code add(ondemand::value value, std::string_view key, int depth) {
    std::string_view token = value.raw_json_token();
    token = token.substr(0, token.find_last_not_of(json_spaces) + 1);
    reached_ = token.data();
    if (token.starts_with('{') || token.starts_with('[')) return add_container(value, key, depth);
    Node node{.key = key, .written = token, .text = token};
    if (token.starts_with('"')) {
      node.form = Node::Form::string;
      if (const auto error = value.get_string().get(node.text)) return error;
    } else if (token == "true" || token == "false") {
      node.form = Node::Form::boolean;
    } else if (is_json_number(token)) {
      node.form = Node::Form::number;
    } else if (token != "null") {
      return simdjson::T_ATOM_ERROR;
    }
    nodes.push_back(node);
    reached_ += token.size();
    return simdjson::SUCCESS;
  }

  simdjson::error_code add_container(ondemand::value value, std::string_view key, int depth) {
    if (depth > max_nesting) return simdjson::DEPTH_ERROR;  // The row itself is at depth 0.
    const char* start = reached_++;
    const std::size_t index = nodes.size();
    nodes.push_back({.form = *start == '[' ? Node::Form::array : Node::Form::object, .key = key});
    if (*start == '[') {
      ondemand::array array;
      if (const auto error = value.get_array().get(array)) return error;
      if (const auto error = add_elements(array, depth + 1)) return error;
    } else if (const auto error = add_fields(value, depth + 1)) {
      return error;
    }
    reached_ = text_.data() + text_.find_first_not_of(json_spaces, reached_ - text_.data()) + 1;
    nodes[index].nodes = static_cast<std::uint32_t>(nodes.size() - index);
    nodes[index].written = nodes[index].text = {start, reached_};
    // The bracket that parse() added closes nothing of the text's.
    return reached_ > text_.data() + size_ + 1 ? simdjson::TAPE_ERROR : simdjson::SUCCESS;
  }

  simdjson::error_code add_elements(ondemand::array array, int depth) {
    for (auto element : array) {
      ondemand::value value;
      if (const auto error = element.get(value)) return error;
      if (const auto error = add(value, {}, depth)) return error;
    }
    return simdjson::SUCCESS;
  }

  simdjson::error_code add_fields(ondemand::value container, int depth) {
    ondemand::object object;
    if (const auto error = container.get_object().get(object)) return error;
    for (auto field : object) {
      std::string_view key;
      ondemand::value value;
      if (const auto error = field.unescaped_key().get(key)) return error;
      if (depth == 1) column_ = key;
      if (const auto error = field.value().get(value)) return error;
      if (const auto error = add(value, key, depth)) return error;
    }
    return simdjson::SUCCESS;
  }

  ondemand::parser parser_;
  std::string text_;
  std::size_t size_ = 0;
  const char* reached_ = nullptr;  // All before it is sound.
  std::string_view column_;
};

Document::Document() : parser_(std::make_unique<Parser>()) {}
Document::~Document() = default;

std::optional<Fault> Document::parse(std::string_view text) { return parser_->parse(text); }
const Node& Document::root() const { return parser_->nodes.front(); }

std::size_t Document::offset_of(const Node& node) const {
  return parser_->offset_of(node.written.data());
}

std::string without_spaces(std::string_view json) {
  std::string compact(json.size() + simdjson::SIMDJSON_PADDING, '\0');
  std::size_t size = 0;
  if (simdjson::minify(json.data(), json.size(), compact.data(), size) != simdjson::SUCCESS) {
    return std::string(json);
  }
  compact.resize(size);
  return compact;
}

std::string nesting_message() {
  return fmt::format("the nesting is deeper than the limit of {} levels", max_nesting);
}

}  // namespace hh::json
