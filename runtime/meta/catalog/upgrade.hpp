#pragma once

#include "runtime/base/error.hpp"

namespace hh {

// For what a node of 0.1.0 would ignore, misread or undo.
inline Error awaits_upgrade(std::string_view what, std::string_view old_node) {
  return {Code::unavailable,
          fmt::format("{} must wait until every node has been upgraded, and {} has not", what,
                      old_node)};
}

}  // namespace hh
