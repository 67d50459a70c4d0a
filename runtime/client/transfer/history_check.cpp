#include "runtime/client/transfer/history_check.hpp"

#include <fmt/format.h>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

using nlohmann::json;

constexpr std::size_t commits_a_request = 1000;

// Null from 0.1.0.
json transaction_in(const json& object) { return object.value("transaction", json()); }

// For each, "yes", "no" or "unknown".
std::vector<std::string> look_for(ClusterClient& source, const std::string& route,
                                  const std::vector<json>& commits) {
  std::vector<std::string> found;
  while (found.size() < commits.size()) {
    json asked = json::array();
    for (std::size_t i = found.size(); i < commits.size() && asked.size() < commits_a_request;
         ++i) {
      asked.push_back({{"event", commits[i].at("event")},
                       {"transaction", transaction_in(commits[i])},
                       {"lineage", commits[i].value("lineage", json())}});
    }
    const json reply = source.post(route + "/ancestry", {{"commits", asked}});
    for (std::size_t i = 0; i < asked.size(); ++i) found.push_back(reply.at("found").at(i));
  }
  return found;
}

// The replicas that a round may overwrite or drop, unless an operator has chosen that by promoting
// the source's table.
std::vector<json> replicas_at_stake(const json& at_source, const json& at_destination) {
  std::multimap<std::string, const json*> originals;
  for (const json& table : at_source.at("tables")) originals.emplace(table.at("lineage"), &table);
  std::vector<json> replicas;
  for (const json& copy : at_destination.at("tables")) {
    if (copy.at("role") != "replica" || copy.at("cluster") != at_source.at("cluster")) continue;
    bool live = copy.at("dropped") == false;
    bool settled = false;
    for (auto [it, end] = originals.equal_range(copy.at("lineage")); it != end; ++it) {
      const json& original = *it->second;
      live |= original.at("dropped") == false;
      settled |=
          original.at("term") > copy.at("term") || transaction_in(original) == transaction_in(copy);
    }
    if (live && !settled) replicas.push_back(copy);
  }
  return replicas;
}

[[noreturn]] void fail_stopped(std::string_view why, std::vector<std::string> tables) {
  constexpr std::size_t most_named = 10;
  if (const std::size_t count = tables.size(); count > most_named) {
    tables.resize(most_named);
    tables.push_back(fmt::format("and {} more", count - most_named));
  }
  fail(Code::conflict,
       "{} of {}, so nothing is copied or dropped. To keep a replica's state, `hh promote` it at "
       "the "
       "destination; to keep the source's, `hh demote` and `hh promote` it there",
       why, fmt::join(tables, ", "));
}

}  // namespace

json check_same_history(ClusterClient& source, const std::string& route, const json& at_source,
                        const json& at_destination) {
  if (!at_source.contains("transaction")) return {};  // It has yet to be upgraded.
  json mark{{"event", 0}};
  for (const json& heard : at_destination.value("sources", json::array())) {
    if (heard.at("cluster") == at_source.at("cluster")) mark = heard;
  }
  std::vector<json> commits = replicas_at_stake(at_source, at_destination);
  commits.push_back(mark);
  const std::vector<std::string> found = look_for(source, route, commits);

  std::vector<std::string> lost;
  std::vector<std::string> untraced;
  for (std::size_t i = 0; i + 1 < commits.size(); ++i) {
    const json& replica = commits[i];
    const std::string name = in_quotes(replica.at("name").get<std::string>());
    // The mark was set only after the replicas of that time had been checked.
    const bool by_mark = found.back() == "yes" && replica.at("event") <= mark.at("event");
    if (found[i] == "no") lost.push_back(name);
    if (found[i] == "unknown" && !by_mark && !transaction_in(replica).is_null())
      untraced.push_back(name);
  }
  if (!lost.empty() || (!untraced.empty() && found.back() == "no")) {
    lost.insert(lost.end(), untraced.begin(), untraced.end());
    fail_stopped("the histories differ: the source was restored, and lacks the replicas' state",
                 lost);
  }
  if (!untraced.empty()) {
    fail_stopped(
        "the source has vacuumed the versions that were last copied, and its event log has "
        "moved on. It cannot tell whether it ever had the replicas' state",
        untraced);
  }
  return found.back() == "no" ? transaction_in(mark) : json();
}

bool has_lost(ClusterClient& source, const std::string& route, const json& state) {
  return !transaction_in(state).is_null() && look_for(source, route, {state}).front() == "no";
}

}  // namespace hh
