#include "runtime/engine/read/rebuilt_runs.hpp"

namespace hh {
namespace {

constexpr Duration most_idle_time = std::chrono::minutes(2);

class TemporaryCopy final : public PartSource {
 public:
  explicit TemporaryCopy(File& file) : file_(file) {}
  Bytes read(ByteRange range) override { return file_.read(range); }

 private:
  File& file_;
};

}  // namespace

Future<> RebuiltRuns::run(const TableVersion& table, const Part& part, const PartJob& job) {
  if (!has(part.id)) {
    const auto turn = co_await one_at_a_time_.acquire();
    if (!has(part.id)) {
      const auto rebuilding = rebuild_({table, &part});
      RebuildRun::Reply parts = co_await rebuilding;
      for (RebuildRun::Rebuilt& each : parts) kept_[each.id] = {each, node_.env.clock.now()};
    }
  }
  Kept& kept = kept_.at(part.id);
  kept.used = node_.env.clock.now();
  const RebuildRun::Rebuilt rebuilt = kept.rebuilt;
  const auto done = run_on(node_.env.reading, [&] {
    TemporaryCopy copy(*rebuilt.file);
    job.work(*rebuilt.index, copy);
  });
  const auto error = co_await failure_of(done);
  if (error && (error->code() == Code::corrupt || error->code() == Code::io)) kept_.erase(part.id);
  done.take();
}

void RebuiltRuns::forget_idle() {
  const Instant now = node_.env.clock.now();
  std::erase_if(kept_, [&](const auto& each) { return now - each.second.used > most_idle_time; });
}

}  // namespace hh
