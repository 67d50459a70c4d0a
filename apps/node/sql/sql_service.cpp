#include "apps/node/sql/sql_service.hpp"

#include "apps/node/jobs/cpu_meter.hpp"
#include "apps/node/sql/sql_error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/meta/catalog/permissions.hpp"
#include "runtime/net/http/connection.hpp"

namespace hh {
namespace {

constexpr std::chrono::minutes longest_idle{5};
constexpr Duration queue_check_interval{20};

// A worker without a project may come to see any of its user's, so it serves that user alone. No
// project's name has a dot.
std::string worker_owner(const SqlCaller& caller) {
  return caller.bearer.project.empty() ? "." + caller.user : fold_case(caller.bearer.project);
}

[[noreturn]] void throw_reported(const Json& error) {
  const Code code = parse_code(error.at("code").get<std::string>());
  throw SqlError(code, error.value("state", std::string(SqlError::state_for(code))),
                 error.at("message"));
}

// The project that pays for a statement. Unless its caller names one, its first table chooses it.
class CpuBill {
 public:
  // Throws `forbidden` if every project that it could be is past its CPU quota.
  CpuBill(const Api& api, const SqlCaller& caller)
      : meter_(api.cpu()), rights_(last_known_rights(api.node(), caller.bearer)) {
    const Directory& directory = rights_.directory();
    std::vector<const Project*> possible;
    for (const std::string& name : directory.user(rights_.user()).roles | std::views::keys) {
      if (rights_.reads_all_of(name)) possible.push_back(directory.projects.find(name));
    }
    refusals = meter_.refusals(possible);
    for (const Project* project : possible) {
      if (refusals.contains(project->name)) continue;
      if (payer_ == nullptr || project->name == default_project) payer_ = project;
    }
    if (payer_ == nullptr && !refusals.empty())
      throw Error(Code::forbidden, refusals.begin()->second);
  }

  void charge(SqlWorker& worker) {
    const Project* payer = rights_.directory().projects.find(worker.chosen_project());
    if (payer == nullptr) payer = payer_;
    if (payer == nullptr) return;
    meter_.charge(*payer, worker.take_cpu_time());
    if (payer->cpu_quota_s) meter_.flush();  // The next statement may go to another node.
  }

  std::map<std::string, std::string> refusals;

 private:
  CpuMeter& meter_;
  const Rights rights_;
  const Project* payer_ = nullptr;
};

}  // namespace

// One of the places for a running query, and its worker.
class SqlService::Turn {
 public:
  Turn(SqlService& service, const SqlCaller& caller, const SqlWorker::Check& check)
      : service_(service), user_(caller.user) {
    std::list<Idle> evicted;  // Ended once the lock has been released.
    std::unique_lock lock(service.mutex_);
    wait_in_line(lock, check);
    ++service.total_.queries;
    ++service.by_user_[user_].queries;

    std::list<Idle>& idle = service.idle_;
    const std::string owner = worker_owner(caller);
    const auto own =
        std::ranges::find(idle, owner, [](const Idle& each) { return each.worker->owner(); });
    if (own != idle.end()) {
      worker = std::move(own->worker);
      idle.erase(own);
    } else if (idle.size() + service.total_.queries > service.settings_.queries) {
      evicted.splice(evicted.end(), idle, std::prev(idle.end()));
    }
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  ~Turn() {
    if (!is_reusable) worker.reset();
    const std::lock_guard lock(service_.mutex_);
    if (worker) service_.idle_.push_front({std::move(worker), std::chrono::steady_clock::now()});
    --service_.total_.queries;
    --service_.by_user_[user_].queries;
    service_.changed_.notify_all();
  }

  std::unique_ptr<SqlWorker> worker;
  bool is_reusable = false;

 private:
  // The oldest query goes first, of those whose users are not at their limit.
  void wait_in_line(std::unique_lock<std::mutex>& lock, const SqlWorker::Check& check) {
    std::list<std::string>& line = service_.waiting_users_;
    const auto place = line.insert(line.end(), user_);
    const std::shared_ptr<void> leave(nullptr, [&](void*) {
      line.erase(place);
      service_.changed_.notify_all();
    });
    while (std::ranges::find_if(line, std::bind_front(&SqlService::may_run, &service_)) != place) {
      service_.changed_.wait_for(lock, queue_check_interval);
      check();
    }
  }

  SqlService& service_;
  const std::string user_;
};

// What one query or result takes of its user's disk.
class SqlService::DiskShare {
 public:
  DiskShare(SqlService& service, std::string user) : service_(service), user_(std::move(user)) {}
  DiskShare(const DiskShare&) = delete;
  DiskShare& operator=(const DiskShare&) = delete;
  ~DiskShare() { count(0); }

  void resize(std::uint64_t bytes) {
    const bool grows = bytes > bytes_;
    if (count(bytes) <= service_.settings_.spill || !grows) return;
    fail_sql("53100",
             "your queries and unread results need more of the node's disk than its limit of {} "
             "(sql-spill)",
             format_size(service_.settings_.spill));
  }

 private:
  std::uint64_t count(std::uint64_t bytes) {
    const std::lock_guard lock(service_.mutex_);
    return service_.by_user_[user_].disk_bytes += bytes - std::exchange(bytes_, bytes);
  }

  SqlService& service_;
  const std::string user_;
  std::uint64_t bytes_ = 0;
};

SqlService::SqlService(const Api& api)
    : api_(api),
      settings_(api.settings().sql),
      copier_(api),
      retirer_([this](const std::stop_token& stop) { retire_idle_workers(stop); }) {}

void SqlService::stop() {
  retirer_ = {};
  copier_.stop();
  idle_.clear();
}

std::string SqlService::metrics() {
  const std::lock_guard lock(mutex_);
  std::string out;
  const auto add = [&](std::string_view name, std::size_t value, std::string_view help) {
    describe_metric(out, name, "gauge", help);
    out += fmt::format("{} {}\n", name, value);
  };
  add("hh_sql_connections", total_.connections, "SQL connections and HTTP requests with SQL.");
  add("hh_sql_running_queries", total_.queries, "Statements that workers are running.");
  add("hh_sql_waiting_queries", waiting_users_.size(), "Statements that wait for a worker.");
  return out;
}

bool SqlService::may_run(const std::string& user) {
  return total_.queries < settings_.queries && by_user_[user].queries < settings_.queries / 2;
}

void SqlService::retire_idle_workers(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    changed_.wait_for(lock, stop, longest_idle / 5, [] { return false; });
    const Instant oldest = std::chrono::steady_clock::now() - longest_idle;
    idle_.remove_if([&](const Idle& each) { return each.since < oldest; });
  }
}

std::shared_ptr<void> SqlService::connect(const std::string& user) {
  const std::lock_guard lock(mutex_);
  std::size_t& own = by_user_[user].connections;
  if (own >= settings_.connections / 2 || total_.connections >= settings_.connections) {
    throw SqlError(Code::busy, "53300",
                   fmt::format("too many SQL connections: the node takes {}, and {} of one user "
                               "(sql-connections)",
                               settings_.connections, settings_.connections / 2));
  }
  ++own;
  ++total_.connections;
  return {nullptr, [this, &own](void*) {
            const std::lock_guard leaving(mutex_);
            --own;
            --total_.connections;
          }};
}

SqlResult SqlService::run(const SqlCaller& caller, Json request, const SqlWorker::Check& check,
                          std::optional<Duration> timeout) {
  const Duration most = std::chrono::seconds(settings_.timeout_s);
  const Duration limit = std::min(timeout.value_or(most), most);
  const http::Deadline deadline(limit);
  const auto may_go_on = [&] {
    api_.check_open();
    check();
    last_known_rights(api_.node(), caller.bearer).require_place();
    if (!deadline.passed()) return;
    fail_sql("57014", "the query was stopped after {:g} s, {}",
             static_cast<double>(limit.count()) / 1000,
             limit < most ? "the limit that was asked for" : "the node's limit (sql-timeout-s)");
  };
  const auto disk = std::make_shared<DiskShare>(*this, caller.user);
  CpuBill bill(api_, caller);
  Turn turn(*this, caller, may_go_on);
  if (!turn.worker || turn.worker->has_ended())
    turn.worker = std::make_unique<SqlWorker>(api_, worker_owner(caller));

  const Json identity{
      {"token", caller.token}, {"project", caller.bearer.project}, {"user", caller.user}};
  request.update(identity);
  request["refused_projects"] = bill.refusals;
  const auto watch_disk = [&] { disk->resize(turn.worker->disk_bytes()); };
  SqlResult result{.place = disk};
  try {
    result.reply = turn.worker->ask(request, [&] {
      may_go_on();
      watch_disk();
    });
  } catch (const Error&) {
    bill.charge(*turn.worker);
    throw;
  }
  bill.charge(*turn.worker);
  watch_disk();
  if (result.reply.contains("rows")) result.file = turn.worker->take_result();
  turn.is_reusable = !result.reply.value("is_broken", false);
  if (result.reply.contains("error")) throw_reported(result.reply["error"]);

  for (const Json& table : result.reply.value("worth_copying", Json::array())) {
    Json order = identity;
    order["copy"] = table;
    copier_.add(worker_owner(caller), std::move(order));
  }
  return result;
}

}  // namespace hh
