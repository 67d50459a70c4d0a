#include "apps/node/api.hpp"

#include <charconv>

#include "apps/node/request_fields.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

struct Exchange {
  Api& api;
  const http::Request& request;
  http::Response& response;

  TableName table() const { return TableName::parse(request.path.at(2)); }
  TransactionId transaction() const { return TransactionId::parse(request.path.at(2)); }
  AttemptId attempt(std::size_t at) const { return AttemptId::parse(request.path.at(at)); }
  RequestFields fields() const { return RequestFields(request.body); }
  void reply(const Json& body) const {
    response.send(200, http::json_type, body.dump(-1, ' ', false, Json::error_handler_t::replace));
  }

  std::optional<Version> version() const {
    const auto found = request.query.find("version");
    if (found == request.query.end()) return std::nullopt;
    const std::string& text = found->second;
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{} || end != text.data() + text.size()) {
      fail(Code::invalid, "version {} is not a number", in_quotes(text));
    }
    return Version{number};
  }
};

struct HttpRoute {
  std::string_view pattern;  // * stands for a name or an id.
  void (*serve)(const Exchange&);
};

constexpr std::array http_routes{
    HttpRoute{"GET /v1/cluster", [](const Exchange& x) { x.reply(get_cluster(x.api)); }},
    HttpRoute{"GET /v1/status", [](const Exchange& x) { x.reply(get_status(x.api)); }},
    HttpRoute{"POST /v1/fsck",
              [](const Exchange& x) { x.reply(check_cluster(x.api, x.fields())); }},
    HttpRoute{"DELETE /v1/nodes/*",
              [](const Exchange& x) { x.reply(remove_node(x.api, x.request.path.at(2))); }},
    HttpRoute{"POST /v1/tables/*/reshard",
              [](const Exchange& x) {
                x.reply(reshard_table(x.api, x.table(), x.fields(), x.response));
              }},
    HttpRoute{"GET /v1/tables", [](const Exchange& x) { x.reply(list_tables(x.api)); }},
    HttpRoute{"GET /v1/tables/*",
              [](const Exchange& x) { x.reply(describe_table(x.api, x.table(), x.version())); }},
    HttpRoute{"DELETE /v1/tables/*",
              [](const Exchange& x) { x.reply(drop_table(x.api, x.table())); }},
    HttpRoute{"GET /v1/tables/*/parts",
              [](const Exchange& x) { x.reply(list_parts(x.api, x.table())); }},
    HttpRoute{"POST /v1/tables/*/plan",
              [](const Exchange& x) { x.reply(plan_table(x.api, x.table(), x.fields())); }},
    HttpRoute{"POST /v1/scan",
              [](const Exchange& x) { stream_rows(x.api, x.fields(), x.response); }},
    HttpRoute{"POST /v1/ranges",
              [](const Exchange& x) { stream_ranges(x.api, x.fields(), x.response); }},
    HttpRoute{"POST /v1/aggregate",
              [](const Exchange& x) { stream_groups(x.api, x.fields(), x.response); }},
    HttpRoute{"POST /v1/tables/*/transactions",
              [](const Exchange& x) { x.reply(open_transaction(x.api, x.table(), x.fields())); }},
    HttpRoute{
        "POST /v1/transactions/*/attempts",
        [](const Exchange& x) { x.reply(begin_attempt(x.api, x.transaction(), x.fields())); }},
    HttpRoute{"POST /v1/attempts/*/rows",
              [](const Exchange& x) { x.reply(accept_rows(x.api, x.attempt(2), x.request.body)); }},
    HttpRoute{"POST /v1/transactions/*/attempts/*/finish",
              [](const Exchange& x) {
                x.reply(finish_attempt(x.api, x.transaction(), x.attempt(4), x.fields()));
              }},
    HttpRoute{
        "POST /v1/transactions/*/commit",
        [](const Exchange& x) { x.reply(commit_transaction(x.api, x.transaction(), x.fields())); }},
    HttpRoute{"POST /v1/transactions/*/heartbeat",
              [](const Exchange& x) { x.reply(keep_transaction(x.api, x.transaction())); }},
    HttpRoute{
        "DELETE /v1/transactions/*",
        [](const Exchange& x) { x.reply(abort_write(x.api, x.transaction(), std::nullopt)); }},
    HttpRoute{
        "DELETE /v1/transactions/*/attempts/*",
        [](const Exchange& x) { x.reply(abort_write(x.api, x.transaction(), x.attempt(4))); }},
};

std::string pattern_of(const http::Request& request) {
  std::string pattern = request.method + " ";
  for (std::size_t i = 0; i < request.path.size(); ++i) {
    const std::string& segment = request.path[i];
    const bool fixed = i == 0 || i % 2 == 1;  // A collection, then one of it, and so on.
    // An encoded slash or star must not pass for the real one.
    pattern += "/" + (!fixed ? "*" : segment.find_first_of("/*") == segment.npos ? segment : "?");
  }
  return pattern;
}

}  // namespace

std::string_view bearer_token(const http::Request& request) {
  constexpr std::string_view scheme = "bearer ";
  const std::string_view header = request.header("authorization");
  return fold_case(header.substr(0, scheme.size())) == scheme ? header.substr(scheme.size()) : "";
}

void Api::open(ClusterId cluster) {
  cluster_ = cluster;
  open_ = true;
}

void Api::check_open() const {
  if (!open_) fail(Code::unavailable, "the node is starting or stopping");
}

void Api::serve(const http::Request& request, http::Response& response) {
  check_open();
  const std::string pattern = pattern_of(request);
  const auto* route = std::ranges::find(http_routes, pattern, &HttpRoute::pattern);
  if (route == http_routes.end()) fail(Code::not_found, "there is no route {}", in_quotes(pattern));
  route->serve({*this, request, response});
}

}  // namespace hh
