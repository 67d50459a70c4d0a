#include <malloc.h>
#include <sched.h>
#include <sys/random.h>

#include "runtime/base/env.hpp"

// Nodes are linked with tcmalloc, in which any thread can use the memory that another has freed.
extern "C" [[gnu::weak]] void MallocExtension_ReleaseFreeMemory();

namespace hh {
namespace {

class SystemRandom final : public Random {
 public:
  std::uint64_t next() override {
    std::uint64_t bits = 0;
    if (::getrandom(&bits, sizeof bits, 0) != sizeof bits) fail_errno("cannot get random bytes");
    return bits;
  }
};

std::size_t usable_cores() {
  cpu_set_t cores;
  if (::sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1U, std::thread::hardware_concurrency());
}

// Syncs that wait together share one journal commit.
constexpr std::size_t writing_threads = 16;

}  // namespace

SystemEnv::SystemEnv(std::size_t cores, const std::string& owner)
    : cores_(cores == 0 ? usable_cores() : cores),
      disk_(posix_disk(owner)),
      clock_(system_clock()),
      random_(std::make_unique<SystemRandom>()),
      compute_("compute", cores_),
      reading_("reading", 2 * cores_),
      writing_("writing", writing_threads),
      env_{*disk_, *clock_, *random_, compute_, reading_, writing_, cores_} {}

void SystemEnv::stop() {
  clock_->stop();
  compute_.stop();
  reading_.stop();
  writing_.stop();
}

void keep_freed_memory() {
  ::mallopt(M_MMAP_THRESHOLD, 32 * mib);
  ::mallopt(M_TRIM_THRESHOLD, 256 * mib);
  ::mallopt(M_TOP_PAD, 64 * mib);
  // Arrow then shares tcmalloc with the rest of the program, or each would keep its own peak.
  if (MallocExtension_ReleaseFreeMemory != nullptr)
    ::setenv("ARROW_DEFAULT_MEMORY_POOL", "system", 0);
}

void release_freed_memory() {
  if (MallocExtension_ReleaseFreeMemory != nullptr) MallocExtension_ReleaseFreeMemory();
}

}  // namespace hh
