#pragma once

#include <string>

namespace hh {

// Sends the process's log to stderr, as one JSON object a line.
void log_as_json(const std::string& node, const std::string& level);

}  // namespace hh
