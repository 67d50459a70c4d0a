// When a job runs: a crontab's fields, in UTC. Debian has no such library for C or C++.
#pragma once

#include <cstdint>
#include <string_view>

namespace hh {

// The first time after `after_ms` that fits. Throws `invalid` if it is no schedule, or none does.
std::int64_t next_time_of(std::string_view schedule, std::int64_t after_ms);

}  // namespace hh
