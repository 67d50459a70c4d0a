#include "runtime/model/table/table_name.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

constexpr std::size_t max_name_bytes = 128;

bool is_name(std::string_view name) {
  const auto forbidden = [](unsigned char c) { return c < ' ' || c == 0x7f || c == '.'; };
  return !name.empty() && name.size() <= max_name_bytes && is_utf8(name) &&
         std::ranges::none_of(name, forbidden);
}

bool looks_like_space(utf8proc_int32_t character) {
  constexpr utf8proc_int32_t blank_braille = 0x2800;
  const auto category = utf8proc_category(character);
  return category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL ||
         category == UTF8PROC_CATEGORY_ZP || character == blank_braille;
}

// ASCII's control characters stay, to be refused.
bool is_invisible(utf8proc_int32_t character) {
  return utf8proc_get_property(character)->ignorable != 0 ||
         (character > 0x7f && utf8proc_category(character) == UTF8PROC_CATEGORY_CC);
}

}  // namespace

std::string clean_name(std::string_view name) {
  if (!is_utf8(name) || name.find('\0') != name.npos) return std::string(name);
  std::string visible;
  for (bool after_space = false; !name.empty();) {
    utf8proc_int32_t character = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(name.data()),
                                       std::ssize(name), &character);
    if (looks_like_space(character)) {
      after_space = !visible.empty();
    } else if (!is_invisible(character)) {
      if (std::exchange(after_space, false)) visible += ' ';
      visible += name.substr(0, size);
    }
    name.remove_prefix(size);
  }
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> composed(
      utf8proc_NFC(reinterpret_cast<const utf8proc_uint8_t*>(visible.c_str())), std::free);
  if (!composed) throw std::bad_alloc();
  return reinterpret_cast<const char*>(composed.get());
}

void check_name(std::string_view name, std::string_view kind) {
  if (is_name(name)) return;
  fail(Code::invalid, "{} is not a {}'s name: write 1 to {} bytes with no dot or control character",
       in_quotes(name), kind, max_name_bytes);
}

TableName TableName::parse(std::string_view text, std::string_view project) {
  const std::size_t dot = text.find('.');
  if (project.empty()) project = default_project;
  if (dot != text.npos) project = text.substr(0, dot);
  const std::string_view table = dot == text.npos ? text : text.substr(dot + 1);
  TableName name{std::string(project), std::string(table)};
  if (!is_name(project) || !(is_name(table) || name.holds_files())) {
    fail(Code::invalid,
         "{} is not a table name: write table or project.table, each of 1 to {} bytes with no dot "
         "or control character",
         in_quotes(text), max_name_bytes);
  }
  return name;
}

void TableName::check_not_of_files() const {
  if (holds_files())
    fail(Code::invalid, "{} has the project's files; use `hh files`", in_quotes(full()));
}

bool TableName::matches(const TableName& other) const {
  return fold_case(full()) == fold_case(other.full());
}

}  // namespace hh
