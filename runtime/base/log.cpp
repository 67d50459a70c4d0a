#include "runtime/base/log.hpp"

#include <spdlog/spdlog.h>

namespace hh {
namespace {

// spdlog's messages carry only text, and it formats them on the thread that logs.
thread_local const LogFields* current_fields = nullptr;

}  // namespace

void log_with(spdlog::level::level_enum level, std::string_view message, const LogFields& fields) {
  current_fields = &fields;
  spdlog::log(level, message);
  current_fields = nullptr;
}

const LogFields* fields_being_logged() { return current_fields; }

}  // namespace hh
