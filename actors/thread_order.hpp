// Debian's CAF is not built for ThreadSanitizer, which so misses the order that mailboxes give.
// These tell it of that order and no other. In other builds they are empty.
#pragma once

#if defined(__SANITIZE_THREAD__)
#include <sanitizer/tsan_interface.h>
#endif

namespace hh {

#if defined(__SANITIZE_THREAD__)

// A message's last member, so that it is the last to move into the mailbox.
struct Sent {
  Sent() = default;
  Sent(const Sent& /*other*/) noexcept { __tsan_release(this); }
};

// One run of a handler, which follows the message's sending and the actor's run before it.
class Turn {
 public:
  Turn(void* actor, Sent& sent) : actor_(actor) {
    __tsan_acquire(&sent);
    __tsan_acquire(actor_);
  }
  ~Turn() { __tsan_release(actor_); }

 private:
  void* actor_;
};

#else

struct Sent {};
struct Turn {
  Turn(void* /*actor*/, Sent& /*sent*/) {}
};

#endif

}  // namespace hh
