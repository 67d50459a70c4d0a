#include <caf/io/middleman.hpp>

#include "actors/caf_actor.hpp"

namespace hh {

ActorSystem::Caf::Config::Config() {
  load<caf::io::middleman>();
  // Work stealing polls, which costs a fifth of a core on an idle node.
  set("scheduler.policy", caf::atom("sharing"));
  // Actors only pass work on, so few threads are enough on any machine.
  set("scheduler.max-threads", 2);
  // They decode CAF's own remote protocol, which we do not use.
  set("middleman.workers", 0);
}

ActorSystem::ActorSystem() : caf_(std::make_unique<Caf>()) {}

ActorSystem::~ActorSystem() = default;

void ActorSystem::await_actors() { caf_->system.await_all_actors_done(); }

void Mailbox::post(Job job) {
  if (const auto actor = caf::actor_cast<caf::actor>(actor_))
    caf::anon_send(actor, Wake{std::move(job)});
}

}  // namespace hh
