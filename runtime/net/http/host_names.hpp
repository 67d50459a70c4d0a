// Looks host names up, and remembers each one's last answer, so that an outage of DNS does not cut
// a process off from hosts that it has reached before. Thread-safe.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace hh::http {

// The host's addresses, in numeric form. For a name that has no answer yet, it waits up to
// `patience` and then throws `unavailable`; for any other, half a second at most.
std::vector<std::string> addresses_of(const std::string& host, std::chrono::milliseconds patience);

}  // namespace hh::http
