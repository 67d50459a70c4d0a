// One run of a job on this node. The module hippos.jobs confines and watches the program. This side
// gives it the job's files and a token, stores its log, charges its time, and says when to stop.
#pragma once

#include "apps/node/api/api.hpp"

namespace hh {

// Claims a queued run, and returns when it has ended or another node has it. It needs a thread.
void run_locally(const Api& api, const RunId& id);

// Jupyter's token. Only nodes know what it is made from.
std::string notebook_secret(const JobRun& run);

}  // namespace hh
