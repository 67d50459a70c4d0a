#pragma once

#include "test/simulation/clients.hpp"

namespace hh::sim {

// Injects faults, several at once, from a set that each seed draws anew. Only node1's disk decays
// or is wiped, so that some copy of everything is always good. All have ended when it returns.
Future<> inject_faults(Cluster& cluster, Clients& clients, Instant until);

}  // namespace hh::sim
