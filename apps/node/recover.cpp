#include "apps/node/recover.hpp"

#include <fmt/format.h>

#include <thread>

#include "apps/node/startup.hpp"
#include "runtime/catalog/recovery.hpp"

namespace hh {
namespace {

void report(const RecoveryProgress& progress, const std::string& name) {
  if (!progress.without.empty()) fmt::print("given up: {}\n", fmt::join(progress.without, ", "));
  for (const std::string& path : progress.unreadable) {
    fmt::print(
        "{} is damaged. Run this here again after the other nodes; if none has that commit, "
        "restore the file, or remove it to give the commit up\n",
        path);
  }
  if (progress.done) {
    fmt::print("ZooKeeper is rebuilt, with {} table(s); start the nodes\n", progress.tables);
  } else if (!progress.waiting_for.empty()) {
    fmt::print(
        "{}'s records are in; do the same on {}, or give --without for any whose data is lost\n",
        name, fmt::join(progress.waiting_for, ", "));
  } else if (progress.unreadable.empty()) {
    fmt::print("{}'s records are in; do the same on the other nodes\n", name);
  }
}

}  // namespace

bool run_recovery(const NodeSettings& settings) {
  const DataFolder folder = make_data_folder(settings.data_dir);
  const http::Fd lock = lock_data_folder(folder);
  const SystemEnv system(1, settings.name);
  const Env& env = system.get();
  const Identity identity = prepare_data_folder(env, folder);
  // Stands in for an actor: one thread, on which the coroutines continue.
  const auto thread = std::make_shared<WorkerPool>("recovery", 1);
  const auto zookeeper = connect_zookeeper(settings, read_secret(settings.secret_file), env.clock);

  RecoveryProgress progress;
  const Job recover = [&] {
    const auto started = run_on(*thread, [&] {
      static thread_local const Executor::Scope scope(thread);
      return recover_from(env, folder, identity, *zookeeper, settings.without);
    });
    progress = started.wait(std::chrono::days(1)).wait(std::chrono::days(1));
  };
  const std::shared_ptr<void> stop_thread(nullptr, [&](void*) { thread->stop(); });
  persist(recover, [&] {
    std::this_thread::sleep_for(Duration(env.random.next() % 500));
    return false;
  });
  report(progress, settings.name);
  return progress.done;
}

}  // namespace hh
