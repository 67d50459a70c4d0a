#include "apps/node/api/route_table.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "apps/node/api/embedded_files.hpp"
#include "apps/node/routes/routes.hpp"

namespace hh {
namespace {

std::vector<std::string> segments_of(std::string_view path) {
  std::vector<std::string> segments;
  while (path.size() > 1) {
    path.remove_prefix(1);
    path.remove_prefix(segments.emplace_back(path.substr(0, path.find('/'))).size());
  }
  return segments;
}

Rule rule_named(const std::string& name) {
  for (std::uint8_t rule = 0; rule < raw(Rule::node); ++rule) {
    if (rule_name(Rule{rule}) == name) return Rule{rule};
  }
  fail(Code::internal, "openapi.json has the unknown rule {}", name);
}

std::vector<HttpRoute> read_routes() {
  using enum HttpRoute::Kind;
  const std::map<std::string, HttpRoute::Kind> kinds{
      {"", reads},          {"changes", changes}, {"continues", continues}, {"monitors", monitors},
      {"uploads", uploads}, {"carries", carries}, {"stores", stores},       {"signs_in", signs_in}};
  Handlers handlers;
  for (const auto group :
       {audit_handlers,       change_handlers,   cluster_handlers, console_handlers,
        file_handlers,        image_handlers,    ingest_handlers,  job_handlers,
        metadata_handlers,    operator_handlers, project_handlers, public_handlers,
        replication_handlers, sign_in_handlers,  sql_handlers,     stream_handlers,
        table_handlers,       topic_handlers,    upload_handlers,  user_handlers,
        write_handlers})
    handlers.merge(group());

  const Json description = Json::parse(embedded_files().at("openapi.json"));
  std::vector<HttpRoute> routes;
  for (const auto& [path, item] : description.at("paths").items()) {
    for (const auto& [method, operation] : item.items()) {
      if (method == "parameters") continue;
      routes.push_back({boost::to_upper_copy(method), path, rule_named(operation.at("x-rule")),
                        handlers.at(operation.at("operationId").get<std::string>()),
                        kinds.at(operation.value("x-kind", "")), segments_of(path)});
    }
  }
  if (routes.size() != handlers.size()) fail(Code::internal, "a handler is not in openapi.json");
  return routes;
}

const std::vector<HttpRoute>& http_routes() {
  static const std::vector<HttpRoute> routes = read_routes();
  return routes;
}

}  // namespace

const HttpRoute* route_of(const http::Request& request) {
  const auto fits = [](std::string_view wanted, const std::string& given) {
    return wanted.starts_with('{') || wanted == given;
  };
  for (const HttpRoute& route : http_routes()) {
    if (route.method == request.method && std::ranges::equal(route.segments, request.path, fits))
      return &route;
  }
  return nullptr;
}

std::optional<std::size_t> HttpRoute::place_of(std::string_view name) const {
  const auto found = std::ranges::find(segments, fmt::format("{{{}}}", name));
  if (found == segments.end()) return std::nullopt;
  return found - segments.begin();
}

const std::string* HttpRoute::segment(const http::Request& request, std::string_view name) const {
  const auto place = place_of(name);
  return place ? &request.path.at(*place) : nullptr;
}

std::string HttpRoute::label() const {
  std::vector<std::string> shown = segments;
  std::ranges::replace_if(shown, [](std::string_view each) { return each.starts_with('{'); }, "*");
  return fmt::format("{} /{}", method, fmt::join(shown, "/"));
}

std::string rules_as_json() {
  Json rules;
  for (const HttpRoute& route : http_routes()) {
    rules["routes"].push_back(
        {{"method", route.method}, {"path", route.path}, {"rule", rule_name(route.rule)}});
  }
  for (const auto& [name, id, rule] : message_rules()) {
    rules["messages"].push_back(
        {{"name", name}, {"id", std::to_string(id)}, {"rule", rule_name(rule)}});
  }
  return rules.dump(1);
}

}  // namespace hh
