#pragma once

#include "apps/node/api/api.hpp"

namespace hh {

// All that the module hippos.jobs is told about a run. The job's files are in `folder`/work.
Json run_order(const Api& api, const ProjectJob& job, const JobRun& run, const std::string& token,
               const std::string& folder);

}  // namespace hh
