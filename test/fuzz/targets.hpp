// Feeds any bytes to our own parsers. Each may refuse its input, and aborts on a broken rule.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hh::fuzz {

struct Target {
  std::string_view name;
  bool (*accepts)(std::string_view input);
  std::vector<std::string> (*samples)();  // Sound inputs to start from.
};

const std::vector<Target>& targets();

}  // namespace hh::fuzz
