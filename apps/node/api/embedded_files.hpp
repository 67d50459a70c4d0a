#pragma once

#include <map>
#include <string_view>

namespace hh {

// The console's files and openapi.json, by name. scripts/embed.py writes the definition.
using EmbeddedFiles = std::map<std::string_view, std::string_view>;
const EmbeddedFiles& embedded_files();

}  // namespace hh
