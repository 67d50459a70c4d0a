// All that logic may ask of its process, passed in so that tests can replace it.
#pragma once

#include <memory>

#include "runtime/base/clock.hpp"
#include "runtime/base/disk.hpp"
#include "runtime/base/executor.hpp"

namespace hh {

// Thread-safe.
class Random {
 public:
  virtual ~Random() = default;
  virtual std::uint64_t next() = 0;

  template <class IdType>
  IdType id() {
    return {next(), next()};
  }
};

struct Env {
  Disk& disk;
  Clock& clock;
  Random& random;
  Executor& compute;  // Parsing and encoding; a thread a core.
  Executor& reading;  // Reading and decoding, so that queries do not queue behind a publish.
  Executor&
      writing;  // Writes and syncs, which mostly wait; and work on metadata, which must not queue.
  std::size_t cores;
};

// The real ones.
class SystemEnv {
 public:
  // 0 cores: all that this process may use. The disk's errors name `owner`.
  explicit SystemEnv(std::size_t cores = 0, const std::string& owner = "");

  const Env& get() const { return env_; }
  void stop();  // Ends all sleeps and jobs.

 private:
  std::size_t cores_;
  std::unique_ptr<Disk> disk_;
  std::unique_ptr<Clock> clock_;
  std::unique_ptr<Random> random_;
  WorkerPool compute_;
  WorkerPool reading_;
  WorkerPool writing_;
  Env env_;
};

// Keeps freed buffers for reuse instead of mapping each anew, which doubles throughput. For a
// program's main(), because it changes the whole process.
void keep_freed_memory();
void release_freed_memory();

}  // namespace hh
