// Ingests. These routes change their entries in the directory, which the ingesters follow.
#include <ranges>

#include "apps/node/routes/routes.hpp"
#include "runtime/engine/coordinator/write_target.hpp"
#include "runtime/meta/admin/project_edits.hpp"

namespace hh {
namespace {

constexpr std::uint64_t max_interval_s = 3600;

std::string_view state_name(IngestState state) {
  constexpr std::array names{"running", "paused", "standby", "retrying", "failed"};
  return names.at(raw(state));
}

std::optional<char> character_in(const RequestFields& fields, const char* name) {
  const auto text = fields.text(name);
  if (text && text->size() != 1) fail(Code::invalid, "'{}' is one character", name);
  return text ? std::optional(text->front()) : std::nullopt;
}

RecordOptions record_options(const RequestFields& fields) {
  const std::map<std::string, std::int64_t> ticks{
      {"", 0}, {"s", 1}, {"ms", 1000}, {"us", 1'000'000}, {"ns", 1'000'000'000}};
  const std::string unit = fields.text("time_unit").value_or("");
  if (!ticks.contains(unit))
    fail(Code::invalid, "the time unit is s, ms, us or ns, not {}", in_quotes(unit));
  return {parse_record_format(fields.text("format").value_or("auto")),
          fields.texts("columns").value_or(std::vector<std::string>()),
          character_in(fields, "delimiter").value_or(','),
          character_in(fields, "decimal_mark"),
          fields.text("date_format").value_or(""),
          fields.texts("null").value_or(std::vector<std::string>()),
          ticks.at(unit),
          fields.flag("ignore_unknown")};
}

StartAt start_in(const RequestFields& fields) {
  const auto from = fields.text("from");
  if (!from) return StartAt::position;
  if (from != "earliest" && from != "latest")
    fail(Code::invalid, "an ingest starts from earliest or latest, not {}", in_quotes(*from));
  return from == "latest" ? StartAt::latest : StartAt::earliest;
}

// All but its table and its start.
Ingest ingest_in(Exchange& x, const TableName& table) {
  const RequestFields& fields = x.fields();
  Ingest ingest{.name = clean_name(fields.required_text("name")),
                .topic = fields.required_text("topic"),
                .brokers = fields.text("brokers").value_or(""),
                .options = record_options(fields)};
  check_name(ingest.name, "ingest");
  table.check_not_of_files();
  const TableName rejects =
      TableName::parse(fields.text("rejects").value_or(table.table + "_rejects"), table.project);
  if (!same_name(rejects.project, table.project) || rejects.matches(table))
    fail(Code::invalid, "the rejects go to another table of the same project");
  ingest.rejects = clean_name(rejects.table);
  const std::uint64_t interval_s = fields.count("interval_s").value_or(1);
  if (interval_s == 0 || interval_s > max_interval_s)
    fail(Code::invalid, "an ingest's interval is 1 s to 1 h");
  ingest.interval_ms = static_cast<std::uint32_t>(interval_s * 1000);

  if (ingest.brokers.empty()) {
    if (fields.object("settings")) fail(Code::invalid, "settings go only with brokers");
    const TableName topic = TableName::parse(ingest.topic, table.project);
    ingest.topic =
        TableName{x.rights().directory().project_named(topic.project), topic.table}.full();
    return ingest;
  }
  // The nodes may reach brokers that the project's members are not meant to.
  x.rights().require_administrator();
  ingest.settings = x.api.brokers().stored_form(fields.named_texts("settings"));
  return ingest;
}

kafka::TopicState topic_state(const Exchange& x, const std::string& project, const Ingest& ingest) {
  Brokers& brokers = x.api.brokers();
  return x.api.wait(brokers.run([&brokers, project, ingest, rights = x.rights()] {
    return brokers.link(rights.directory(), project, ingest).describe();
  }));
}

// The table as it is, or as it would be made from the topic's schema.
IngestTable table_to_fill(Exchange& x, const TableName& name, const Schema& topic_schema) {
  const Node& node = x.api.node();
  const LayoutRequest request = layout_request(x);
  if (const TableId id = x.api.wait(node.catalog.id_of(name))) {
    IngestTable table = x.api.wait(read_ingest_table(node, id));
    check_same_layout(*table.outline->layout, request);
    return table;
  }
  if (topic_schema.columns.empty()) {
    fail(Code::not_found,
         "there is no table {}; make it with `hh publish` or CREATE TABLE, or give the topic a "
         "schema with `hh topic schema`",
         in_quotes(name.full()));
  }
  const Layout layout = choose_by_keys(topic_schema, request, *x.api.view().ring, {}).layout;
  return {std::make_shared<Snapshot>(Snapshot{{.name = name}, std::make_shared<Layout>(layout)})};
}

// Nothing for an ingest whose node does not answer.
std::map<std::pair<std::string, std::string>, IngestReport> reports_on(
    const Exchange& x, const std::vector<std::pair<std::string, Ingest>>& ingests) {
  const ClusterView view = x.api.node().membership.last_known();
  std::set<std::string> projects;
  std::map<NodeId, Member> runners;
  for (const auto& [project, ingest] : ingests) {
    projects.insert(project);
    if (const Member* runner = view.ring->find(runner_of(view, ingest)))
      runners.emplace(runner->id, *runner);
  }
  const auto members = runners | std::views::values;
  const auto answers = x.api.node().peers.call_each<wire::ReportIngests>(
      {members.begin(), members.end()},
      [&](auto out) { encode_texts(projects, out.initProjects(projects.size())); });
  std::map<std::pair<std::string, std::string>, IngestReport> reports;
  for (const auto& answer : answers) {
    if (x.api.wait(failure_of(answer))) continue;
    const auto reply = answer.take();
    for (const auto each : reply.get().getReports())
      reports[{text_of(each.getProject()), text_of(each.getName())}] = decode(each);
  }
  return reports;
}

Json describe_ingests(const Exchange& x,
                      const std::vector<std::pair<std::string, Ingest>>& ingests) {
  auto reports = reports_on(x, ingests);
  const ClusterView view = x.api.node().membership.last_known();
  Json listed = Json::array();
  for (const auto& [project, ingest] : ingests) {
    const IngestReport unheard{.state = ingest.paused ? IngestState::PAUSED : IngestState::RETRYING,
                               .fault = "its node does not answer; another takes it over"};
    const bool is_heard = reports.contains({project, ingest.name});
    const IngestReport& report = is_heard ? reports[{project, ingest.name}] : unheard;
    const StreamPosition& position = report.position;
    const auto head = x.api.wait(x.api.node().catalog.head(ingest.table));
    const Member* runner = view.ring->find(runner_of(view, ingest));
    const bool is_given = ingest.options.format != RecordFormat::UNSETTLED;
    listed.push_back({{"name", project + '.' + ingest.name},
                      {"topic", ingest.topic},
                      {"brokers", text_or_null(ingest.brokers)},
                      {"table", head ? Json(head->current().name.full()) : Json()},
                      {"rejects", project + '.' + ingest.rejects},
                      {"format", format_name(is_given ? ingest.options.format : position.format)},
                      {"state", state_name(report.state)},
                      {"fault", text_or_null(report.fault)},
                      {"node", runner != nullptr ? Json(runner->name) : Json()},
                      {"lag", report.lag ? Json(*report.lag) : Json()},
                      {"offsets", position.offsets},
                      {"records", is_heard ? Json(position.records) : Json()},
                      {"rejected", is_heard ? Json(position.rejected) : Json()}});
  }
  return listed;
}

Json one_ingest(const Exchange& x, const DirectoryRef& directory, const std::string& project,
                const std::string& name) {
  const Project& found = directory->project(project);
  return describe_ingests(x, {{found.name, found.ingest(name)}}).at(0);
}

Json list_ingests(Exchange& x) {
  const Rights caller = x.rights();
  caller.require_place();
  std::vector<std::pair<std::string, Ingest>> ingests;
  for (const Project* each : sorted_by_name(caller.directory().projects)) {
    const Project& project = *each;
    if (project.ingests.empty() || !caller.reads_all_of(project.name)) continue;
    for (const Ingest& each : project.ingests | std::views::values)
      ingests.emplace_back(project.name, each);
  }
  return describe_ingests(x, ingests);
}

std::string add_ingest(const Ingest& ingest, Project& project, const Rights& /*caller*/) {
  for (const Ingest& other : project.ingests | std::views::values) {
    if (same_name(other.name, ingest.name))
      fail(Code::conflict, "there is already an ingest {}", in_quotes(other.name));
    if (other.table == ingest.table && other.source == ingest.source)
      fail(Code::conflict, "ingest {} already takes that topic there", in_quotes(other.name));
  }
  project.ingests.emplace(ingest.name, ingest);
  return fmt::format("{} from {}{}", in_quotes(ingest.name), in_quotes(ingest.topic),
                     ingest.brokers.empty() ? "" : " at " + in_quotes(ingest.brokers));
}

Json create_ingest(Exchange& x) {
  x.api.wait(x.api.node().membership.require_upgraded_nodes("a topic or ingest"));
  const Rights caller = x.rights();
  Project project = caller.directory().project(x.table_name().project);
  const TableName name{project.name, x.table_name().table};
  Ingest ingest = ingest_in(x, name);
  const Schema topic_schema =
      ingest.brokers.empty() ? topic_of(caller.directory(), project.name, ingest).schema : Schema();
  const kafka::TopicState topic = topic_state(x, project.name, ingest);
  const IngestTable table = table_to_fill(x, name, topic_schema);
  const Layout& layout = *table.outline->layout;
  ingest.table = table.outline->commit.table;
  choose_start(ingest, start_in(x.fields()), table, topic);
  // Fixed now, or a later change of the columns would shift the fields of CSV records.
  if (std::vector<std::string>& names = ingest.options.columns; names.empty()) {
    const Schema& schema = topic_schema.columns.empty() ? layout.schema : topic_schema;
    std::ranges::transform(schema.columns, std::back_inserter(names), &Column::name);
  }

  // All that can be refused is tried before the table is made.
  const RecordTarget target(name.full(), layout, {}, ingest.options);
  make_csv_records(target);
  const RecordReader reader(target);
  x.api.wait(rejects_target(x.api.node(), {project.name, ingest.rejects}));
  add_ingest(ingest, project, caller);
  if (!ingest.table) {
    WriteRows creation{new_table_target(x.api.node(), name, layout)};
    creation.target.terms.user = caller.user();
    ingest.table = x.api.ask(std::move(creation)).table;
  }
  const DirectoryRef directory = change_directory(
      x, streams_edit(project.name, "ingest create", std::bind_front(add_ingest, ingest)));
  return one_ingest(x, directory, project.name, ingest.name);
}

Json pause_or_resume(Exchange& x) {
  const std::string& project = x.segment("project");
  const Ingest before = x.rights().directory().project(project).ingest(x.segment("ingest"));
  Ingest after = before;
  after.paused = x.request.path.back() == "pause";
  const bool skips = !after.paused && x.fields().flag("skip_lost");
  if (skips) {
    const IngestTable table = x.api.wait(read_ingest_table(x.api.node(), after.table));
    choose_start(after, StartAt::nearest, table, topic_state(x, project, after));
  }
  const auto edit = [before, after, skips](Project& edited, const Rights& /*caller*/) {
    if (edited.ingest(before.name) != before)
      fail(Code::conflict, "ingest {} changed meanwhile", in_quotes(before.name));
    edited.ingests.at(before.name) = after;
    return in_quotes(before.name) + (skips ? ", skipping what the brokers have lost" : "");
  };
  const char* action = after.paused ? "ingest pause" : "ingest resume";
  return one_ingest(x, change_directory(x, streams_edit(project, action, edit)), project,
                    after.name);
}

Json drop_ingest(Exchange& x) {
  const auto edit = [name = x.segment("ingest")](Project& project, const Rights& /*caller*/) {
    return in_quotes(project.ingests.extract(project.ingest(name).name).key());
  };
  change_directory(x, streams_edit(x.segment("project"), "ingest drop", edit));
  return Json::object();
}

}  // namespace

std::string ingest_metrics(const Api& api, const Rights& caller) {
  const auto asked = api.actors().ingester->ask(LastIngestReports{});
  if (!asked.wait_until_ready(std::chrono::seconds(1)) || asked.error()) return "";
  const std::vector<IngestReport> reports = asked.take();
  std::string out;
  const auto add_sum = [&](std::string_view name, std::string_view help, const auto& figure_of) {
    describe_metric(out, name, "gauge", help);
    std::uint64_t sum = 0;
    for (const IngestReport& each : reports) sum += figure_of(each);
    out += fmt::format("{} {}\n", name, sum);
  };
  add_sum("hh_failed_ingests", "Of those that it runs; they need a person.",
          [](const IngestReport& each) { return each.state == IngestState::FAILED ? 1 : 0; });
  add_sum("hh_ingests_lag_records", "Of all that it runs.",
          [](const IngestReport& each) { return each.lag.value_or(0); });
  add_sum("hh_ingests_rejected_records", "Of all that it runs.",
          [](const IngestReport& each) { return each.position.rejected; });
  using Figure = std::optional<std::int64_t>;
  const auto add = [&](std::string_view name, std::string_view help, const auto& figure_of) {
    describe_metric(out, name, name.ends_with("_total") ? "counter" : "gauge", help);
    for (const IngestReport& each : reports) {
      const Figure figure = figure_of(each);
      if (!figure || (!caller.is_administrator() && !caller.role_in(each.project))) continue;
      // JSON escapes a name as Prometheus does, since names have no control characters.
      out += fmt::format("{}{{project={},ingest={}}} {}\n", name, as_text(each.project),
                         as_text(each.name), *figure);
    }
  };
  add("hh_ingest_running", "1 unless it is paused, on standby or has a fault.",
      [](const IngestReport& each) { return each.state == IngestState::RUNNING ? 1 : 0; });
  add("hh_ingest_lag_records", "How far the table is behind its topic.",
      [](const IngestReport& each) { return each.lag; });
  add("hh_ingest_records_total", "Records that the table has taken or rejected.",
      [](const IngestReport& each) { return each.position.records; });
  add("hh_ingest_rejected_records_total", "Those that went to the table of rejects.",
      [](const IngestReport& each) { return each.position.rejected; });
  return out;
}

Handlers ingest_handlers() {
  return {
      {"listIngests", as_json<list_ingests>},    {"createIngest", as_json<create_ingest>},
      {"pauseIngest", as_json<pause_or_resume>}, {"resumeIngest", as_json<pause_or_resume>},
      {"dropIngest", as_json<drop_ingest>},
  };
}

}  // namespace hh
