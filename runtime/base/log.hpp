// Log lines with named fields. Lines without any go through spdlog's own functions.
#pragma once

#include <spdlog/common.h>

#include <string>
#include <variant>
#include <vector>

namespace hh {

struct LogField {
  const char* name;
  std::variant<std::string, std::uint64_t> value;
};
using LogFields = std::vector<LogField>;

void log_with(spdlog::level::level_enum level, std::string_view message, const LogFields& fields);

// For a formatter: the fields of the line that this thread is logging, or null.
const LogFields* fields_being_logged();

}  // namespace hh
