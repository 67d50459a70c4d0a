// The audit log, gathered from every node.
#include "apps/node/routes/routes.hpp"
#include "runtime/engine/change/versions.hpp"
#include "runtime/meta/admin/audit_log.hpp"

namespace hh {
namespace {

constexpr std::uint64_t most_audit_entries = 10'000;

Message<wire::ReadAudit> audit_request(const Exchange& x, std::uint32_t limit) {
  std::vector<std::string> projects;
  if (const auto project = x.parameter("project")) {
    projects = {*project};
  } else if (const Rights caller = x.rights(); !caller.is_administrator()) {
    projects = caller.require_owned_projects();
  }
  const auto before = x.parameter("before");
  return Message<wire::ReadAudit>::build([&](wire::ReadAudit::Builder out) {
    auto names = out.initProjects(projects.size());
    for (unsigned i = 0; i < names.size(); ++i) names.set(i, projects[i]);
    out.setBeforeMs(before ? parse_time(*before) : INT64_MAX);
    out.setLimit(limit);
  });
}

Json read_audit(Exchange& x) {
  const std::uint64_t limit = x.number("limit").value_or(100);
  if (limit > most_audit_entries) fail(Code::invalid, "limit is at most {}", most_audit_entries);
  const auto request = audit_request(x, limit);
  const std::vector<Member> nodes = x.api.view().ring->everyone();
  const auto answers = x.api.node().peers.call_each(nodes, request);

  std::vector<AuditEntry> found;
  Json unreachable = Json::array();
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    try {
      const auto answer = x.api.wait(answers[i]);
      for (const auto entry : answer.get().getEntries()) found.push_back(decode(entry));
      keep_newest(found, limit);
    } catch (const Error&) {
      unreachable.push_back(nodes[i].name);
    }
  }
  Json entries = Json::array();
  const Rights caller = x.rights();
  for (const AuditEntry& entry : found) {
    if (!caller.is_administrator() &&
        entry.time_ms < caller.directory().project(entry.project).created_ms)
      continue;
    entries.push_back({{"time", format_time(entry.time_ms)},
                       {"node", entry.node},
                       {"user", entry.user},
                       {"token", entry.token},
                       {"project", entry.project},
                       {"action", entry.action},
                       {"detail", entry.detail},
                       {"refused", entry.revision == 0}});
  }
  return {{"entries", std::move(entries)}, {"unreachable", std::move(unreachable)}};
}

}  // namespace

Handlers audit_handlers() {
  return {
      {"getAudit", as_json<read_audit>},
  };
}

}  // namespace hh
