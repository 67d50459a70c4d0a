#pragma once

#include "runtime/base/future.hpp"

namespace hh {

// Where to send one kind of request: in a node, an actor. A request is a struct that names its
// Reply.
template <class Request>
class Inbox {
 public:
  virtual ~Inbox() = default;
  // Thread-safe. Fails with `unavailable` if the actor stops before it answers.
  virtual Future<typename Request::Reply> ask(Request request) = 0;
};

}  // namespace hh
