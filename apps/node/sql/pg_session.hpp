// One signed-in client of the PostgreSQL port: its simple and extended queries.
#pragma once

#include "apps/node/sql/pg_channel.hpp"
#include "apps/node/sql/pg_state.hpp"
#include "apps/node/sql/sql_service.hpp"

namespace hh::pg {

// Returns when the client says goodbye. Throws ClientGone, or an error that ends the connection.
// `cancelled` is set from outside, to stop the running statement.
void serve_session(const Api& api, Channel& channel, const SqlCaller& caller, SessionState state,
                   std::atomic<bool>& cancelled);

}  // namespace hh::pg
