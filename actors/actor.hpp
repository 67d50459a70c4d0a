// Typed actors, without CAF in sight. caf_actor.hpp implements them.
#pragma once

#include <cstdint>
#include <memory>

#include "runtime/base/inbox.hpp"

namespace hh {

// The address of an actor that takes these requests. It stays good when the actor is restarted.
template <class... Requests>
class Actor : public Inbox<Requests>... {
 public:
  using Inbox<Requests>::ask...;

  // Starts it, with fresh state. `on_crash` runs if it ends other than by stop().
  virtual void start(Job on_crash) = 0;
  virtual void stop() = 0;
};

class ActorSystem {
 public:
  // `stepped` has no threads and no network, and runs only in step(): it is for simulations.
  enum class Scheduling : std::uint8_t { threads, stepped };

  explicit ActorSystem(Scheduling scheduling = Scheduling::threads);
  ActorSystem(const ActorSystem&) = delete;
  ActorSystem& operator=(const ActorSystem&) = delete;
  ~ActorSystem();  // Waits for every actor, so stop them first.

  void await_actors();
  // Delivers one message, to the waiting actor that `choice` picks. False if none is waiting.
  bool step(std::uint64_t choice);

  struct Caf;
  Caf& caf() const { return *caf_; }

 private:
  std::unique_ptr<Caf> caf_;
};

}  // namespace hh
