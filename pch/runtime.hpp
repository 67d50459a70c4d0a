// Precompiled for the libraries that most of a node's logic lives in.
#include <arrow/record_batch.h>
#include <capnp/message.h>
#include <capnp/serialize.h>
#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <coroutine>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>
