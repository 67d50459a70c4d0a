#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <mutex>
#include <span>
#include <thread>

#include "runtime/model/table/part.hpp"

namespace hh {

// Works on four at a time, to hide each one's round trips and syncs. Throws the first failure.
inline void for_each_part(std::span<const Part> parts,
                          const std::function<void(const Part&)>& work) {
  std::atomic<std::size_t> next = 0;
  std::exception_ptr failure;
  std::once_flag first;
  const auto run = [&] {
    try {
      for (std::size_t at = next++; at < parts.size(); at = next++) work(parts[at]);
    } catch (...) {
      std::call_once(first, [&] { failure = std::current_exception(); });
      next = parts.size();
    }
  };
  {
    const std::array workers{std::jthread(run), std::jthread(run), std::jthread(run),
                             std::jthread(run)};
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace hh
