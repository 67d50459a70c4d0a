#include "runtime/input/json/json_builder.hpp"

#include <arrow/array/builder_nested.h>
#include <arrow/type.h>

#include "runtime/base/characters.hpp"
#include "runtime/base/text.hpp"
#include "runtime/input/names.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh::json {
namespace {

// Undoes the \xNN of `hh scan`.
std::string unescaped_bytes(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const auto escaped = text.starts_with("\\x") ? hex_byte(text.substr(2)) : std::nullopt;
    bytes += escaped.value_or(text.front());
    text.remove_prefix(escaped ? 4 : 1);
  }
  return bytes;
}

bool means_null(const csv::Field& field, const csv::Spelling& spelling) {
  return (csv::shapes_of(field, spelling) & ~csv::shape::null_word) == 0;
}

}  // namespace

// One array of the tree that a type makes.
class Builder::Slot {
 public:
  using Found = std::optional<Misfit>;  // The first.

  Slot(Type type, arrow::ArrayBuilder& builder, const ValueRules& rules, std::string path)
      : type_(std::move(type)), builder_(builder), rules_(rules), path_(std::move(path)) {
    const auto fields = type_.fields();
    std::vector<std::string> names;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const std::string step = type_.kind == Kind::structure ? '.' + fields[i].name : "[]";
      children_.emplace_back(fields[i].type, child_builder(i), rules, path_ + step);
      names.push_back(fields[i].name);
    }
    names_ = NameIndex(names);
  }

  Slot(const Schema& schema, arrow::ArrayBuilder& builder, const std::vector<ValueRules>& rules,
       std::map<std::string, std::size_t, std::less<>> column_of_key)
      : type_{Kind::structure},
        builder_(builder),
        rules_(rules[0]),
        known_(std::move(column_of_key)) {
    for (std::size_t i = 0; i < rules.size(); ++i) {
      children_.emplace_back(schema.columns[i].type, child_builder(i), rules[i], rules[i].column);
    }
  }

  void append(const Node& value, Found& found) {
    const bool is_string = value.form == Node::Form::string;
    if (value.form == Node::Form::null ||
        (is_nested(type_) && is_string && means_null({value.text, true}, rules_.spelling))) {
      check(builder_.AppendNull());
    } else if (value.form == Node::Form::array && type_.kind == Kind::list) {
      check(static_cast<arrow::ListBuilder&>(builder_).Append());
      value.for_each_member([&](const Node& element) { children_[0].append(element, found); });
    } else if (value.form == Node::Form::object && type_.kind == Kind::structure) {
      append_struct(value, found);
    } else if (value.form == Node::Form::object && type_.kind == Kind::map) {
      append_map(value, found);
    } else if (value.form >= Node::Form::array && type_.kind == Kind::string) {
      append_text(value, without_spaces(value.written), TextOrigin::key, found);
    } else if (value.form >= Node::Form::array || is_nested(type_)) {
      refuse(value, value.written, found);
    } else {
      append_text(value, value.text, is_string ? TextOrigin::text : TextOrigin::number, found);
    }
  }

 private:
  arrow::ArrayBuilder& child_builder(std::size_t index) const {
    if (type_.kind == Kind::list)
      return *static_cast<arrow::ListBuilder&>(builder_).value_builder();
    if (type_.kind == Kind::structure) return *builder_.child(static_cast<int>(index));
    const auto& map = static_cast<arrow::MapBuilder&>(builder_);
    return index == 0 ? *map.key_builder() : *map.item_builder();
  }

  void report(const Node& value, std::string message, Found& found) const {
    if (!found) found = Misfit{&value, std::move(message), path_, &rules_};
  }

  void refuse(const Node& value, std::string_view shown, Found& found) {
    check(builder_.AppendEmptyValue());
    report(value,
           fmt::format("{} does not fit {}; {}", in_quotes(shown), in_quotes(type_name(type_)),
                       rules_.appending() ? "an append keeps the table's types"
                                          : "as string, --types keeps any value"),
           found);
  }

  void append_text(const Node& value, std::string_view text, TextOrigin origin, Found& found) {
    std::string bytes;
    if (type_.kind == Kind::binary) text = bytes = unescaped_bytes(text);
    if (auto message = append_lone_value(builder_, type_, text, origin, rules_)) {
      report(value, *std::move(message), found);
    }
  }

  std::optional<std::size_t> field_of(std::string_view key) {
    if (const auto known = known_.find(key); known != known_.end()) return known->second;
    const auto field = names_.find(key);
    if (field && known_.size() < 2 * children_.size()) known_.emplace(key, *field);
    return field;
  }

  void append_struct(const Node& object, Found& found) {
    check(static_cast<arrow::StructBuilder&>(builder_).Append());
    const std::int64_t rows = builder_.length();
    object.for_each_member([&](const Node& member) {
      const auto field = field_of(member.key);
      if (!field) {
        report(member,
               fmt::format("{} has no field {}{}", in_quotes(type_name(type_)),
                           in_quotes(member.key), rules_.new_field_advice()),
               found);
      } else if (Slot& child = children_[*field]; child.builder_.length() == rows) {
        child.report(member, "the key is repeated in one object; keep one of its values", found);
      } else {
        child.append(member, found);
      }
    });
    for (const Slot& child : children_) {
      if (child.builder_.length() < rows) check(child.builder_.AppendNull());
    }
  }

  void append_map(const Node& object, Found& found) {
    check(static_cast<arrow::MapBuilder&>(builder_).Append());
    object.for_each_member([&](const Node& member) {
      children_[0].append_key(member, found);
      children_[1].append(member, found);
    });
  }

  // JSON's keys are strings, so a nested one is JSON inside a string.
  void append_key(const Node& member, Found& found) {
    if (!is_nested(type_)) return append_text(member, member.key, TextOrigin::key, found);
    Document key;
    if (key.parse(member.key) || key.root().form < Node::Form::array) {
      return refuse(member, member.key, found);
    }
    Found inside;
    append(key.root(), inside);
    if (inside) report(member, inside->message, found);
  }

  Type type_;
  arrow::ArrayBuilder& builder_;
  const ValueRules& rules_;
  std::string path_;
  std::vector<Slot> children_;
  NameIndex names_{{}};
  std::map<std::string, std::size_t, std::less<>> known_;  // Spares most keys the loose match.
};

Builder::Builder(const Type& type, ValueRules rules)
    : rules_{std::move(rules)},
      builder_(unwrap(arrow::MakeBuilder(to_arrow(type)))),
      root_(std::make_unique<Slot>(type, *builder_, rules_[0], rules_[0].column)) {}

Builder::Builder(const Schema& schema, std::vector<ValueRules> rules,
                 const std::map<std::string, std::size_t, std::less<>>& column_of_key)
    : rules_(std::move(rules)),
      builder_(unwrap(arrow::MakeBuilder(arrow::struct_(to_arrow(schema)->fields())))),
      root_(std::make_unique<Slot>(schema, *builder_, rules_, column_of_key)) {}

Builder::~Builder() = default;

std::optional<Misfit> Builder::append(const Node& value) {
  std::optional<Misfit> found;
  root_->append(value, found);
  return found;
}

void Builder::append_null() { check(builder_->AppendNull()); }

std::shared_ptr<arrow::Array> Builder::finish() { return unwrap(builder_->Finish()); }

bool TextColumn::append(const csv::Field& field, const csv::Spelling& spelling) {
  const bool null = !field.fault && means_null(field, spelling);
  if (!null && !field.fault && !document_.parse(field.text))
    return !builder_.append(document_.root());
  builder_.append_null();
  return null;
}

}  // namespace hh::json
