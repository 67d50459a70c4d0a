#include "runtime/base/executor.hpp"

#include <utility>

#include "runtime/base/error.hpp"

namespace hh {
namespace {

thread_local std::shared_ptr<Executor> current_executor;

}  // namespace

std::shared_ptr<Executor> Executor::current() {
  if (!current_executor) fail(Code::internal, "a coroutine waited outside an actor");
  return current_executor;
}

Executor::Scope::Scope(std::shared_ptr<Executor> executor)
    : outer_(std::exchange(current_executor, std::move(executor))) {}

Executor::Scope::~Scope() { current_executor = std::move(outer_); }

}  // namespace hh
