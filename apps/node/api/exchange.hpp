#pragma once

#include "apps/node/api/api.hpp"
#include "apps/node/api/request_fields.hpp"
#include "apps/node/api/route_table.hpp"

namespace hh {

// What the gate has found out about a request. It lasts until that has been answered and logged.
struct RequestState {
  const HttpRoute* route = nullptr;
  Bearer bearer;
  std::string project;       // Whose owners should see a refusal.
  std::string claimed_user;  // Who a stranger says that they are.
  std::shared_ptr<void> claim;
  http::Fd upload;  // The body, if it goes to a file.

  static RequestState* of(const http::Request& request) {
    return static_cast<RequestState*>(request.held.get());
  }
};

std::string_view bearer_token(const http::Request& request);
inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

// One request, whose caller has passed its route's rule: the constructor throws otherwise. Only a
// `writer` is left to the actor that has the transaction.
class Exchange {
 public:
  Exchange(Api& api, const http::Request& request, http::Response& response);

  bool has_segment(std::string_view name) const {
    return state.route->segment(request, name) != nullptr;
  }
  const std::string& segment(std::string_view name) const {
    return *state.route->segment(request, name);
  }
  TableName table_name() const { return TableName::parse(segment("table")); }
  Project project() const { return rights().directory().project(segment("project")); }
  std::optional<std::string> parameter(std::string_view name) const;
  std::optional<std::uint64_t> number(std::string_view name) const;  // A parameter.
  const RequestFields& fields();
  WriteTerms write_terms();  // From the caller and `if_version`.

  Rights rights() const;  // As they are now.
  Caller caller() const { return {wire::Role::USER, this_process, state.bearer}; }
  // For a read that lasts: it throws if the client has gone, or may no longer read `version`.
  std::function<void()> still_reading(const TableVersion& version) const;

  Api& api;
  const http::Request& request;
  http::Response& response;
  RequestState& state;

  // For a `reader`: the very version that was checked, so that no rename can come between.
  TableVersion table;
  Grant grant;
  // A lookup starts on this node's newest version, while ZooKeeper is asked whether that is the
  // current one. It must call this before it answers. If not, `table` becomes the current one.
  bool confirm_table();
  void start_confirming_table();  // So that the answer is there sooner.

 private:
  void apply_rule();
  bool try_guessing_table();
  void open_named();
  void open_pinned();
  WhichVersion which_version();

  std::optional<RequestFields> fields_;
  bool is_guess_ = false;
  std::optional<Future<std::optional<TableHead>>> head_of_guess_;
};

}  // namespace hh
