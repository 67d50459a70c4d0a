#include "apps/hh/output/stream_reports.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "apps/hh/output/console.hpp"
#include "apps/hh/output/grid.hpp"
#include "apps/hh/output/reports.hpp"
#include "runtime/base/text.hpp"

namespace hh::cli {
namespace {

std::string count_text(const nlohmann::json& object, const char* field) {
  return object.at(field).is_null() ? "-" : format_count(object.at(field));
}

std::string fault_lines(const nlohmann::json& items) {
  std::string text;
  for (const nlohmann::json& item : items) {
    if (!item.at("fault").is_null())
      text += printable(name_text(item, "name") + ": " + field_text(item, "fault")) + "\n";
  }
  return text.empty() ? text : "\n" + text;
}

}  // namespace

std::string topics_report(const nlohmann::json& topics) {
  Grid grid({{"topic"}, {"access"}, {"partitions", true}, {"records", true}, {"shared with"}});
  for (const nlohmann::json& topic : topics) {
    const std::vector<std::string> others = topic.at("shared_with");
    grid.add({name_text(topic, "name"), field_text(topic, "access"),
              count_text(topic, "partitions"), count_text(topic, "records"),
              others.empty() ? "-" : fmt::to_string(fmt::join(others, ", "))});
  }
  return grid.take_text() + fault_lines(topics);
}

std::string topic_schema_report(const nlohmann::json& topic) {
  if (topic.at("columns").empty()) return printable(name_text(topic, "name")) + " has no schema\n";
  Grid grid({{"column"}, {"type"}});
  for (const nlohmann::json& column : topic.at("columns"))
    grid.add({name_text(column, "name"), field_text(column, "type")});
  return grid.take_text();
}

std::string topic_config_report(const nlohmann::json& settings) {
  std::string text = fmt::format("# topic: {}\n", field_text(settings, "topic"));
  for (const auto& [name, value] : settings.items()) {
    if (name == "ssl.ca.pem") {
      text += "# Add ssl.ca.location. With --json, this has the CA's certificate itself.\n";
    } else if (name != "topic") {
      text += printable(name + '=' + value.get<std::string>()) + "\n";
    }
  }
  return text;
}

std::string ingests_report(const nlohmann::json& ingests) {
  Grid grid({{"ingest"},
             {"topic"},
             {"table"},
             {"format"},
             {"state"},
             {"lag", true},
             {"records", true},
             {"rejected", true}});
  for (const nlohmann::json& each : ingests) {
    grid.add({name_text(each, "name"), name_text(each, "topic"), field_text(each, "table"),
              field_text(each, "format"), field_text(each, "state"), count_text(each, "lag"),
              count_text(each, "records"), count_text(each, "rejected")});
  }
  return grid.take_text() + fault_lines(ingests);
}

}  // namespace hh::cli
