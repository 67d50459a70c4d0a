// The console's files, and the tickets that sign a browser in.
#include "apps/node/api/embedded_files.hpp"
#include "apps/node/routes/routes.hpp"

namespace hh {
namespace {

std::string_view media_type(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : http::json_type;
}

void send_embedded_file(Exchange& x) {
  const std::string name = x.request.path.empty() ? "index.html" : x.request.path.back();
  x.response.add_header(
      "Content-Security-Policy",
      "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'");
  x.response.add_header("Referrer-Policy", "no-referrer");
  const auto file = embedded_files().find(name);
  if (file == embedded_files().end())
    fail(Code::not_found, "the console has no file {}", in_quotes(name));
  // The path is made of an embedded name, never of the request's.
  const std::string& folder = x.api.settings().console_dir;
  const auto edited = folder.empty()
                          ? std::nullopt
                          : read_whole(*posix_disk(), fmt::format("{}/{}", folder, file->first));
  x.response.send(200, media_type(name), edited ? edited->view() : file->second);
}

Json make_ticket(Exchange& x) {
  return {{"ticket", x.api.tickets.issue(std::string(bearer_token(x.request)),
                                         x.api.node().env.clock.now())}};
}

Json redeem_ticket(Exchange& x) {
  x.api.check_open();
  return {{"secret",
           x.api.tickets.redeem(x.request.header("x-hh-ticket"), x.api.node().env.clock.now())}};
}

}  // namespace

Handlers console_handlers() {
  return {
      {"getConsole", send_embedded_file},       {"getConsoleFile", send_embedded_file},
      {"getOpenApi", send_embedded_file},       {"createTicket", as_json<make_ticket>},
      {"redeemTicket", as_json<redeem_ticket>},
  };
}

}  // namespace hh
