#include <spdlog/spdlog.h>

#include <caf/io/middleman.hpp>
#include <caf/scheduler/test_coordinator.hpp>

#include "actors/caf_actor.hpp"

namespace hh {

ActorSystem::Caf::Config::Config(Scheduling scheduling) {
  if (scheduling == Scheduling::stepped) {
    set("scheduler.policy", caf::atom("testing"));
    return;
  }
  load<caf::io::middleman>();
  // Work stealing polls, which costs a fifth of a core on an idle node.
  set("scheduler.policy", caf::atom("sharing"));
  // Actors only pass work on, so few threads are enough on any machine.
  set("scheduler.max-threads", 2);
  // They decode CAF's own remote protocol, which we do not use.
  set("middleman.workers", 0);
}

ActorSystem::ActorSystem(Scheduling scheduling) : caf_(std::make_unique<Caf>(scheduling)) {}

ActorSystem::~ActorSystem() = default;

void ActorSystem::await_actors() { caf_->system.await_all_actors_done(); }

bool ActorSystem::step(std::uint64_t choice) {
  auto& scheduler = static_cast<caf::scheduler::test_coordinator&>(caf_->system.scheduler());
  if (!scheduler.has_job()) return false;
  std::swap(scheduler.jobs.front(), scheduler.jobs[choice % scheduler.jobs.size()]);
  scheduler.run_once();
  return true;
}

caf::error log_crash(caf::scheduled_actor* /*actor*/, std::exception_ptr& exception) {
  spdlog::error("an actor ends with: {}", to_error(exception).what());
  return caf::sec::runtime_error;
}

void Mailbox::post(Job job) {
  if (const auto actor = caf::actor_cast<caf::actor>(actor_))
    caf::anon_send(actor, Wake{std::move(job)});
}

}  // namespace hh
