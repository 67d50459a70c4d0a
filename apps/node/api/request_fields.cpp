#include "apps/node/api/request_fields.hpp"

#include "runtime/base/text.hpp"
#include "runtime/model/types/json_depth.hpp"

namespace hh {

using nlohmann::json;

RequestFields::RequestFields(const std::string& body) {
  static constexpr int max_depth = 64;
  check_json_depth(body, "the request", max_depth);
  object_ = body.empty() ? json::object() : json::parse(body, nullptr, false);
  if (!object_.is_object()) fail(Code::invalid, "the request's body is not a JSON object");
}

const json* RequestFields::find(const char* name, TypeTest has_type, std::string_view type) const {
  const auto found = object_.find(name);
  if (found == object_.end() || found->is_null()) return nullptr;
  if (!((*found).*has_type)()) fail(Code::invalid, "the field '{}' must be {}", name, type);
  return &*found;
}

std::optional<std::string> RequestFields::text(const char* name) const {
  const json* field = find(name, &json::is_string, "text");
  if (field == nullptr) return std::nullopt;
  return field->get<std::string>();
}

std::optional<std::uint64_t> RequestFields::count(const char* name) const {
  const json* field = find(name, &json::is_number_unsigned, "a whole number, 0 or more");
  if (field == nullptr) return std::nullopt;
  return field->get<std::uint64_t>();
}

std::string RequestFields::required_text(const char* name) const {
  auto value = text(name);
  if (!value) fail(Code::invalid, "the field '{}' is required", name);
  return std::move(*value);
}

std::uint64_t RequestFields::required_count(const char* name) const {
  const auto value = count(name);
  if (!value) fail(Code::invalid, "the field '{}' is required", name);
  return *value;
}

const json* RequestFields::find_many(const char* name, TypeTest has_type, TypeTest has_item_type,
                                     std::string_view type) const {
  const json* field = find(name, has_type, type);
  if (field != nullptr && !std::all_of(field->begin(), field->end(), std::mem_fn(has_item_type))) {
    fail(Code::invalid, "the field '{}' must be {}", name, type);
  }
  return field;
}

std::optional<std::vector<std::string>> RequestFields::texts(const char* name) const {
  const json* field = find_many(name, &json::is_array, &json::is_string, "a list of texts");
  if (field == nullptr) return std::nullopt;
  return field->get<std::vector<std::string>>();
}

std::string RequestFields::json_text(const char* name) const {
  const auto found = object_.find(name);
  if (found == object_.end() || found->is_null()) return {};
  return found->dump();
}

std::vector<std::uint64_t> RequestFields::counts(const char* name) const {
  const json* field =
      find_many(name, &json::is_array, &json::is_number_unsigned, "a list of whole numbers");
  if (field == nullptr) return {};
  return field->get<std::vector<std::uint64_t>>();
}

std::vector<RequestFields> RequestFields::objects(const char* name) const {
  const json* field = find_many(name, &json::is_array, &json::is_object, "a list of objects");
  if (field == nullptr) return {};
  if (field->size() > max_columns) {
    fail(Code::invalid, "the field '{}' has over {} entries", name, format_count(max_columns));
  }
  std::vector<RequestFields> items(field->size(), RequestFields());
  for (std::size_t i = 0; i < items.size(); ++i) items[i].object_ = (*field)[i];
  return items;
}

std::optional<RequestFields> RequestFields::object(const char* name) const {
  const json* field = find(name, &json::is_object, "an object");
  if (field == nullptr) return std::nullopt;
  RequestFields inner;
  inner.object_ = *field;
  return inner;
}

std::map<std::string, std::string> RequestFields::named_texts(const char* name) const {
  const json* field = find_many(name, &json::is_object, &json::is_string, "an object of texts");
  if (field == nullptr) return {};
  return field->get<std::map<std::string, std::string>>();
}

std::optional<bool> RequestFields::choice(const char* name) const {
  const json* field = find(name, &json::is_boolean, "true or false");
  if (field == nullptr) return std::nullopt;
  return field->get<bool>();
}

std::optional<Schema> RequestFields::columns(const char* name, const Schema& schema) const {
  const auto names = texts(name);
  if (!names) return std::nullopt;
  Schema chosen;
  for (const std::string& column : *names) {
    if (chosen.find(column)) fail(Code::invalid, "column {} is named twice", in_quotes(column));
    chosen.columns.push_back(schema.column(column));
  }
  return chosen;
}

Selection RequestFields::selection(const Schema& schema) const {
  return {columns("columns", schema).value_or(schema),
          Predicate::parse(text("where").value_or(""), schema), schema};
}

}  // namespace hh
