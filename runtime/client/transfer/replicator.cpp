#include "runtime/client/transfer/replicator.hpp"

#include <thread>

#include "runtime/base/text.hpp"
#include "runtime/client/transfer/held_image.hpp"
#include "runtime/client/transfer/history_check.hpp"
#include "runtime/net/http/error_body.hpp"
#include "runtime/net/http/percent.hpp"

namespace hh {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr std::chrono::seconds idle_report_interval{5};
// The destination's roles change with no event at the source.
constexpr std::chrono::seconds longest_between_rounds{60};
constexpr std::chrono::milliseconds first_retry_pause{200};
constexpr std::chrono::milliseconds longest_retry_pause{5000};

std::string project_route(const std::string& project) {
  return "/v1/projects/" + http::percent_encode(project);
}

nlohmann::json current_as_of(std::uint64_t event, SteadyClock::time_point moment) {
  const auto age =
      std::chrono::duration_cast<std::chrono::milliseconds>(SteadyClock::now() - moment);
  return {{"current", {{"event", event}, {"age_ms", age.count()}}}};
}

bool has_transaction(const nlohmann::json& table) {
  return !table.value("transaction", nlohmann::json()).is_null();
}

// A purged table may be listed beside a later copy of it.
std::map<std::string, const nlohmann::json*> by_lineage(const nlohmann::json& state) {
  const auto rank = [](const nlohmann::json& each) {
    return std::tuple(!each.at("dropped").get<bool>(), each.at("term").get<std::uint64_t>(),
                      each.at("event").get<std::uint64_t>());
  };
  std::map<std::string, const nlohmann::json*> copies;
  for (const auto& copy : state.at("tables")) {
    const nlohmann::json*& known = copies[copy.at("lineage")];
    if (known == nullptr || rank(*known) < rank(copy)) known = &copy;
  }
  return copies;
}

[[noreturn]] void fail_behind() {
  fail(Code::conflict,
       "the destination has heard of later events than the source has; was the source restored?");
}

// Its errors say which of the two clusters they are about.
template <class Ask>
auto on_side(std::string_view side, Ask ask) {
  try {
    return ask();
  } catch (const Error& error) {
    throw error.within(side);
  }
}

}  // namespace

Replicator::Replicator(ClusterAddress source, ClusterAddress destination, Observer observer)
    : source_(std::move(source)),
      destination_(std::move(destination)),
      observer_(std::move(observer)) {}

void Replicator::note_once(const std::string& note) {
  if (notes_.insert(note).second) observer_.noted(note);
}

std::vector<std::string> Replicator::owned_projects() {
  if (!source_.address().project.empty()) return {source_.address().project};
  std::vector<std::string> owned;
  for (const auto& project : source_.get("/v1/projects")) {
    const std::string name = project.at("name");
    if (project.at("role") == "owner") {
      owned.push_back(name);
    } else if (project.at("used_bytes") != 0) {
      note_once(fmt::format("project {} is not copied, since you are not one of its owners",
                            in_quotes(name)));
    }
  }
  if (owned.empty()) fail(Code::forbidden, "you are a data owner in no project");
  return owned;
}

nlohmann::json Replicator::state_at_destination(const std::string& project) {
  try {
    return destination_.get(project_route(project) + "/state");
  } catch (const Error& error) {
    // Only an administrator is told that a project does not exist.
    if (error.code() != Code::not_found) throw;
  }
  destination_.change("/v1/projects",
                      {{"name", project}, {"owner", destination_.get("/v1/me").at("name")}});
  return destination_.get(project_route(project) + "/state");
}

nlohmann::json Replicator::report(const std::string& project, const nlohmann::json& news) {
  return on_side("the destination", [&] {
    return destination_.put(fmt::format("{}/sources/{}", project_route(project), source_id_), news);
  });
}

// A round can take hours, and a follower can wait between two for a minute.
void Replicator::check_source_unrestored(const std::string& project) {
  if (has_lost(source_, project_route(project), checked_))
    fail(Code::conflict, "the source has just been restored from a backup");
}

// The destination decides again, in its commit. This only spares requests.
void Replicator::copy_table(const std::string& project, const nlohmann::json& table,
                            const nlohmann::json* copy) {
  HeldImage::Which which;
  if (copy != nullptr) {
    if (table.at("role") == "demoted" && copy->at("term") > table.at("term")) return;
    const bool gives_way = copy->at("dropped").get<bool>() && copy->at("term") < table.at("term");
    if (copy->at("role") == "primary" && !gives_way) {
      fail(Code::conflict,
           "it is a primary at the destination too, so it is not copied; `hh demote` one of the "
           "two");
    }
    if (copy->at("term") > table.at("term")) {
      fail(Code::conflict,
           "the destination has had a later primary; `hh demote` this one, and replicate the other "
           "way");
    }
    if (copy->at("term") == table.at("term") && copy->at("cluster") == table.at("cluster")) {
      if (copy->at("event") > table.at("event")) fail_behind();
      // A replica that 0.1.0 made needs a whole image once, for the publish ids.
      if (has_transaction(*copy) || !has_transaction(table)) {
        if (copy->at("event") == table.at("event")) return;
        which.since = copy->at("event").get<std::uint64_t>();
      }
    }
  }
  while (true) {
    const HeldImage held(source_, table.at("name"), which);
    const Image& image = held.image();
    // The name may have passed to another table, or the table to another primary, since the list.
    if (table.at("lineage") != image.lineage.hex() || image.cluster.hex() != source_id_) {
      fail(Code::not_found, "it has changed meanwhile");
    }
    check_source_unrestored(project);
    try {
      const SentImage sent = send_image(destination_, image.table.full(), image, "replica",
                                        std::bind_front(&HeldImage::read, &held));
      if (sent.changed) observer_.copied(sent, image.event);
      if (sent.version == 0) fail_behind();
      return;
    } catch (const Error& error) {
      if (error.code() != Code::conflict || image.contents != Image::Contents::changes) throw;
      which.since.reset();
    }
  }
}

bool Replicator::copy_project(std::string& project) {
  const auto start = SteadyClock::now();
  const auto state =
      on_side("the source", [&] { return source_.get(project_route(project) + "/state"); });
  project = state.value("project", project);
  const auto there = on_side("the destination", [&] { return state_at_destination(project); });
  if (const std::string found = there.value("project", project);
      fold_case(found) != fold_case(project)) {
    fail(Code::conflict,
         "the destination takes this name for {}; move the tables to a project with a clean name",
         in_quotes(found));
  }
  source_id_ = state.at("cluster");
  nlohmann::json news{{"state", state}};
  try {
    news["replaces"] = check_same_history(source_, project_route(project), state, there);
  } catch (const Error& error) {
    if (error.code() == Code::conflict) report(project, {{"fault", error.what()}});
    throw;
  }
  checked_ = {{"event", state.at("event")},
              {"transaction", state.value("transaction", nlohmann::json())}};
  const auto heard = report(project, news);
  for (const auto& name : heard.at("dropped")) observer_.dropped(name);

  auto copies = by_lineage(there);
  std::string fault;
  bool overtaken = false;
  for (const auto& table : state.at("tables")) {
    if (table.at("dropped").get<bool>() || table.at("role") == "replica") continue;
    tables_ += table.at("lineage").dump() + table.at("role").dump();
    try {
      copy_table(project, table, copies[table.at("lineage")]);
    } catch (const Error& error) {
      overtaken |= error.code() == Code::not_found;
      if (error.code() == Code::not_found) continue;
      fault = error.within("table " + in_quotes(table.at("name").get<std::string>())).what();
      observer_.failed(fault);
    }
  }
  if (overtaken) fail(Code::not_found, "tables were renamed or dropped during the round");
  report(project, fault.empty() ? current_as_of(state.at("event"), start)
                                : nlohmann::json{{"fault", fault}});
  return fault.empty();
}

// After the tables, so that their shares find them.
void Replicator::copy_access(const std::vector<std::string>& projects) {
  const std::string state =
      fmt::format("{} {} {} {}", source_id_, seen_revision_, projects.size(), tables_);
  if (state == access_copied_for_ &&
      SteadyClock::now() < access_copied_at_ + longest_between_rounds)
    return;
  std::vector<std::string> notes{
      "users, roles, shares and jobs are not copied, since that needs an administrator's token for "
      "both clusters"};
  if (source_.get("/v1/me").at("admin") == true && destination_.get("/v1/me").at("admin") == true) {
    std::string image = on_side("the source", [&] {
      return source_.download("/v1/access", {{"projects", projects}}, 2 * gib);
    });
    notes = on_side("the destination", [&] {
              return destination_.put_bytes("/v1/access", std::move(image));
            }).at("notes");
  }
  for (const std::string& note : notes) note_once(note);
  access_copied_for_ = state;
  access_copied_at_ = SteadyClock::now();
}

bool Replicator::run_round() {
  constexpr int most_tries = 5;
  on_side("the source", [&] {
    projects_ = owned_projects();
    const auto log = source_.get("/v1/events?limit=0");
    seen_event_ = log.at("last");
    seen_revision_ = log.value("access_revision", std::uint64_t{0});
  });
  on_side("the destination", [&] { destination_.get("/v1/cluster"); });
  bool whole = true;
  std::vector<std::string>
      in_step;  // Not those whose source has been put back, or that are refused.
  tables_.clear();
  for (std::string& project : projects_) {
    for (int tries = 1;; ++tries) {
      try {
        whole &= copy_project(project);
        in_step.push_back(project);
      } catch (const Error& error) {
        if (error.code() == Code::not_found && tries < most_tries) continue;
        observer_.failed(error.within("project " + in_quotes(project)).what());
        whole = false;
      }
      break;
    }
  }
  try {
    // A source of 0.1.0 has no revision to tell, and no users to give.
    if (seen_revision_ != 0 && !in_step.empty()) copy_access(in_step);
  } catch (const Error& error) {
    observer_.failed(error.within("users and roles").what());
    whole = false;
  }
  return whole;
}

void Replicator::await_change() {
  const auto is_copied = [&](const nlohmann::json& event) {
    const std::string project =
        fold_case(TableName::parse(event.at("table").get<std::string>()).project);
    return std::ranges::any_of(projects_,
                               [&](const std::string& each) { return fold_case(each) == project; });
  };
  auto reported = SteadyClock::now();
  for (const auto deadline = reported + longest_between_rounds; SteadyClock::now() < deadline;) {
    const auto page = source_.get(
        fmt::format("/v1/events?after={}&wait_s={}", seen_event_, idle_report_interval.count()));
    const auto heard = SteadyClock::now();
    if (page.at("trimmed").get<bool>() || page.at("cluster") != source_id_ ||
        page.value("access_revision", std::uint64_t{0}) != seen_revision_ ||
        std::ranges::any_of(page.at("events"), is_copied))
      return;
    seen_event_ = page.at("next");
    if (page.at("next") != page.at("last") || heard - reported < idle_report_interval) continue;
    check_source_unrestored(projects_.front());
    for (const std::string& project : projects_) report(project, current_as_of(seen_event_, heard));
    reported = heard;
  }
}

void Replicator::follow() {
  auto pause = first_retry_pause;
  for (bool first = true;; first = false) {
    try {
      if (run_round()) {
        pause = first_retry_pause;
        await_change();
        continue;
      }
    } catch (const Error& error) {
      // A wrong token or URL should not pass for a long outage.
      if (first && !http::worth_another_node(error.code())) throw;
      observer_.failed(error.what());
    }
    std::this_thread::sleep_for(pause);
    pause = std::min(2 * pause, longest_retry_pause);
  }
}

}  // namespace hh
