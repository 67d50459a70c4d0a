#pragma once

#include "runtime/engine/write/attempt.hpp"
#include "runtime/meta/catalog/node.hpp"

namespace hh {

// Verifies a whole part that a client has sent, and streams it to its holders. Gives it as this
// cluster knows it. `read` is as PartSource's, and it blocks, so this is not for an actor.
Future<Part> store_imported_part(const Node& node, AttemptRef attempt, Part part,
                                 std::function<Bytes(ByteRange)> read);

}  // namespace hh
