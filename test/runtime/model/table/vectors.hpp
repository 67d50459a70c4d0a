// Reads the files in test/vectors.
#pragma once

#include <arrow/util/decimal.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "runtime/model/types/type.hpp"

namespace hh {

inline nlohmann::json read_vectors(const std::string& name) {
  return nlohmann::json::parse(std::ifstream(HH_TEST_VECTORS "/" + name));
}

inline Value vector_value(Type type, const nlohmann::json& json) {
  if (json.is_null()) return {};
  auto text = json.get<std::string>();
  if (type.kind == Kind::string) return text;
  if (type.kind == Kind::float32) return double{std::stof(text)};
  if (type.kind == Kind::float64) return std::stod(text);
  if (type.kind == Kind::decimal) {
    const arrow::Decimal128 decimal(text);
    return Int128{decimal.high_bits()} << 64 | decimal.low_bits();
  }
  if (type.kind != Kind::binary) return std::int64_t{std::stoll(text)};
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(text.substr(i, 2), nullptr, 16));
  }
  return bytes;
}

}  // namespace hh
