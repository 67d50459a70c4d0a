// One JSON value, checked and laid out flat. Numbers stay text, so none is ever rounded.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace hh::json {

// A container's members follow it, each with its own.
struct Node {
  enum class Form : std::uint8_t { null, boolean, number, string, array, object };

  Form form = Form::null;
  std::uint32_t nodes = 1;  // With all those inside it.
  std::string_view key;     // If it is in an object.
  std::string_view written;
  std::string_view text;  // A string without its quotes and escapes; else as written.

  template <class Visit>
  void for_each_member(Visit visit) const {
    for (const Node* member = this + 1; member != this + nodes; member += member->nodes) {
      visit(*member);
    }
  }
};

struct Fault {
  std::size_t offset = 0;  // In the text that was parsed.
  std::string message;
  std::string column;  // Empty if it is in none.
};

// Also takes NaN and Infinity as numbers, since Python writes them.
class Document {
 public:
  Document();
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;
  ~Document();

  std::optional<Fault> parse(std::string_view text);

  const Node& root() const;  // Until the next parse().
  std::size_t offset_of(const Node& node) const;

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

std::string without_spaces(std::string_view json);
std::string nesting_message();

}  // namespace hh::json
