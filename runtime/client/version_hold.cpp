#include "runtime/client/version_hold.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "runtime/base/bytes.hpp"
#include "runtime/base/error.hpp"
#include "runtime/net/http/error_body.hpp"

namespace hh {

VersionHold::VersionHold(const ScanPlan& plan, std::string first_url, http::Patience patience)
    : plan_(plan), patience_(patience), urls_{std::move(first_url)} {
  for (const auto& [url, node] : plan.nodes) {
    if (url != urls_.front()) urls_.push_back(url);
  }
  take(false);
  keeper_ = std::jthread([this] { keep(); });
}

bool VersionHold::take(bool resume) {
  const nlohmann::json body{
      {"table_id", plan_.table_id}, {"version", plan_.version}, {"resume", resume}};
  for (std::size_t tries = 0; tries < urls_.size(); ++tries) {
    const std::string url = urls_.front();
    std::ranges::rotate(urls_, urls_.begin() + 1);
    try {
      auto call = std::make_unique<http::Call>(
          http::Endpoint::parse_url(url),
          http::Outgoing{"POST", "/v1/holds", plan_.credentials, body.dump()}, patience_,
          cancel_.fd());
      if (call->status() != 200) throw http::parse_error_body(call->status(), call->read_all(mib));
      call_ = std::move(call);
      return true;
    } catch (const Error& error) {
      if (!http::worth_another_node(error.code()) || error.code() == Code::cancelled) throw;
    }
  }
  return false;
}

void VersionHold::keep() {
  constexpr http::Millis pause{1000};
  while (true) {
    try {
      if (!call_ && !take(true)) http::wait_for(-1, 0, pause, cancel_.fd());
      std::array<char, 256> lines{};
      while (call_ && call_->read_some(lines) > 0) {
      }
    } catch (const Error& error) {
      if (!http::worth_another_node(error.code()) || error.code() == Code::cancelled) return;
    }
    call_.reset();
  }
}

}  // namespace hh
