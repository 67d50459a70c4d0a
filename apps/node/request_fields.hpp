#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "runtime/scan/block_reader.hpp"

namespace hh {

// A request's JSON object. A field that is absent or null is nullopt; one of the wrong type throws
// `invalid`.
class RequestFields {
 public:
  explicit RequestFields(const std::string& body);

  std::optional<std::string> text(const char* name) const;
  std::optional<std::uint64_t> count(const char* name) const;
  std::optional<std::vector<std::string>> texts(const char* name) const;
  bool flag(const char* name) const;

  Selection selection(const Schema& schema) const;  // From `columns` and `where`.

 private:
  const nlohmann::json* find(const char* name, bool (nlohmann::json::*has_type)() const noexcept,
                             std::string_view type) const;

  nlohmann::json object_;
};

}  // namespace hh
