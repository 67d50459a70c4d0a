#include "runtime/client/failover.hpp"

#include <system_error>

#include "runtime/base/error.hpp"
#include "runtime/net/http/error_body.hpp"
#include "runtime/net/http/socket.hpp"

namespace hh {

void Failures::add_refusal(const Error& error) {
  if (!http::worth_another_node(error.code())) throw error;
  any_busy_ = any_busy_ || error.code() == Code::busy;
  if (!refusal_ || refusal_->code() == Code::busy) refusal_ = error;
}

void Failures::add_silence(const std::string& node, const Error& error) {
  if (error.code() == Code::cancelled || !http::worth_another_node(error.code())) throw error;
  const std::string refused = std::generic_category().message(ECONNREFUSED);
  all_stopped_ = all_stopped_ && std::string_view(error.what()).ends_with(refused);
  if (first_silent_.empty()) first_silent_ = node;
  constexpr int most_shown = 4;
  if (++silence_count_ <= most_shown) silences_ += fmt::format("\n  {}: {}", node, error.what());
  if (silence_count_ == most_shown + 1) silences_ += "\n  ...";
}

Error Failures::summary() const {
  if (refusal_) return *refusal_;
  const std::string remedy = "start the local cluster with `hh up`, or check HH_URL";
  if (all_stopped_ && silence_count_ > 1) {
    return {Code::unavailable,
            fmt::format("no node answers: nothing listens at {}, nor at the others; {}",
                        first_silent_, remedy)};
  }
  return {Code::unavailable, "no node answers; " + remedy + silences_};
}

void pause_for_busy_nodes(int retry, int cancel) {
  http::wait_for(-1, 0, http::Millis(100 << retry), cancel);
}

}  // namespace hh
