#include "apps/hh/output/access_reports.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "apps/hh/output/console.hpp"
#include "apps/hh/output/grid.hpp"
#include "apps/hh/output/job_reports.hpp"
#include "apps/hh/output/reports.hpp"
#include "runtime/base/text.hpp"

namespace hh::cli {
namespace {

using nlohmann::json;

// With a column for each field.
std::string listing(const json& items, const std::vector<const char*>& fields,
                    const std::string& indent = "") {
  std::vector<Grid::Column> columns;
  columns.reserve(fields.size());
  for (const char* field : fields) columns.push_back({field});
  Grid grid(columns, indent);
  for (const json& item : items) {
    std::vector<std::string> cells;
    cells.reserve(fields.size());
    for (const char* field : fields) {
      const bool is_name =
          field == std::string_view("user") || field == std::string_view("project");
      cells.push_back(is_name ? name_text(item, field) : field_text(item, field));
    }
    grid.add(std::move(cells));
  }
  return grid.take_text();
}

std::string memberships(const json& user) {
  std::vector<std::string> each;
  for (const json& project : user.at("projects"))
    each.push_back(fmt::format("{} ({})", name_text(project, "name"), field_text(project, "role")));
  return each.empty() ? "none" : fmt::to_string(fmt::join(each, ", "));
}

std::string quota_text(const json& project) {
  return project.at("quota_bytes").is_null() ? "none" : format_size(project.at("quota_bytes"));
}

// A node of 0.1.0 tells neither.
std::string cpu_used_text(const json& project) {
  return cpu_time_text(project.value("cpu_used_s", 0.0));
}
std::string cpu_quota_text(const json& project) {
  const json quota = project.value("cpu_quota_s", json());
  return quota.is_null() ? "none" : cpu_time_text(quota);
}

std::string members_and_shares(const json& project) {
  std::string text = project.at("members").empty()
                         ? "no members\n"
                         : listing(project.at("members"), {"user", "role"}, "  ");
  if (project.at("shares").empty()) return text;
  Grid shares({{"table"}, {"shared with"}}, "  ");
  for (const json& share : project.at("shares"))
    shares.add({name_text(share, "table"), name_text(share, "project")});
  return text + "\n" + shares.take_text();
}

std::string annotation_lines(const json& subject) {
  std::string text;
  const auto add = [&](std::string_view field, const std::string& value) {
    if (!value.empty()) text += fmt::format("  {:<12} {}\n", field, printable(value));
  };
  add("description", subject.at("description"));
  add("tags", fmt::to_string(fmt::join(subject.at("tags").get<std::vector<std::string>>(), ", ")));
  for (const char* field : {"data", "schema"})
    add(field, subject.at(field).is_null() ? "" : subject.at(field).dump());
  return text;
}

}  // namespace

std::string caller_report(const json& user) {
  return fmt::format("{}{}\nprojects: {}\n\n{}", printable(field_text(user, "name")),
                     user.at("admin").get<bool>() ? ", an administrator" : "",
                     printable(memberships(user)), tokens_report(json::array({user.at("token")})));
}

std::string users_report(const json& users) {
  Grid grid({{"user"}, {"administrator"}, {"projects"}});
  for (const json& user : users)
    grid.add(
        {name_text(user, "name"), user.at("admin").get<bool>() ? "yes" : "no", memberships(user)});
  return grid.take_text();
}

std::string tokens_report(const json& tokens) {
  return listing(tokens, {"id", "project", "created", "expires", "made_by", "label"});
}

std::string projects_report(const json& projects) {
  Grid grid({{"project"},
             {"your role"},
             {"used", true},
             {"quota", true},
             {"CPU this month", true},
             {"CPU quota", true}});
  for (const json& project : projects) {
    grid.add({name_text(project, "name"), field_text(project, "role"),
              format_size(project.at("used_bytes")), quota_text(project), cpu_used_text(project),
              cpu_quota_text(project)});
  }
  return grid.take_text();
}

std::string project_report(const json& project) {
  std::string text =
      fmt::format("{}: {} used, quota {}\nCPU time: {} this month, quota {}\n\n",
                  printable(field_text(project, "name")), format_size(project.at("used_bytes")),
                  quota_text(project), cpu_used_text(project), cpu_quota_text(project));
  return text + members_and_shares(project);
}

std::string sources_report(const json& sources) {
  std::string text;
  for (const json& source : sources) {
    text += source_line(source);
    if (const std::string fault = source.at("fault"); !fault.empty())
      text += "last fault: " + printable(fault) + "\n";
    text += "at the source, it had:\n\n" + members_and_shares(source);
  }
  return text;
}

std::string audit_report(const json& log) {
  json entries = log.at("entries");
  for (json& entry : entries) {
    if (entry.at("refused").get<bool>())
      entry["action"] = "refused: " + field_text(entry, "action");
  }
  return listing(entries, {"time", "user", "project", "action", "detail"});
}

std::string metadata_report(const json& subject) {
  const std::string own = annotation_lines(subject);
  std::string text = printable(field_text(subject, subject.contains("table") ? "table" : "name")) +
                     "\n" + (own.empty() ? "  no metadata\n" : own);
  for (const json& column : subject.value("columns", json::array())) {
    const std::string lines = annotation_lines(column);
    if (!lines.empty())
      text += fmt::format("column {}\n{}", printable(field_text(column, "name")), lines);
  }
  return text;
}

std::string peers_report(const json& peers) { return listing(peers, {"name", "url"}); }

std::string peer_search_report(const json& hits) {
  Grid grid({{"peer"}, {"table"}, {"rows", true}, {"match"}});
  for (const json& hit : hits) {
    grid.add({name_text(hit, "peer"), name_text(hit, "table"), format_count(hit.at("rows")),
              field_text(hit, "excerpt")});
  }
  return grid.take_text();
}

std::string search_report(const json& tables) {
  Grid grid({{"table"}, {"rows", true}, {"size", true}, {"match"}});
  for (const json& table : tables) {
    grid.add({name_text(table, "name"), format_count(table.at("rows")),
              format_size(table.at("bytes")), field_text(table, "excerpt")});
  }
  return grid.take_text();
}

}  // namespace hh::cli
