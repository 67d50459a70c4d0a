#include "apps/node/request_fields.hpp"

#include "runtime/base/text.hpp"

namespace hh {

using nlohmann::json;

RequestFields::RequestFields(const std::string& body) {
  static constexpr int max_depth = 16;
  const auto shallow = [](int depth, json::parse_event_t /*event*/, json& /*value*/) {
    if (depth > max_depth) fail(Code::invalid, "the request nests deeper than {}", max_depth);
    return true;
  };
  object_ = body.empty() ? json::object() : json::parse(body, shallow, false);
  if (!object_.is_object()) fail(Code::invalid, "the request's body is not a JSON object");
}

const json* RequestFields::find(const char* name, bool (json::*has_type)() const noexcept,
                                std::string_view type) const {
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

std::optional<std::vector<std::string>> RequestFields::texts(const char* name) const {
  const json* field = find(name, &json::is_array, "a list of texts");
  if (field == nullptr) return std::nullopt;
  if (!std::all_of(field->begin(), field->end(),
                   [](const json& item) { return item.is_string(); })) {
    fail(Code::invalid, "the field '{}' must be a list of texts", name);
  }
  return field->get<std::vector<std::string>>();
}

bool RequestFields::flag(const char* name) const {
  const json* field = find(name, &json::is_boolean, "true or false");
  return field != nullptr && field->get<bool>();
}

Selection RequestFields::selection(const Schema& schema) const {
  Selection selection{schema, Predicate::parse(text("where").value_or(""), schema), schema};
  if (const auto names = texts("columns")) {
    selection.columns = {};
    for (const std::string& name : *names) {
      if (selection.columns.find(name))
        fail(Code::invalid, "column {} is named twice", in_quotes(name));
      selection.columns.columns.push_back(schema.column(name));
    }
  }
  return selection;
}

}  // namespace hh
