#include "runtime/input/json/json_evidence.hpp"

#include "runtime/base/characters.hpp"
#include "runtime/base/text.hpp"
#include "runtime/input/csv/inference.hpp"
#include "runtime/input/values/cursor.hpp"
#include "runtime/input/values/numbers.hpp"
#include "runtime/input/values/plain_values.hpp"
#include "runtime/input/values/values.hpp"

namespace hh::json {
namespace {

namespace shape = csv::shape;

// An object with more is a map whose keys are data, and would make a mostly empty struct.
constexpr std::size_t most_struct_fields = 1000;
constexpr std::size_t most_places = 100'000;  // Bounds the memory.

csv::Shapes literal_shapes(std::string_view number) {
  csv::PlainNumber plain;
  if (const csv::Shapes shapes = csv::read_plain_number(number, '.', plain)) return shapes;
  if (std::int64_t whole = 0; const csv::Shapes shapes = csv::read_plain_integer(number, whole)) {
    return shapes;
  }
  const csv::Shapes shapes = csv::number_shapes(number);
  return shapes == 0 ? shape::text : shapes;
}

bool starts_like_iso_date(std::string_view text) {
  return text.size() >= 10 && is_digit(text[0]) && text[4] == '-' && text[7] == '-';
}

}  // namespace

struct Evidence::Context {
  const csv::Spelling& spelling;
  std::size_t& places;
};

void Evidence::add_row(const Node& row, const csv::Spelling& spelling, const NameIndex& earlier) {
  Context context{spelling, places_};
  add_members(row, max_columns + 1, context, &earlier);
}

void Evidence::add(const Node& value, Context& context) {
  switch (value.form) {
    case Node::Form::null:
      break;
    case Node::Form::boolean:
      literals_ |= shape::boolean;
      break;
    case Node::Form::number:
      if (!csv::is_null({value.text}, context.spelling)) literals_ |= literal_shapes(value.text);
      break;
    case Node::Form::string:
      if (!csv::has(strings_, shape::text)) add_string(value.text, context.spelling);
      break;
    case Node::Form::array:
      element_.resize(1);
      value.for_each_member([&](const Node& element) { element_[0].add(element, context); });
      break;
    case Node::Form::object:
      has_objects_ = true;
      if (has_too_many_keys_) break;
      add_members(value, context.places < most_places ? most_struct_fields : 0, context);
      break;
  }
}

void Evidence::add_members(const Node& object, std::size_t most_keys, Context& context,
                           const NameIndex* earlier) {
  std::size_t key = 0;  // Keys mostly come in the same order.
  object.for_each_member([&](const Node& member) {
    if (key >= keys_.size() || keys_[key] != member.key) {
      const auto known = index_.find(member.key);
      key = known == index_.end() ? keys_.size() : known->second;
    }
    if (key == keys_.size() && earlier != nullptr && index_.size() < most_places) {
      key = earlier->find(member.key).value_or(key);
      if (key < keys_.size()) index_.emplace(member.key, key);
    }
    if (key == keys_.size()) {
      has_too_many_keys_ |= key >= most_keys;
      if (has_too_many_keys_) return;
      index_.emplace(keys_.emplace_back(member.key), key);
      members_.emplace_back();
      ++context.places;
    }
    members_[key++].add(member, context);
  });
}

// Its author chose a string, so only what JSON cannot write otherwise gets another type.
void Evidence::add_string(std::string_view text, const csv::Spelling& spelling) {
  if (text == "NaN" || text == "Infinity" || text == "-Infinity") {
    has_special_floats_ = true;
    return;
  }
  const csv::Shapes shapes = csv::shapes_of({text, true}, spelling);
  const bool is_date = csv::has(shapes, shape::dates | shape::number_or_date) &&
                       (starts_like_iso_date(text) || !spelling.date_pattern.empty());
  strings_ |= is_date || shapes == 0 || shapes == shape::null_word ? shapes : shape::text;
}

Type Evidence::scalar_type(const std::string& path, NoteList& notes) const {
  csv::Shapes shapes = literals_ | strings_;
  if (has_special_floats_)
    shapes |= csv::has(literals_, shape::numbers) ? shape::fraction : shape::text;
  const ColumnRule rule;
  Type type = csv::decide({&shapes, 1}, {&rule, 1}, {.decimal_mark = '.'}).front().reading.type;
  const std::string subject = "column " + in_quotes(path);
  if (type.kind == Kind::string && literals_ != 0) {
    notes.add(strings_ == 0 && csv::has(literals_, shape::beyond_float | shape::rounded)
                  ? "text, since no number type holds every value exactly; see --types"
                  : "text, since the values are of several kinds; see --null and --types",
              subject);
  } else if (csv::has(strings_, shape::null_word)) {
    notes.add(type.kind == Kind::string
                  ? "values such as NA or NULL are kept as text; --null makes them NULL"
                  : "strings such as NA or NULL are read as NULL",
              subject);
  }
  return type;
}

Type Evidence::type(const std::string& path, NoteList& notes) const {
  if (element_.empty() && !has_objects_) return scalar_type(path, notes);
  const auto as_text = [&](std::string_view reason) {
    notes.add(fmt::format("kept as JSON text, since {}", reason), "column " + in_quotes(path));
    return Type{Kind::string};
  };
  if (literals_ != 0 || (strings_ & ~shape::null_word) != 0 || has_special_floats_ ||
      (has_objects_ && !element_.empty())) {
    return as_text("the values are of several kinds");
  }
  if (!has_objects_) return list_type(element_[0].type(path + "[]", notes));
  if (keys_.empty() && !has_too_many_keys_) return as_text("every object is empty");
  if (has_too_many_keys_ || unique_names(keys_) != keys_) {
    return as_text("the keys are too many or too alike for a struct; --types can make it a map");
  }
  std::vector<NestedField> fields;
  fields.reserve(keys_.size());
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    fields.push_back({keys_[i], members_[i].type(path + '.' + keys_[i], notes)});
  }
  return struct_type(std::move(fields));
}

}  // namespace hh::json
