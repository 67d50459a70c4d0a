#include "runtime/client/cluster_client.hpp"

#include <algorithm>
#include <variant>

#include "runtime/base/bytes.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/client/failover.hpp"
#include "runtime/meta/catalog/upgrade.hpp"
#include "runtime/model/table/table_name.hpp"
#include "runtime/net/http/error_body.hpp"
#include "runtime/net/http/percent.hpp"

namespace hh {
namespace {

constexpr std::uint64_t most_json_bytes = 256 * mib;

nlohmann::json reply_json(const std::string& body) {
  auto reply = nlohmann::json::parse(body, nullptr, false);
  if (reply.is_discarded()) fail(Code::unavailable, "the reply {} is not JSON", in_quotes(body));
  return reply;
}

// A node of 0.1.0 would carry the request out as if it had no such field.
std::optional<std::string_view> field_that_old_nodes_ignore(const http::Outgoing& request) {
  if (request.target.find("?if_version=") != std::string::npos) return "if_version";
  if (!request.json.starts_with('{')) return std::nullopt;
  for (const std::string_view field : {"if_version", "cpu_s", "sign_in"}) {
    if (request.json.find(fmt::format("\"{}\":", field)) != std::string::npos) return field;
  }
  return std::nullopt;
}

// Returns what the node said, and throws if it said nothing of use.
std::variant<std::string, Error> ask_node(const std::string& url, const http::Outgoing& request,
                                          const http::Patience& patience,
                                          std::uint64_t most_bytes) {
  if (const auto field = field_that_old_nodes_ignore(request)) {
    auto node = ask_node(url, {"GET", "/v1/cluster", request.as}, patience, most_json_bytes);
    if (std::holds_alternative<Error>(node)) return node;
    const nlohmann::json about = reply_json(std::get<std::string>(node));
    if (!about.contains("release")) return awaits_upgrade(*field, about.value("node", url));
  }
  http::Call call(http::Endpoint::parse_url(url), request, patience);
  if (call.status() != 200) return http::parse_error_body(call.status(), call.read_all(mib));
  return call.read_all(most_bytes);
}

std::string body_text(const nlohmann::json& body) {
  try {
    return body.dump();
  } catch (const nlohmann::json::type_error&) {
    fail(Code::invalid,
         "a name or an expression is not valid UTF-8; check the terminal's encoding");
  }
}

}  // namespace

ClusterClient::ClusterClient(ClusterAddress address, http::Patience patience)
    : address_(std::move(address)),
      credentials_{address_.token, address_.project},
      patience_(patience) {
  if (address_.urls.empty()) fail(Code::invalid, "the cluster's address has no URL");
  const auto is_secure = [](const std::string& url) {
    return http::Endpoint::parse_url(url).secure;
  };
  if (std::ranges::any_of(address_.urls, is_secure)) {
    credentials_.tls = std::make_shared<tls::Context>(tls::Files{address_.ca_file});
  }
}

nlohmann::json ClusterClient::get(const std::string& path) {
  return ask_any({"GET", path, credentials_});
}

nlohmann::json ClusterClient::post(const std::string& path, const nlohmann::json& body) {
  return ask_any({"POST", path, credentials_, body_text(body)});
}

nlohmann::json ClusterClient::change(const std::string& path, const nlohmann::json& body) {
  return ask_one({"POST", path, credentials_, body_text(body)});
}

nlohmann::json ClusterClient::put(const std::string& path, const nlohmann::json& body) {
  return ask_one({"PUT", path, credentials_, body_text(body)});
}

nlohmann::json ClusterClient::put_bytes(const std::string& path, std::string bytes) {
  return ask_one({"PUT", path, credentials_, std::move(bytes)});
}

void ClusterClient::stream(const std::string& path,
                           const std::function<void(std::string_view)>& take) {
  get("/v1/cluster");  // Finds a node that works.
  http::Call call(http::Endpoint::parse_url(current_url()), {"GET", path, credentials_}, patience_);
  if (call.status() != 200) throw http::parse_error_body(call.status(), call.read_all(mib));
  std::vector<char> piece(mib);
  while (const std::size_t size = call.read_some(piece)) take({piece.data(), size});
}

std::string ClusterClient::project_path() const {
  return "/v1/projects/" + http::percent_encode(TableName::parse("any", address_.project).project);
}

nlohmann::json ClusterClient::remove(const std::string& path) {
  return ask_one({"DELETE", path, credentials_});
}

nlohmann::json ClusterClient::ask_one(const http::Outgoing& request) {
  for (std::size_t tries = 1;; ++tries) {
    get("/v1/cluster");  // Finds a node that works.
    const auto& url = current_url();
    std::variant<std::string, Error> reply;
    try {
      reply = ask_node(url, request, patience_, most_json_bytes);
    } catch (const Error& error) {
      throw error.within(url +
                         " did not say whether it carried the request out; check, then retry");
    }
    const auto* error = std::get_if<Error>(&reply);
    if (error == nullptr) return reply_json(std::get<std::string>(reply));
    // A node whose own disk has failed it has committed nothing, so another may try.
    if (error->code() != Code::io || tries == address_.urls.size()) throw *error;
    current_ = (current_ + 1) % address_.urls.size();
  }
}

std::string ClusterClient::table_path(std::string_view table) const {
  return "/v1/tables/" + http::percent_encode(TableName::parse(table, address_.project).full());
}

std::string ClusterClient::download(const std::string& path, const nlohmann::json& body,
                                    std::uint64_t most_bytes) {
  return ask_any({"POST", path, credentials_, body_text(body)}, most_bytes);
}

nlohmann::json ClusterClient::upload(const std::string& path, std::string bytes) {
  return ask_any({"POST", path, credentials_, std::move(bytes)});
}

nlohmann::json ClusterClient::ask_any(const http::Outgoing& request) {
  return reply_json(ask_any(request, most_json_bytes));
}

std::string ClusterClient::ask_any(const http::Outgoing& request, std::uint64_t most_bytes) {
  for (int retry = 0;; ++retry) {
    Failures failures;
    const std::size_t first = current_;
    for (std::size_t step = 0; step < address_.urls.size(); ++step) {
      const std::size_t index = (first + step) % address_.urls.size();
      std::variant<std::string, Error> reply;
      try {
        reply = ask_node(address_.urls[index], request, patience_, most_bytes);
      } catch (const Error& error) {
        failures.add_silence(address_.urls[index], error);
        continue;
      }
      if (auto* body = std::get_if<std::string>(&reply)) {
        current_ = index;
        return std::move(*body);
      }
      failures.add_refusal(std::get<Error>(reply));
    }
    if (!failures.any_busy() || retry == busy_retries) throw failures.summary();
    pause_for_busy_nodes(retry);
  }
}

}  // namespace hh
