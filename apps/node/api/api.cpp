#include "apps/node/api/api.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <charconv>

#include "apps/node/api/sign_in_service.hpp"
#include "apps/node/api/spooled_body.hpp"
#include "apps/node/jobs/cpu_meter.hpp"
#include "apps/node/jobs/job_service.hpp"
#include "apps/node/routes/routes.hpp"
#include "apps/node/sql/sql_service.hpp"
#include "runtime/base/log.hpp"
#include "runtime/engine/change/versions.hpp"
#include "runtime/engine/files/file_path.hpp"
#include "runtime/engine/files/file_writer.hpp"
#include "runtime/meta/access/tokens.hpp"
#include "runtime/meta/catalog/permissions.hpp"
#include "runtime/net/http/percent.hpp"

namespace hh {
namespace {

constexpr std::size_t most_names_kept = 10'000;
constexpr std::size_t most_strangers = 32;  // Of each kind, so that they cannot crowd users out.
constexpr std::size_t most_sign_in_bytes = 16 * kib;
constexpr std::size_t most_arriving_files = 16;

std::size_t most_body_bytes(const http::Request& request) {
  const std::size_t limit = http::ServerLimits{}.body_bytes;
  if (!request.header("transfer-encoding").empty()) return limit;
  const std::string_view length = request.header("content-length");
  std::size_t bytes = 0;
  std::from_chars(length.data(), length.data() + length.size(), bytes);
  return bytes <= limit ? bytes : 0;  // The server refuses a larger one unread.
}

std::string call_of(const http::Request& request) {
  constexpr std::size_t max_logged_bytes = 1024;
  return without_tokens(fmt::format("{} /{}", request.method, fmt::join(request.path, "/")))
      .substr(0, max_logged_bytes);
}

std::string project_concerned(const http::Request& request, const RequestState& state) {
  if (state.route == nullptr) return {};
  if (const std::string* table = state.route->segment(request, "table")) {
    const std::size_t dot = table->find('.');
    return dot == std::string::npos ? std::string(default_project) : table->substr(0, dot);
  }
  const std::string* project = state.route->segment(request, "project");
  return project != nullptr ? *project : state.bearer.project;
}

// Replaces the names in a request's path and query with the stored ones that they stand for, so
// that the rule and the handler both see those.
void resolve_names(const Api& api, const HttpRoute& route, http::Request& request) {
  // Removing a user or a project takes its exact name.
  if (route.method == "DELETE" &&
      (route.path == "/v1/users/{user}" || route.path == "/v1/projects/{project}"))
    return;
  const DirectoryRef directory = api.node().access->directory();
  const auto resolve = [&](std::string_view field, const auto& stored_name) {
    if (const auto place = route.place_of(field))
      request.path[*place] = stored_name(request.path[*place]);
    if (const auto found = request.query.find(field); found != request.query.end())
      found->second = stored_name(found->second);
  };
  resolve("user", [&](const std::string& name) { return directory->user_named(name); });
  resolve("project", [&](const std::string& name) { return directory->project_named(name); });

  if (const auto place = route.place_of("table"))
    request.path[*place] = api.table_named(request.path[*place]).full();
}

// Reads are too many to log at the usual level.
spdlog::level::level_enum level_of(const HttpRoute* route, const http::Outcome& outcome) {
  if (route != nullptr && !route->path.starts_with("/v1/")) return spdlog::level::debug;
  if (outcome.error) {
    const bool ours =
        http::worth_another_node(outcome.error->code()) && outcome.error->code() != Code::cancelled;
    return ours ? spdlog::level::warn : spdlog::level::info;
  }
  using enum HttpRoute::Kind;
  const bool is_change = route != nullptr && (route->kind == changes || route->kind == uploads ||
                                              route->kind == stores || route->kind == signs_in);
  return is_change ? spdlog::level::info : spdlog::level::debug;
}

}  // namespace

std::shared_ptr<void> take_place(std::atomic<std::size_t>& taken, std::size_t limit,
                                 std::string_view what) {
  const bool fits = ++taken <= limit;
  std::shared_ptr<void> place(nullptr, [&taken](void*) { --taken; });
  if (!fits) fail(Code::busy, "the node is at its limit of {} {} at once; try again", limit, what);
  return place;
}

Api::Api(const NodeCore& core, Brokers& brokers, NodeSettings settings)
    : core_(core),
      brokers_(brokers),
      settings_(std::move(settings)),
      sign_in_(std::make_unique<SignInService>(*this, settings_.sign_in_file)),
      cpu_(std::make_unique<CpuMeter>(*this)),
      sql_(std::make_unique<SqlService>(*this)),
      jobs_(std::make_unique<JobService>(*this)) {}

Api::~Api() = default;

void Api::open(ClusterId cluster) {
  cluster_ = cluster;
  open_ = true;
}

void Api::check_open() const {
  if (!open_) fail(Code::unavailable, "the node is starting or stopping");
}

std::string Api::sql_url(std::string_view user, std::string_view project) const {
  return fmt::format("postgresql://{}@{}/{}", http::percent_encode(user), sql_address.text(),
                     http::percent_encode(project));
}

TableId Api::last_named(const TableName& name) const {
  const std::lock_guard lock(names_mutex_);
  const auto found = last_named_.find(fold_case(name.full()));
  return found == last_named_.end() ? TableId{} : found->second;
}

std::optional<TableVersion> Api::likely_version(TableId table) const {
  const std::uint64_t event = node().counters->last_event;
  std::unique_lock lock(names_mutex_);
  const Newest known = newest_.contains(table) ? newest_.at(table) : Newest{};
  lock.unlock();
  if (const HistoryRef history = known.history.lock(); history && known.event == event) {
    TableVersion same{history, history->recent_snapshot(known.version),
                      node().holds->take(table, known.version)};
    if (same.snapshot && same.hold) return same;
  }
  const auto newest = wait(node().histories.newest_here(table));
  if (!newest) return std::nullopt;
  TableVersion opened = wait(open_current(node(), *newest));
  lock.lock();
  if (newest_.size() == most_names_kept) newest_.clear();
  newest_[table] = {event, opened.history, opened.snapshot->commit.version};
  return opened;
}

TableVersion Api::table_version(const TableName& name, WhichVersion which) const {
  TableVersion table = wait(open_table(node(), name, which, last_named(name)));
  const std::lock_guard lock(names_mutex_);
  if (last_named_.size() == most_names_kept) last_named_.clear();
  last_named_[fold_case(name.full())] = table.snapshot->commit.table;
  newest_.erase(table.snapshot->commit.table);
  return table;
}

std::pair<TableVersion, Grant> Api::open_for(const Rights& caller, const TableName& name,
                                             WhichVersion which) const {
  // Until it is known to be shared, no error may tell anything of it.
  if (!caller.reads_all_of(name.project))
    caller.require_reader(wait(node().catalog.id_of(name)), name);
  const TableVersion table = table_version(name, which);
  const Grant grant = caller.require_reader(table.snapshot->commit.table, name);
  check_shown(table, grant);
  return {table, grant};
}

Rights Api::current_rights(const Bearer& bearer) const {
  check_open();
  renew_directory(false);
  return last_known_rights(node(), bearer);
}

DirectoryRef Api::current_directory() const {
  check_open();
  renew_directory(false);
  return node().access->directory();
}

void Api::change_own(std::function<void(Draft&)> edit) const {
  check_open();
  wait(actors().registrar->ask(
      ChangeDirectory{{}, {.apply = std::move(edit), .only_grants = true}}));
}

FileReader Api::open_files(const std::string& project) const {
  return wait(FileReader::open(node(), *actors().reader, project));
}

FileWriter Api::file_writer(const std::string& project) const {
  return {node(), *actors().reader, *actors().coordinator, project};
}

void Api::renew_directory(bool may_be_old) const {
  if (node().contact->is_in_touch(node().env.clock.now())) return;
  const auto renewed = actors().registrar->ask(RefreshDirectory{});
  if (!may_be_old) {
    wait(renewed);
  } else if (node().counters->zookeeper_up != 0) {
    renewed.wait_until_ready(std::chrono::seconds(1));
  }
}

void Api::admit_stranger(const http::Request& request, RequestState& state) {
  if (state.route->kind == HttpRoute::Kind::signs_in) {
    check_open();
    const std::size_t bytes = most_body_bytes(request);
    if (bytes > most_sign_in_bytes)
      fail(Code::invalid, "the body needs a Content-Length of at most {}", most_sign_in_bytes);
    state.claim = take_place(signing_in_, most_strangers, "sign-ins");
    return;
  }
  if (most_body_bytes(request) > 0) fail(Code::invalid, "this route takes no body");
  if (state.route->path.starts_with("/v1/public/"))
    state.claim = take_place(public_requests_, most_strangers, "requests for public tables");
}

void Api::admit_file(http::Request& request, RequestState& state) {
  const Rights caller = last_known_rights(node(), state.bearer);
  if (state.route->rule == Rule::worker) {
    caller.require_work_in(*state.route->segment(request, "project"));
  } else {
    caller.require_administrator();
  }
  state.claim = take_place(arriving_files_, most_arriving_files, "arriving files");
  spool_body(*this, request, state, "a file", most_file_bytes);
}

void Api::admit(http::Request& request) {
  const ThreadLoop loop;
  const HttpRoute* route = route_of(request);
  const auto state = std::make_shared<RequestState>(RequestState{route});
  request.held = state;
  if (route != nullptr && route->rule == Rule::anyone) return admit_stranger(request, *state);
  check_open();
  state->bearer = {token_digest(bearer_token(request)),
                   http::percent_decode(request.header("x-hh-project"))};
  state->project = project_concerned(request, *state);
  // A commit checks its writer against ZooKeeper itself, and ends the transaction if that fails.
  const bool monitors = route != nullptr && route->kind == HttpRoute::Kind::monitors;
  renew_directory(route == nullptr || monitors || route->kind == HttpRoute::Kind::continues ||
                  route->rule == Rule::writer);
  // A stranger's body is not read.
  if (monitors) {
    std::ignore = Rights(node().access->directory(), state->bearer, node().time->now_ms());
  } else {
    last_known_rights(node(), state->bearer);
  }
  if (route == nullptr) fail(Code::not_found, "there is no route {}", in_quotes(call_of(request)));
  resolve_names(*this, *route, request);
  state->project = project_concerned(request, *state);
  if (route->kind == HttpRoute::Kind::uploads) return admit_upload(*this, request, *state);
  if (route->kind == HttpRoute::Kind::carries) return admit_part(*this, request, *state);
  if (route->kind == HttpRoute::Kind::stores) return admit_file(request, *state);
  const ClaimRef body = node().memory.claim(MemoryBudget::Use::received);
  body->resize(most_body_bytes(request));
  state->claim = body;
}

void Api::serve(const http::Request& request, http::Response& response) {
  const ThreadLoop loop;
  ++requests_.running;
  const std::shared_ptr<void> counted(nullptr, [this](void*) { --requests_.running; });
  response.add_header("Cache-Control", "no-store");
  response.add_header("X-Content-Type-Options", "nosniff");
  Exchange exchange(*this, request, response);
  exchange.state.route->serve(exchange);
}

void Api::record(const http::Request& request, const http::Outcome& outcome) {
  const RequestState* state = RequestState::of(request);
  const HttpRoute* route = state == nullptr ? nullptr : state->route;
  requests_.add(route == nullptr ? "other" : route->label(), outcome);
  if (outcome.error && state != nullptr && open_) {
    const std::string as = state->claimed_user.empty() ? "" : " as " + state->claimed_user;
    audit_if_refused(node(), *outcome.error, state->bearer, call_of(request) + as, state->project);
  }
  const auto level = level_of(route, outcome);
  if (!spdlog::should_log(level)) return;
  LogFields fields{{"request", without_tokens(request.id)},
                   {"call", call_of(request)},
                   {"status", static_cast<std::uint64_t>(outcome.status)},
                   {"ms", static_cast<std::uint64_t>(outcome.time.count() * 1000)}};
  if (outcome.error) fields.push_back({"code", std::string(code_name(outcome.error->code()))});
  log_with(level, outcome.error ? without_tokens(outcome.error->what()) : "answered", fields);
}

std::string Api::metrics(const Bearer& reader) const {
  const Rights rights(node().access->directory(), reader, node().time->now_ms());
  return node_metrics(core_, requests_) + replication_metrics(*this) + sql_->metrics() +
         ingest_metrics(*this, rights);
}

}  // namespace hh
