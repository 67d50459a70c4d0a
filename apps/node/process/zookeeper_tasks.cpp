#include "apps/node/process/zookeeper_tasks.hpp"

#include <fmt/format.h>

#include <thread>

#include "apps/node/process/startup.hpp"
#include "runtime/base/thread_loop.hpp"
#include "runtime/meta/catalog/recovery.hpp"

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

// Runs `task` with a ZooKeeper session, again if that is not there yet.
template <class Result>
Result with_zookeeper(const NodeSettings& settings, const Env& env,
                      const std::function<Future<Result>(Coordination&)>& task) {
  const ThreadLoop loop;
  const auto zookeeper = connect_zookeeper(settings, read_secret(settings.secret_file), env.clock);

  Result result;
  const Job attempt = [&] {
    const auto running = task(*zookeeper);
    ThreadLoop::run_until(running, std::chrono::days(1));
    result = running.take();
  };
  persist(attempt, [&] {
    std::this_thread::sleep_for(Duration(env.random.next() % 500));
    return false;
  });
  return result;
}

}  // namespace

void run_founding(const NodeSettings& settings) {
  const SystemEnv system(1, settings.name);
  const Env& env = system.get();
  if (read_whole(env.disk, DataFolder{settings.data_dir}.identity())) {
    fail(Code::conflict,
         "{} belongs to a cluster, so none was founded. If ZooKeeper has lost its data, {}",
         settings.data_dir, recovery_remedy);
  }
  const auto cluster = with_zookeeper<ClusterId>(
      settings, env, [&](Coordination& zookeeper) { return found_cluster(env, zookeeper); });
  fmt::print("ZooKeeper has cluster {}; start the nodes\n", cluster.hex());
}

bool run_recovery(const NodeSettings& settings) {
  const DataFolder folder = make_data_folder(settings.data_dir);
  const http::Fd lock = lock_data_folder(folder);
  const SystemEnv system(1, settings.name);
  const Env& env = system.get();
  const Identity identity = prepare_data_folder(env, folder);
  const auto progress =
      with_zookeeper<RecoveryProgress>(settings, env, [&](Coordination& zookeeper) {
        return recover_from(env, folder, identity, zookeeper, settings.without);
      });
  report(progress, settings.name);
  return progress.done;
}

}  // namespace hh
