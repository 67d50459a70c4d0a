// An Error's code survives a trip through arrow::Status.
#pragma once

#include <arrow/status.h>

#include "hippos/error.hpp"

namespace hh {

arrow::Status to_status(const Error& error);
// `otherwise` is the code for a failure of Arrow's own.
Error error_of(const arrow::Status& status, Code otherwise = Code::internal);

}  // namespace hh
