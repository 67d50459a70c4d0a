// Arrow IPC on the calling thread, and as deep as our types nest: Arrow's own limit is 64.
#pragma once

#include <arrow/ipc/options.h>

#include "runtime/model/types/type.hpp"

namespace hh {

template <class Options>
Options ipc_options() {
  auto options = Options::Defaults();
  options.use_threads = false;
  options.max_recursion_depth = max_nesting + 1;
  return options;
}

inline auto ipc_read_options() { return ipc_options<arrow::ipc::IpcReadOptions>(); }
inline auto ipc_write_options() { return ipc_options<arrow::ipc::IpcWriteOptions>(); }

}  // namespace hh
