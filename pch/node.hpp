// Precompiled for hh-actor-node.
#include <nlohmann/json.hpp>

#include "runtime.hpp"
