#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "runtime/parquet/block_reader.hpp"

namespace hh {

// A request's JSON object. A field that is absent or null is nullopt; one of the wrong type throws
// `invalid`.
class RequestFields {
 public:
  explicit RequestFields(const std::string& body);

  std::optional<std::string> text(const char* name) const;
  std::optional<std::uint64_t> count(const char* name) const;
  std::optional<std::vector<std::string>> texts(const char* name) const;
  std::optional<bool> choice(const char* name) const;
  std::optional<RequestFields> object(const char* name) const;
  bool flag(const char* name) const { return choice(name).value_or(false); }
  std::string required_text(const char* name) const;
  std::uint64_t required_count(const char* name) const;

  bool has(const char* name) const { return object_.contains(name); }  // Even as null.

  const nlohmann::json& whole() const { return object_; }

  // These are empty if the field is absent.
  std::string json_text(const char* name) const;  // Of any value but null.
  std::vector<std::uint64_t> counts(const char* name) const;
  std::vector<RequestFields> objects(const char* name) const;
  std::map<std::string, std::string> named_texts(const char* name) const;

  std::optional<Schema> columns(const char* name, const Schema& schema) const;
  Selection selection(const Schema& schema) const;  // From `columns` and `where`.

 private:
  using TypeTest = bool (nlohmann::json::*)() const noexcept;

  RequestFields() = default;
  const nlohmann::json* find(const char* name, TypeTest has_type, std::string_view type) const;
  const nlohmann::json* find_many(const char* name, TypeTest has_type, TypeTest has_item_type,
                                  std::string_view type) const;

  nlohmann::json object_;
};

}  // namespace hh
