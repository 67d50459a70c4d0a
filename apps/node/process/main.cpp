#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <csignal>

#include "apps/node/api/schema_check.hpp"
#include "apps/node/api/side_process.hpp"
#include "apps/node/process/node_process.hpp"
#include "apps/node/process/startup.hpp"
#include "apps/node/process/zookeeper_tasks.hpp"
#include "apps/node/routes/routes.hpp"

namespace {

constexpr int wrong_settings = 2;
constexpr int recovery_goes_on = 3;

// A node has a file open for each part that it is receiving.
void raise_file_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

int run(const hh::NodeSettings& settings) {
  // Blocked before any thread starts, so that only this one takes them.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGTERM);
  sigaddset(&stop_signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);

  hh::NodeProcess node(settings);
  const auto stop_asked = [&] {
    const timespec pause{0, 10'000'000};
    return sigtimedwait(&stop_signals, nullptr, &pause) > 0;
  };
  if (node.join(stop_asked)) {
    int signal = 0;
    sigwait(&stop_signals, &signal);
  }
  spdlog::info("stopping");
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc == 2 && argv[1] == hh::SideProcess::flag) {
      const hh::Json task = hh::SideProcess::take_task();
      return task.at("name") == "upload" ? hh::run_upload_task(task) : hh::run_schema_task(task);
    }
    const auto parsed = hh::parse_settings(argc, argv);
    if (const int* status = std::get_if<int>(&parsed)) return *status;
    const auto& settings = std::get<hh::NodeSettings>(parsed);
    hh::log_as_json(settings.name, settings.log_level);
    if (settings.found) {
      hh::run_founding(settings);
      return 0;
    }
    if (settings.recover) return hh::run_recovery(settings) ? 0 : recovery_goes_on;
    hh::keep_freed_memory();
    raise_file_limit();
    return run(settings);
  } catch (...) {
    const hh::Error error = hh::current_error();
    spdlog::error("{}", error.what());
    if (error.code() == hh::Code::cancelled) return 0;  // It has been removed.
    return error.code() == hh::Code::invalid ? wrong_settings : 1;
  }
}
