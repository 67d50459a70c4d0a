// What the HTTP routes share. A route runs on its connection's thread. It translates a request into
// a call of the engine or a message to an actor, waits, and translates the answer.
#pragma once

#include <atomic>

#include "actors/node_core.hpp"
#include "apps/node/api/json.hpp"
#include "apps/node/api/metrics.hpp"
#include "apps/node/api/tickets.hpp"
#include "apps/node/process/settings.hpp"
#include "runtime/base/thread_loop.hpp"
#include "runtime/meta/access/rights.hpp"
#include "runtime/net/http/server.hpp"

namespace hh {

class CpuMeter;
class FileReader;
class FileWriter;
class JobService;
class SignInService;
class SqlService;
struct RequestState;

class Api {
 public:
  // `core` is not used before open().
  Api(const NodeCore& core, Brokers& brokers, NodeSettings settings);
  Api(const Api&) = delete;
  Api& operator=(const Api&) = delete;
  ~Api();

  void open(ClusterId cluster);
  void close() { open_ = false; }
  bool is_open() const { return open_; }
  void check_open() const;  // Throws `unavailable`.

  // The server's gate, handler and observer.
  void admit(http::Request& request);
  void serve(const http::Request& request, http::Response& response);
  void record(const http::Request& request, const http::Outcome& outcome);
  std::string metrics(const Bearer& reader) const;

  const Node& node() const { return core_.node(); }
  const NodeActors& actors() const { return core_.actors(); }
  const NodeSettings& settings() const { return settings_; }
  ClusterId cluster() const { return cluster_; }
  Brokers& brokers() const { return brokers_; }
  SqlService& sql() const { return *sql_; }
  CpuMeter& cpu() const { return *cpu_; }
  JobService& jobs() const { return *jobs_; }
  SignInService& sign_in() const { return *sign_in_; }

  Rights current_rights(const Bearer& bearer) const;  // For work that is about to begin.
  DirectoryRef current_directory() const;             // The same, for a caller with no token.
  // A change that is the node's own doing. It does not wait for nodes that are down.
  void change_own(std::function<void(Draft&)> edit) const;

  FileReader open_files(const std::string& project) const;
  FileWriter file_writer(const std::string& project) const;

  // For work that takes as long as a table is large.
  static constexpr Duration any_time = std::chrono::days(7);

  // Gives up when the node stops.
  template <class T>
  T wait(const Future<T>& future, Duration patience = std::chrono::seconds(300)) const {
    using std::chrono::seconds;
    for (seconds waited{1}; !ThreadLoop::run_until(future, seconds(1)); ++waited) {
      check_open();
      if (waited >= patience) fail(Code::busy, "no answer within {} s", waited.count());
    }
    return future.take();
  }

  // Asks the coordinator.
  template <class Request>
  typename Request::Reply ask(Request request) const {
    return wait(actors().coordinator->ask(std::move(request)));
  }

  // The catalog, as ZooKeeper has it now.
  ClusterView view() const { return wait(node().membership.refresh()); }
  std::vector<Commit> tables(bool with_dropped = false) const {
    return wait(node().catalog.tables(with_dropped));
  }
  EventPage events(std::uint64_t after, std::uint64_t limit) const {
    return wait(node().catalog.events(after, limit));
  }
  TableName table_named(std::string_view given) const {
    return wait(resolve_name(node(), TableName::parse(given)));
  }
  TableVersion table_version(const TableName& name, WhichVersion which = {}) const;
  // The same for a caller, who must be allowed to read it.
  std::pair<TableVersion, Grant> open_for(const Rights& caller, const TableName& name,
                                          WhichVersion which = {}) const;
  // These two are only guesses, from what this node has heard. Zero or nothing if there is none.
  TableId last_named(const TableName& name) const;
  std::optional<TableVersion> likely_version(TableId table) const;

  std::string sql_url(std::string_view user, std::string_view project) const;  // With no password.

  std::atomic<std::size_t> uploads = 0;
  std::atomic<std::size_t> arriving_parts = 0;
  std::atomic<std::size_t> schema_checks = 0;
  std::atomic<std::size_t> public_reads = 0;
  std::atomic<std::size_t> peer_calls = 0;
  Tickets tickets;
  http::Endpoint sql_address;

 private:
  void renew_directory(bool may_be_old) const;
  void admit_stranger(const http::Request& request, RequestState& state);
  void admit_file(http::Request& request, RequestState& state);

  const NodeCore& core_;
  Brokers& brokers_;
  const NodeSettings settings_;
  mutable std::mutex names_mutex_;
  mutable std::map<std::string, TableId> last_named_;
  // It holds until the node hears of another commit, and saves two messages to an actor.
  struct Newest {
    std::uint64_t event = 0;
    std::weak_ptr<const History> history;
    Version version{};
  };
  mutable std::map<TableId, Newest> newest_;
  RequestMetrics requests_;
  ClusterId cluster_;
  std::atomic<bool> open_ = false;
  std::atomic<std::size_t> signing_in_ = 0;
  std::atomic<std::size_t> public_requests_ = 0;
  std::atomic<std::size_t> arriving_files_ = 0;
  std::unique_ptr<SignInService> sign_in_;
  std::unique_ptr<CpuMeter> cpu_;
  std::unique_ptr<SqlService> sql_;
  std::unique_ptr<JobService> jobs_;
};

// One of `limit` places, which is free again when the result goes. Throws `busy`.
std::shared_ptr<void> take_place(std::atomic<std::size_t>& taken, std::size_t limit,
                                 std::string_view what);

}  // namespace hh
