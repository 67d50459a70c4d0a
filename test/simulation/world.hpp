// One thread, virtual time and one source of chance, so that a seed replays exactly.
#pragma once

#include <map>
#include <random>

#include "actors/actor.hpp"
#include "runtime/base/env.hpp"

namespace hh::sim {

using Span = std::chrono::microseconds;
using namespace std::chrono_literals;

// Whether this step takes `left` to zero, where it then stays.
inline bool count_down(std::uint64_t& left) {
  if (left == 0) return false;
  return --left == 0;
}

// A mistake that the simulation must catch. Most make a call do nothing, as if it were left out.
enum class Bug : std::uint8_t {
  none,
  no_part_sync,
  no_part_folder_sync,
  no_commit_record_sync,
  no_lease_check,
  no_zookeeper_sync,
  no_confirmation_before_drop,
  no_guard,
  input_gathered_twice,
};

class World {
 public:
  World(ActorSystem& system, std::uint64_t seed, Bug bug);

  ActorSystem& system() const { return system_; }
  bool has(Bug bug) const { return bug == bug_; }

  std::uint64_t bits() { return bits_(); }
  std::uint64_t below(std::uint64_t end) { return bits_() % end; }
  bool one_in(std::uint64_t count) { return below(count) == 0; }
  Span up_to(Span most) { return Span(below(most.count() + 1)); }
  Span latency() { return up_to(one_in(200) ? 300ms : 2ms); }
  template <class Items>
  auto& pick(Items& items) {
    return items[below(items.size())];
  }

  Instant now() const { return now_; }
  void after(Span delay, Job job);
  Future<> sleep(Span span);
  bool in_actor() const { return Executor::current() != own_; }

  void run_until(const Future<>& done);  // Throws what `done` does.
  void end();                            // Drops every event, now and later.

  // Two runs that differ in any event's time or in anything noted have different traces.
  void note(std::string_view bytes);
  std::uint64_t trace() const { return trace_; }

  std::map<std::string, std::uint64_t> counts;  // Of faults, and of what they led to.

 private:
  void run_actors();

  ActorSystem& system_;
  const Bug bug_;
  std::mt19937_64 bits_;
  Instant now_{24h};
  std::multimap<Instant, Job> events_;
  bool ended_ = false;
  std::uint64_t trace_ = 0;
  const std::shared_ptr<Executor> own_;  // For the scenario's coroutines.
  const Executor::Scope scope_{own_};
};

// One run of a program, as its clock and its workers. Nothing happens in it once it is killed.
class Process final : public Clock, public Random, public Executor {
 public:
  Process(World& world, std::string machine, Disk& disk)
      : machine(std::move(machine)),
        env{disk, *this, *this, *this, *this, *this, 2},
        world_(world) {}

  bool alive() const { return alive_; }
  void kill() { alive_ = false; }
  void freeze(Span span) { thaw_ = world_.now() + span; }
  void crash_an_actor() { crash_in_ = 1 + world_.below(30); }
  void after(Span delay, Job job);

  void post(Job job) override;
  Instant now() override { return world_.now(); }
  std::int64_t wall_ms() override;
  Future<> sleep(Duration duration) override;
  void stop() override { kill(); }
  std::uint64_t next() override { return world_.bits(); }

  const std::string machine;
  const Env env;

 private:
  void perhaps_crash_caller();

  World& world_;
  bool alive_ = true;
  Instant thaw_;
  std::uint64_t crash_in_ = 0;
};

}  // namespace hh::sim
