// The event log, what a replicator compares and reports, and images of users and projects.
#include "apps/node/api/spooled_body.hpp"
#include "apps/node/routes/routes.hpp"
#include "runtime/engine/change/ancestry.hpp"
#include "runtime/meta/admin/access_image.hpp"
#include "runtime/meta/catalog/sources.hpp"
#include "runtime/model/types/times.hpp"

namespace hh {
namespace {

constexpr std::uint64_t most_events_a_page = 1000;
constexpr std::uint64_t longest_wait_s = 30;
constexpr std::size_t most_access_bytes = 128 * kib;
constexpr std::size_t most_fault_bytes = 2000;

EventPage await_events(const Exchange& x, std::uint64_t after, std::uint64_t limit,
                       std::uint64_t wait_s) {
  using std::chrono::seconds;
  Clock& clock = x.api.node().env.clock;
  const Instant deadline = clock.now() + seconds(wait_s);
  while (true) {
    EventPage page = x.api.events(after, limit);
    if (page.last != after || clock.now() >= deadline) return page;
    // Commits are pushed to this node, so ZooKeeper is asked only in case one was not.
    for (const Instant ask_at = clock.now() + seconds(1);
         x.api.node().counters->last_event <= after && clock.now() < ask_at;) {
      if (x.response.peer_gone(http::Millis(20))) fail(Code::cancelled, "the client has gone");
    }
    x.api.check_open();
  }
}

double lag_s(const Api& api, const ReplicationSource& source) {
  return static_cast<double>(
             std::max<std::int64_t>(api.node().time->now_ms() - source.current_ms, 0)) /
         1000;
}

Json describe_source(const Api& api, const ReplicationSource& source) {
  return {{"project", source.project},
          {"cluster", source.cluster.hex()},
          {"event", source.event},
          {"lag_s", lag_s(api, source)}};
}

// Only the fields that are shown, since a client wrote them.
std::string access_in(const nlohmann::json& state) {
  Json access{{"members", Json::array()}, {"shares", Json::array()}};
  const auto text = [](const nlohmann::json& each, const char* field) {
    return each.at(field).get<std::string>();
  };
  for (const auto& each : state.at("members"))
    access["members"].push_back({{"user", text(each, "user")}, {"role", text(each, "role")}});
  for (const auto& each : state.at("shares"))
    access["shares"].push_back(
        {{"table", text(each, "table")}, {"project", text(each, "project")}});
  std::string kept = as_text(access);
  return kept.size() <= most_access_bytes ? kept : "";
}

// Zero if the field is absent or null.
template <class IdType>
IdType optional_id(const nlohmann::json& object, const char* field) {
  const nlohmann::json value = object.value(field, nlohmann::json());
  return value.is_null() ? IdType{} : IdType::parse(value.get<std::string>());
}

Json id_or_null(TransactionId id) { return id ? Json(id.hex()) : Json(); }

bool is_before_share(const Commit& commit, const Grant& grant) {
  return grant.since == Version{} ? commit.is_from_first_release() : commit.version < grant.since;
}

SourceState state_in(const nlohmann::json& in, ClusterId cluster) {
  if (ClusterId::parse(in.at("cluster").get<std::string>()) != cluster)
    fail(Code::invalid, "the state is another cluster's");
  SourceState state{.event = in.at("event"),
                    .transaction = optional_id<TransactionId>(in, "transaction"),
                    .access = access_in(in)};
  for (const auto& each : in.at("tables").get_ref<const nlohmann::json::array_t&>()) {
    const SourceState::Table table{each.at("term"), each.at("event"), each.at("dropped"),
                                   each.at("role") == "replica",
                                   optional_id<TransactionId>(each, "transaction")};
    // A purged table may be listed beside a later copy of it.
    const auto [known, added] =
        state.tables.emplace(TableId::parse(each.at("lineage").get<std::string>()), table);
    const auto rank = [](const SourceState::Table& it) {
      return std::tuple(!it.dropped, it.term, it.event);
    };
    if (!added && rank(known->second) < rank(table)) known->second = table;
  }
  return state;
}

Json list_events(Exchange& x) {
  const std::uint64_t limit = x.number("limit").value_or(most_events_a_page);
  const std::uint64_t wait_s = x.number("wait_s").value_or(0);
  if (limit > most_events_a_page || wait_s > longest_wait_s) {
    fail(Code::invalid, "limit is at most {}, and wait_s at most {}", most_events_a_page,
         longest_wait_s);
  }
  x.rights().require_place();
  const EventPage page = await_events(x, x.number("after").value_or(0), limit, wait_s);
  const Rights caller = x.rights();
  Json events = Json::array();
  for (const Commit& commit : page.events) {
    const auto grant = caller.grant_for(commit.table, commit.name.project);
    if (!grant) continue;
    // One from before the project is of a removed project that had this name.
    if (grant->role ? commit.time_ms < caller.directory().project(commit.name.project).created_ms
                    : is_before_share(commit, *grant))
      continue;
    events.push_back({{"id", commit.event},
                      {"time", format_time(commit.time_ms)},
                      {"change", change_name(commit.change)},
                      {"table", commit.name.full()},
                      {"table_id", commit.table.hex()},
                      {"version", raw(commit.version)},
                      {"rows", commit.rows},
                      {"rows_added", commit.rows_added},
                      {"rows_removed", commit.rows_removed}});
  }
  return {{"cluster", x.api.cluster().hex()},
          {"events", std::move(events)},
          {"next", page.next},
          {"last", page.last},
          {"trimmed", page.trimmed},
          {"access_revision", caller.directory().revision}};
}

Json get_project_state(Exchange& x) {
  // First, so that a table that is not listed is either gone or newer than this.
  const std::uint64_t event = x.api.events(0, 0).last;
  const std::vector<Commit> last = x.api.events(event - 1, 1).events;
  const bool logged = !last.empty() && last.front().event == event;
  Json tables = Json::array();
  for (const Commit& table : x.api.tables(true)) {
    if (!same_name(table.name.project, x.segment("project"))) continue;
    tables.push_back(
        {{"name", table.name.full()},
         {"lineage", table.lineage().hex()},
         {"role", role_name(table.origin.role)},
         {"term", table.origin.term},
         {"cluster", (table.is_replica() ? table.origin.cluster : x.api.cluster()).hex()},
         {"event", table.primarys_event()},
         {"transaction", id_or_null(table.primarys_transaction())},
         {"dropped", table.is_dropped()}});
  }
  const Json project = describe_project(x, x.segment("project"));
  Json sources = Json::array();
  for (const auto& [source, active] : x.api.wait(list_sources(x.api.node()))) {
    if (!same_name(source.project, x.segment("project"))) continue;
    sources.push_back({{"cluster", source.cluster.hex()},
                       {"event", source.mark.event},
                       {"transaction", id_or_null(source.mark.transaction)}});
  }
  return {{"cluster", x.api.cluster().hex()},
          {"project", project.at("name")},
          {"event", event},
          {"transaction", logged ? Json(last.front().transaction.hex()) : Json()},
          {"sources", std::move(sources)},
          {"tables", std::move(tables)},
          {"members", project.at("members")},
          {"shares", project.at("shares")}};
}

Json trace_ancestry(Exchange& x) {
  if (!x.fields().has("commits")) fail(Code::invalid, "the field 'commits' is required");
  std::vector<CopiedCommit> commits;
  for (const RequestFields& each : x.fields().objects("commits")) {
    CopiedCommit& commit = commits.emplace_back(CopiedCommit{{each.required_count("event")}});
    if (const auto id = each.text("transaction"))
      commit.mark.transaction = TransactionId::parse(*id);
    if (const auto id = each.text("lineage")) commit.lineage = TableId::parse(*id);
  }
  constexpr std::array answers{"yes", "no", "unknown"};
  Json found = Json::array();
  for (const InHistory answer :
       x.api.wait(trace_commits(x.api.node(), x.segment("project"), commits)))
    found.push_back(answers.at(raw(answer)));
  return {{"found", std::move(found)}};
}

Json hear_from_source(Exchange& x) {
  SourceNews news{x.rights().directory().project(x.segment("project")).name,
                  ClusterId::parse(x.segment("cluster"))};
  if (news.cluster == x.api.cluster())
    fail(Code::invalid, "a cluster cannot be replicated to itself; check --to");
  news.user = x.rights().user();
  news.fault = x.fields().text("fault");
  if (news.fault && news.fault->size() > most_fault_bytes) news.fault->resize(most_fault_bytes);
  try {
    const nlohmann::json& body = x.fields().whole();
    news.replaces = optional_id<TransactionId>(body, "replaces");
    if (body.contains("state")) news.state = state_in(body.at("state"), news.cluster);
    if (body.contains("current")) {
      news.current_event = body.at("current").at("event").get<std::uint64_t>();
      news.current_age_ms = body.at("current").at("age_ms").get<std::uint32_t>();
    }
  } catch (const nlohmann::json::exception& error) {
    fail(Code::invalid, "the request is malformed: {}", error.what());
  }
  Json dropped = Json::array();
  for (const TableName& name : x.api.ask(HearFromSource{std::move(news)}))
    dropped.push_back(name.full());
  return {{"dropped", std::move(dropped)}};
}

Json list_project_sources(Exchange& x) {
  const Rights caller = x.rights();
  const std::string& project = caller.directory().project(x.segment("project")).name;
  Json sources = Json::array();
  for (const auto& [source, active] : x.api.wait(list_sources(x.api.node()))) {
    if (source.project != project) continue;
    Json described = describe_source(x.api, source);
    described.update(
        {{"fault", source.fault}, {"members", Json::array()}, {"shares", Json::array()}});
    if (!source.access.empty()) described.update(Json::parse(source.access));
    if (!caller.role_in(project)) {
      // These name tables.
      described["shares"].clear();
      if (!source.fault.empty()) described["fault"] = "a member can see it";
    }
    sources.push_back(std::move(described));
  }
  return sources;
}

void export_access(Exchange& x) {
  const std::vector<Commit> tables = x.api.tables();
  const AccessImage image = take_access_image(x.rights().directory(), x.api.cluster(), tables,
                                              x.fields().texts("projects"));
  x.response.send(200, "application/octet-stream", seal(image).view());
}

Json import_access(Exchange& x) {
  const std::map<std::string, AccessMode> modes{{"replica", AccessMode::replica},
                                                {"restore-people", AccessMode::restore_people},
                                                {"restore", AccessMode::restore_all}};
  const auto mode = modes.find(x.parameter("mode").value_or("replica"));
  if (mode == modes.end()) fail(Code::invalid, "mode is replica, restore-people or restore");
  const auto image = std::make_shared<AccessImage>(unseal_access_image(map_spooled_body(x.state)));
  if (mode->second == AccessMode::replica && image->cluster == x.api.cluster())
    fail(Code::invalid, "a cluster cannot be replicated to itself; check --to");
  const auto notes = std::make_shared<std::vector<std::string>>();
  change_directory(x, {[=, mode = mode->second, tables = x.api.tables()](Draft& draft) {
                     *notes = apply_access_image(draft, *image, mode, tables);
                   }});
  return {{"users", std::ranges::distance(image->directory.users.values())}, {"notes", *notes}};
}

}  // namespace

Json replication_status(Exchange& x) {
  const Rights caller = x.rights();
  Json sources = Json::array();
  for (const auto& [source, active] : x.api.wait(list_sources(x.api.node()))) {
    if (active && (caller.is_administrator() || caller.role_in(source.project)))
      sources.push_back(describe_source(x.api, source));
  }
  return sources;
}

std::string replication_metrics(const Api& api) {
  constexpr std::string_view name = "hh_replication_lag_seconds";
  std::string text;
  describe_metric(text, name, "gauge",
                  "Since the replicas here were last known to equal their sources.");
  if (api.node().counters->zookeeper_up == 0) return text;
  const auto listed = list_sources(api.node());
  if (!ThreadLoop::run_until(listed, std::chrono::seconds(1)) || listed.error()) return text;
  std::optional<double> greatest;
  for (const auto& [source, active] : listed.take()) {
    if (active) greatest = std::max(greatest.value_or(0), lag_s(api, source));
  }
  if (greatest) text += fmt::format("{} {}\n", name, *greatest);
  return text;
}

Handlers replication_handlers() {
  return {
      {"listEvents", as_json<list_events>},        {"getProjectState", as_json<get_project_state>},
      {"checkAncestry", as_json<trace_ancestry>},  {"listSources", as_json<list_project_sources>},
      {"reportSource", as_json<hear_from_source>}, {"exportAccess", export_access},
      {"importAccess", as_json<import_access>},
  };
}

}  // namespace hh
