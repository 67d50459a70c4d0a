// SQL over HTTP, and where to find the PostgreSQL port.
#include <unistd.h>

#include <ranges>

#include "apps/node/routes/routes.hpp"
#include "apps/node/sql/sql_service.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

const std::map<std::string, std::string_view> result_types{
    {"json", http::json_type},
    {"grid", http::json_type},
    {"jsonl", "application/jsonl"},
    {"csv", "text/csv; charset=utf-8"},
    {"spreadsheet", "text/csv; charset=utf-8"},
    {"table", "text/plain; charset=utf-8"},
    {"xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"},
    {"parquet", "application/vnd.apache.parquet"},
    {"arrow", "application/vnd.apache.arrow.stream"}};

// The one that the caller names; else `default`, or the first of the caller's other projects.
std::string usual_project(const Exchange& x) {
  const Rights rights = x.rights();
  rights.require_place();
  if (!x.state.bearer.project.empty())
    return rights.directory().project_named(x.state.bearer.project);
  if (rights.role_in(default_project)) return std::string(default_project);
  for (const std::string& name : rights.directory().user(rights.user()).roles | std::views::keys) {
    if (rights.role_in(name)) return name;
  }
  fail(Code::forbidden, "you are a member of no project; ask an owner to add you to one");
}

Json describe_sql_port(Exchange& x) {
  const http::Endpoint& address = x.api.sql_address;
  const std::string user = x.rights().user();
  const std::string project = usual_project(x);
  return {{"url", x.api.sql_url(user, project)},
          {"host", address.host},
          {"port", address.port},
          {"user", user},
          {"database", project},
          {"tls", !x.api.settings().tls.certificate.empty()}};
}

void send_file(http::Response& response, const http::Fd& file) {
  while (true) {
    Buffer piece(256 * kib);
    const auto size = ::read(file.get(), piece.data(), piece.size());
    if (size < 0) fail_errno("cannot read a query's result");
    if (size == 0) return;
    response.write(std::move(piece).freeze(size));
  }
}

void run_sql(Exchange& x) {
  const RequestFields& fields = x.fields();
  const std::string format = fields.text("format").value_or("json");
  const auto type = result_types.find(format);
  if (type == result_types.end()) {
    fail(Code::invalid, "format {} is none of {}", in_quotes(format),
         fmt::join(result_types | std::views::keys, ", "));
  }
  x.rights().require_place();
  const SqlCaller caller{std::string(bearer_token(x.request)), x.state.bearer, x.rights().user()};
  const auto connection = x.api.sql().connect(caller.user);

  Json request{{"query", fields.required_text("query")},
               {"format", format},
               {"terminal", fields.flag("terminal")},
               {"schema", fields.text("schema").value_or("")}};
  if (fields.has("params")) request["params"] = fields.whole().at("params");
  if (const auto limit = fields.count("limit")) request["limit"] = *limit;
  std::optional<Duration> timeout;
  if (const auto ms = fields.count("timeout_ms"))
    timeout = Duration(std::min<std::uint64_t>(*ms, INT32_MAX));
  const auto check = [&] {
    if (x.response.peer_gone()) fail(Code::cancelled, "the client has gone");
  };
  const SqlResult result = x.api.sql().run(caller, std::move(request), check, timeout);

  x.response.add_header("X-HH-Result", result.reply.at("summary").dump(-1, ' ', true));
  x.response.start_stream(type->second);
  send_file(x.response, result.file);
  x.response.finish();
}

}  // namespace

Handlers sql_handlers() {
  return {{"describeSqlPort", as_json<describe_sql_port>}, {"runSql", run_sql}};
}

}  // namespace hh
