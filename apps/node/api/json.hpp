#pragma once

#include <nlohmann/json.hpp>

namespace hh {

using Json = nlohmann::ordered_json;

inline std::string as_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace hh
