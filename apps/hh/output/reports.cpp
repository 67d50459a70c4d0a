#include "apps/hh/output/reports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "apps/hh/flag_values.hpp"
#include "apps/hh/output/console.hpp"
#include "apps/hh/output/grid.hpp"
#include "runtime/base/text.hpp"
#include "runtime/model/table/table_name.hpp"

namespace hh::cli {
namespace {

using nlohmann::json;

// A field that a node which is down may lack shows as "-".
std::string health_line(const json& status) {
  if (status.at("healthy").get<bool>()) return "healthy";
  std::vector<std::string> faults;
  const auto not_up = std::ranges::count_if(
      status.at("nodes"), [](const json& node) { return node.at("state") != "up"; });
  if (not_up > 0) faults.push_back(counted(static_cast<std::uint64_t>(not_up), "node") + " not up");
  if (const std::uint64_t parts = status.at("under_replicated"); parts > 0) {
    faults.push_back(counted(parts, "part") + " under-replicated");
  }
  if (const std::uint64_t parts = status.at("misplaced"); parts > 0) {
    faults.push_back(counted(parts, "part") + " misplaced");
  }
  for (const auto& table : status.value("unreadable_tables", std::vector<std::string>())) {
    faults.push_back(printable(table) + " unreadable");
  }
  return fmt::format("not healthy{}{}", faults.empty() ? "" : ": ", fmt::join(faults, ", "));
}

std::string clock_line(const std::string& whose, double skew_s) {
  constexpr double worth_telling_s = 5;
  if (std::abs(skew_s) <= worth_telling_s) return {};
  return fmt::format("the clock of {} is {} s {} the cluster's time; set it right\n", whose,
                     format_count(std::llround(std::abs(skew_s))),
                     skew_s > 0 ? "ahead of" : "behind");
}

std::string key_report(const json& key) {
  const auto bytes = key.at("bytes").get<std::vector<std::uint64_t>>();
  std::uint64_t largest = 1;
  for (const auto size : bytes) largest = std::max(largest, size);

  Grid grid({{"bucket", true}, {"owner"}, {"rows", true}, {"size", true}, {""}}, "  ");
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    auto drawn = bar(static_cast<double>(bytes[i]) / static_cast<double>(largest), 32);
    drawn.erase(drawn.find_last_not_of(' ') + 1);
    grid.add({std::to_string(i), key.at("owners").at(i), format_count(key.at("rows").at(i)),
              format_size(bytes[i]), drawn});
  }
  const std::uint64_t pins = key.at("pins");
  return fmt::format("\nkey {}: {}{}\n{}", printable(field_text(key, "column")),
                     counted(bytes.size(), "bucket"),
                     pins > 0 ? ", " + counted(pins, "pinned value") : "", grid.take_text());
}

}  // namespace

std::string field_text(const json& object, const char* name) {
  const auto value = object.value(name, json());
  if (value.is_null()) return "-";
  if (value.is_number_float()) return fmt::format("{}", value.get<double>());
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string name_text(const json& object, const char* field) {
  const std::string name = field_text(object, field);
  const std::string first = name.substr(0, name.find('.'));
  const std::string last = name.substr(name.find('.') + 1);
  return clean_name(first) == first && clean_name(last) == last ? name : "'" + name + "'";
}

std::string source_line(const json& source) {
  return fmt::format(
      "project {} is replicated from cluster {}: at event {}, with a lag of {:.1f} s\n",
      printable(field_text(source, "project")), field_text(source, "cluster"),
      field_text(source, "event"), source.at("lag_s").get<double>());
}

std::string status_report(const json& status) {
  const auto& nodes = status.at("nodes");
  const bool local = std::ranges::any_of(nodes, [](auto& node) { return node.contains("pid"); });
  std::vector<Grid::Column> columns{{"node"}, {"state"}, {"url"}, {"weight", true}, {"size", true}};
  const bool zoned =
      std::ranges::any_of(nodes, [](auto& node) { return field_text(node, "zone") != "-"; });
  if (zoned) columns.push_back({"zone"});
  if (local) columns.push_back({"pid", true});
  Grid grid(columns);
  for (const auto& node : nodes) {
    std::vector cells{field_text(node, "name"), field_text(node, "state"), field_text(node, "url"),
                      field_text(node, "weight"),
                      node.at("state") == "down" ? "-" : format_size(node.at("bytes"))};
    if (zoned) cells.push_back(field_text(node, "zone"));
    if (local) cells.push_back(field_text(node, "pid"));
    grid.add(std::move(cells));
  }
  auto text = grid.take_text() + health_line(status) + "\n";
  for (const auto& node : nodes)
    text += clock_line(field_text(node, "name"), node.value("clock_skew_s", 0.0));
  text += clock_line("ZooKeeper", status.value("zookeeper_clock_skew_s", 0.0));
  for (const json& source : status.value("replication", json::array())) text += source_line(source);
  if (const auto repair = status.find("repair");
      repair != status.end() && repair->at("bytes_left") > 0) {
    text +=
        fmt::format("repair: {} left to move; {} moved since the nodes started\n",
                    format_size(repair->at("bytes_left")), format_size(repair->at("bytes_moved")));
  }
  return text;
}

std::string fsck_report(const json& report) {
  auto text = fmt::format("read {} of parts' copies\n", format_size(report.at("bytes_checked")));
  const auto add = [&](std::string_view label, const json& fault) {
    text += printable(fmt::format("{} on {}: {}", label, field_text(fault, "node"),
                                  field_text(fault, "message"))) +
            "\n";
  };
  const json& faults = report.at("faults");
  for (const auto& fault : report.at("found")) {
    if (std::find(faults.begin(), faults.end(), fault) == faults.end()) add("repaired", fault);
  }
  for (const auto& fault : faults) add("wrong", fault);
  return text + health_line(report) + "\n";
}

std::string tables_report(const json& tables) {
  Grid grid({{"table"}, {"version", true}, {"rows", true}, {"size", true}});
  for (const auto& table : tables) {
    grid.add({name_text(table, "name"), field_text(table, "version"),
              format_count(table.at("rows")), format_size(table.at("bytes"))});
  }
  return grid.take_text();
}

std::string table_report(const json& table) {
  auto text = fmt::format("{}, version {}: {} in {}, {} of {}\n\n",
                          printable(field_text(table, "name")), field_text(table, "version"),
                          counted(table.at("rows"), "row"), counted(table.at("parts"), "part"),
                          counted(table.at("replicas"), "replica"), format_size(table.at("bytes")));
  Grid columns({{"column"}, {"type"}}, "  ");
  for (const auto& column : table.at("columns")) {
    columns.add({field_text(column, "name"), field_text(column, "type")});
  }
  text += columns.take_text();
  if (const auto role = table.value("role", "primary"); role != "primary") {
    text +=
        fmt::format("\n{} in term {}, so it takes no changes\n", role, field_text(table, "term"));
  }
  const auto sort_by = table.at("sort_by").get<std::vector<std::string>>();
  text += fmt::format(
      "\nretention {}, background compaction {}{}{}\n", format_duration(table.at("retention_s")),
      table.at("auto_compact").get<bool>() ? "on" : "off", sort_by.empty() ? "" : ", sorted by ",
      printable(fmt::to_string(fmt::join(sort_by, ", "))));
  if (const auto key = table.value("primary_key", std::vector<std::string>()); !key.empty()) {
    const auto& order = table.at("order_column");
    text += printable(fmt::format(
                "primary key {}; the {} wins", fmt::join(key, ", "),
                order.is_null() ? "last write" : "greatest " + order.get<std::string>())) +
            "\n";
  }
  if (table.contains("files")) {
    text += fmt::format("all copies: {} in {}; {} yet to be sorted\n",
                        format_size(table.at("stored_bytes")), counted(table.at("files"), "file"),
                        counted(table.at("unsorted_rows"), "row"));
  }
  for (const auto& key : table.at("keys")) text += key_report(key);
  if (table.at("keys").empty()) text += "\nno key: parts are spread over the nodes\n";
  for (const auto& advice : table.at("advice")) {
    text += "\n" + printable(advice.get<std::string>()) + "\n";
  }
  return text;
}

std::string parts_report(const json& parts) {
  Grid grid({{"part"}, {"layout"}, {"cell"}, {"rows", true}, {"size", true}, {"copies"}});
  for (const auto& part : parts) {
    std::vector<std::string> holders;
    for (const auto& copy : part.at("copies")) holders.push_back(field_text(copy, "node"));
    std::vector<std::string> cell;
    for (const auto& bucket : part.at("cell"))
      cell.push_back(bucket.is_null() ? "*" : bucket.dump());
    const std::string layout = field_text(part, "layout");
    grid.add({field_text(part, "id"), layout == "sorted" ? "by " + field_text(part, "key") : layout,
              fmt::format("({})", fmt::join(cell, ",")), format_count(part.at("rows")),
              format_size(part.at("bytes")),
              holders.empty() ? "none" : fmt::to_string(fmt::join(holders, " "))});
  }
  return grid.take_text();
}

std::string history_report(const json& versions) {
  Grid grid({{"version", true},
             {"time"},
             {"change"},
             {"added", true},
             {"removed", true},
             {"rows", true},
             {"size", true},
             {"user"},
             {"id"}});
  for (const auto& version : versions) {
    std::string change = field_text(version, "change");
    if (change == "rename") change += " to " + field_text(version, "name");
    grid.add({field_text(version, "version"), field_text(version, "time"), change,
              format_count(version.at("rows_added")), format_count(version.at("rows_removed")),
              format_count(version.at("rows")), format_size(version.at("bytes")),
              name_text(version, "user"), field_text(version, "id")});
  }
  return grid.take_text();
}

std::string vacuum_report(const json& result, bool dry_run) {
  std::string text;
  for (const auto& table : result.at("tables")) {
    if (table.at("versions_expired") == 0 && table.at("parts_removed") == 0) continue;
    const bool dropped = table.at("dropped");
    const char* form = "{}: removed {} and {}, {} in all copies\n";
    if (!table.at("left").empty())
      form = "{}: ended {}, but files are left; removed {} so far, and freed {}\n";
    if (dry_run) form = "{}: would remove {} and {}, {} in all copies\n";
    text += fmt::format(
        fmt::runtime(form), printable(field_text(table, "table")),
        dropped ? "the dropped table" : counted(table.at("versions_expired"), "version"),
        counted(table.at("parts_removed"), "part"), format_size(table.at("bytes_freed")));
  }
  return text.empty() ? "nothing more has expired\n" : text;
}

std::string leftovers_report(const json& result) {
  constexpr std::size_t most_paths = 20;
  std::vector<std::string> lines;
  for (const auto& table : result.at("tables")) {
    for (const auto& left : table.at("left")) {
      lines.push_back(printable(fmt::format("{} may still have expired data of {}: {}",
                                            field_text(left, "node"), field_text(table, "table"),
                                            field_text(left, "reason"))));
      const auto paths = left.at("paths").get<std::vector<std::string>>();
      for (std::size_t i = 0; i < std::min(paths.size(), most_paths); ++i) {
        lines.push_back("  " + printable(paths[i]));
      }
      if (paths.size() > most_paths) {
        lines.push_back(
            fmt::format("  and {} more, which --json lists", paths.size() - most_paths));
      }
    }
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

void print_json(const json& json) {
  print_result(json.dump(-1, ' ', false, json::error_handler_t::replace) + "\n");
}

}  // namespace hh::cli
