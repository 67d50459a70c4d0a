// Types as text. Manifests store nested types in this form, so it never changes.
#include <algorithm>
#include <array>
#include <charconv>

#include "runtime/base/characters.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/model/types/type.hpp"

namespace hh {
namespace {

constexpr std::array<std::string_view, 15> kind_names{
    "bool",        "int32",  "int64",  "float32", "float64", "decimal", "date", "timestamp",
    "timestamptz", "string", "binary", "time",    "list",    "struct",  "map"};

bool is_word_character(char c) { return is_digit(c) || is_letter(c) || c == '_'; }

std::string written_field_name(const std::string& name) {
  if (!is_digit(name.front()) && std::ranges::all_of(name, is_word_character)) return name;
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

class TypeParser {
 public:
  explicit TypeParser(std::string_view text) : text_(text), rest_(text) {}

  Type whole() {
    Type parsed = type(0);
    skip_spaces();
    if (!rest_.empty()) expected("its end");
    return parsed;
  }

 private:
  Type type(int levels) {
    check_nesting(levels);
    const auto* found = std::ranges::find(kind_names, fold_case(word()));
    if (found == kind_names.end()) unknown();
    const auto kind = static_cast<Kind>(found - kind_names.begin());
    if (kind == Kind::decimal) return decimal();
    if (!is_nested({kind})) return {kind};
    expect('<');
    Type nested = kind == Kind::structure ? structure(levels + 1) : type(levels + 1);
    if (kind == Kind::list) nested = list_type(nested);
    if (kind == Kind::map) {
      expect(',');
      nested = map_type(nested, type(levels + 1));
    }
    expect('>');
    return nested;
  }

  Type decimal() {
    int precision = 0;
    int scale = 0;
    if (!(take('(') && number(precision) && take(',') && number(scale) && take(')'))) unknown();
    return decimal_type(precision, scale);
  }

  Type structure(int levels) {
    std::vector<NestedField> fields;
    skip_spaces();
    for (bool more = !rest_.starts_with('>'); more; more = take(',')) {
      std::string name = field_name();
      expect(':');
      fields.push_back({std::move(name), type(levels)});
    }
    return struct_type(std::move(fields));
  }

  std::string field_name() {
    if (!take('"')) {
      if (rest_.empty() || is_digit(rest_.front()) || !is_word_character(rest_.front())) {
        expected("a field's name, in double quotes unless it is a plain word,");
      }
      return std::string(word());
    }
    std::string name;
    while (true) {
      const std::size_t quote = rest_.find('"');
      if (quote == std::string_view::npos) expected("a name with a closing quote");
      name += rest_.substr(0, quote);
      rest_.remove_prefix(quote + 1);
      if (!rest_.starts_with('"')) return name;
      name += '"';
      rest_.remove_prefix(1);
    }
  }

  std::string_view word() {
    skip_spaces();
    const std::string_view found(rest_.begin(), std::ranges::find_if_not(rest_, is_word_character));
    rest_.remove_prefix(found.size());
    return found;
  }

  bool number(int& value) {
    skip_spaces();
    const auto [next, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    rest_.remove_prefix(static_cast<std::size_t>(next - rest_.data()));
    return error == std::errc{};
  }

  bool take(char c) {
    skip_spaces();
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char c) {
    if (!take(c)) expected(fmt::format("'{}'", c));
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  [[noreturn]] void expected(std::string_view what) const {
    fail(Code::invalid, "type {} needs {} {}", in_quotes(text_), what,
         rest_.empty() ? "at its end" : "in place of " + in_quotes(rest_));
  }

  [[noreturn]] void unknown() const {
    fail(Code::invalid,
         "unknown type {}; the types are bool, int32, int64, float32, float64, decimal(p,s), date, "
         "time, timestamp, timestamptz, string, binary, list<T>, map<K,V> and struct<name:T,...>",
         in_quotes(text_));
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

std::string type_name(Type type) {
  if (type.kind == Kind::decimal) return fmt::format("decimal({},{})", type.precision, type.scale);
  std::string name(kind_names.at(static_cast<std::size_t>(type.kind)));
  char before = '<';
  for (const NestedField& field : type.fields()) {
    name += std::exchange(before, ',');
    if (type.kind == Kind::structure) name += written_field_name(field.name) + ':';
    name += type_name(field.type);
  }
  return is_nested(type) ? name + '>' : name;
}

Type parse_type(std::string_view name) { return TypeParser(name).whole(); }

}  // namespace hh
