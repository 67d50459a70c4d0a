#include "test/simulation/world.hpp"

#include "runtime/base/checksum.hpp"
#include "runtime/base/stir.hpp"

namespace hh::sim {
namespace {

class Soon final : public Executor {
 public:
  explicit Soon(World& world) : world_(world) {}
  void post(Job job) override { world_.after(0us, std::move(job)); }

 private:
  World& world_;
};

}  // namespace

World::World(ActorSystem& system, std::uint64_t seed, Bug bug)
    : system_(system), bug_(bug), bits_(seed), own_(std::make_shared<Soon>(*this)) {}

void World::after(Span delay, Job job) {
  if (!ended_) events_.emplace(now_ + delay, std::move(job));
}

Future<> World::sleep(Span span) {
  const Promise<> promise;
  after(span, [promise] { promise.set(); });
  return promise.future();
}

void World::run_actors() {
  while (system_.step(bits())) continue;
}

void World::run_until(const Future<>& done) {
  for (run_actors(); !done.ready(); run_actors()) {
    if (events_.empty()) fail(Code::internal, "nothing is left to run");
    const auto event = events_.extract(events_.begin());
    now_ = event.key();
    trace_ = stir(trace_ ^ now_.time_since_epoch().count());
    event.mapped()();
  }
  done.take();
}

void World::end() {
  ended_ = true;
  std::exchange(events_, {}).clear();
  run_actors();
}

void World::note(std::string_view bytes) { trace_ = stir(trace_ ^ crc32c(bytes)); }

void Process::after(Span delay, Job job) {
  if (!alive_) return;
  world_.after(delay, [this, job = std::move(job)]() mutable {
    if (world_.now() < thaw_) {
      after(std::chrono::ceil<Span>(thaw_ - world_.now()), std::move(job));
    } else if (alive_) {
      job();
    }
  });
}

void Process::post(Job job) {
  perhaps_crash_caller();
  after(world_.latency(), std::move(job));
}

std::int64_t Process::wall_ms() {
  return std::chrono::duration_cast<Duration>(now().time_since_epoch()).count();
}

Future<> Process::sleep(Duration duration) {
  perhaps_crash_caller();
  const Promise<> promise;
  after(duration + world_.up_to(1ms), [promise] { promise.set(); });
  return promise.future();
}

void Process::perhaps_crash_caller() {
  if (!world_.in_actor() || !count_down(crash_in_)) return;
  Executor::current()->post([] { throw std::logic_error("a simulated bug"); });
}

}  // namespace hh::sim
