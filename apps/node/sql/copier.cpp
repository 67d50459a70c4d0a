#include "apps/node/sql/copier.hpp"

#include <spdlog/spdlog.h>

#include "runtime/net/http/connection.hpp"

namespace hh {
namespace {

constexpr std::size_t most_waiting_copies = 64;

}  // namespace

void Copier::add(const std::string& owner, Json request) {
  const std::lock_guard lock(mutex_);
  const auto is_same = [&](const Order& order) {
    return order.owner == owner && order.request.at("copy") == request.at("copy");
  };
  if (waiting_.size() == most_waiting_copies || std::ranges::any_of(waiting_, is_same)) return;
  waiting_.push_back({owner, std::move(request)});
  if (waiting_.size() == 1)
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void Copier::stop() { thread_ = {}; }

void Copier::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  std::optional<SqlWorker> worker;
  do {
    const Order order = waiting_.front();
    lock.unlock();
    try {
      if (!worker || worker->owner() != order.owner) worker.emplace(api_, order.owner);
      const http::Deadline deadline(std::chrono::seconds(api_.settings().sql.timeout_s));
      const Json reply = worker->ask(order.request, [&] {
        if (stop.stop_requested() || deadline.passed()) fail(Code::cancelled, "it was stopped");
        if (worker->disk_bytes() > api_.settings().sql.cache)
          fail(Code::invalid, "it is too large");
      });
      if (reply.contains("error")) throw Error(Code::invalid, reply["error"].value("message", ""));
      evict();
    } catch (...) {
      // Queries read the table from the cluster, as they did before.
      spdlog::info("a table was not copied for SQL: {}", current_error().what());
      worker.reset();
    }
    lock.lock();
    waiting_.pop_front();
  } while (!waiting_.empty() && !stop.stop_requested());
}

// Workers touch a copy when they use it.
void Copier::evict() const {
  std::multimap<std::time_t, std::pair<std::filesystem::path, std::uint64_t>, std::greater<>>
      by_use;
  for_each_file(api_.node().folder.sql_copies(), [&](const auto& path, const struct stat& file) {
    by_use.emplace(file.st_mtime, std::pair(path, file.st_size));
  });
  for (std::uint64_t bytes = 0; const auto& [time, copy] : by_use) {
    bytes += copy.second;
    if (bytes > api_.settings().sql.cache) std::filesystem::remove(copy.first);
  }
}

}  // namespace hh
