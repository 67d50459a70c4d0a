// A request's body that is too large for memory. It goes to a temporary file as it arrives.
#pragma once

#include "apps/node/api/exchange.hpp"

namespace hh {

// For the gate. Throws `invalid` unless its length is given, and is within the limit.
void spool_body(const Api& api, http::Request& request, RequestState& state, std::string_view what,
                std::uint64_t most_bytes = 4 * gib);

Bytes map_spooled_body(const RequestState& state);

}  // namespace hh
