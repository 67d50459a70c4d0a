#include "apps/node/api/exchange.hpp"

#include <charconv>

#include "runtime/engine/change/versions.hpp"
#include "runtime/meta/catalog/permissions.hpp"

namespace hh {

std::string_view bearer_token(const http::Request& request) {
  constexpr std::string_view scheme = "bearer ";
  const std::string_view header = request.header("authorization");
  return fold_case(header.substr(0, scheme.size())) == scheme ? header.substr(scheme.size()) : "";
}

Exchange::Exchange(Api& api, const http::Request& request, http::Response& response)
    : api(api), request(request), response(response), state(*RequestState::of(request)) {
  apply_rule();
}

void Exchange::apply_rule() {
  switch (state.route->rule) {
    case Rule::anyone:
    case Rule::user:
    case Rule::writer:
      return;
    case Rule::administrator:
      return rights().require_administrator();
    case Rule::member:
      return rights().require_member(segment("project"));
    case Rule::worker:
      rights().require_work_in(segment("project"));
      return;
    case Rule::manager:
      if (has_segment("project")) return rights().require_manager(segment("project"));
      if (const auto project = parameter("project")) return rights().require_manager(*project);
      if (!rights().is_administrator()) rights().require_owned_projects();
      return;
    case Rule::reader:
      if (!has_segment("table") || fields().text("table_id")) return open_pinned();
      if (!try_guessing_table()) open_named();
      return;
    case Rule::exporter:
      if (has_segment("table")) {
        rights().require_owner(table_name().project);
        return open_named();
      }
      open_pinned();
      return rights().require_owner(state.project);
    case Rule::owner:
      if (has_segment("table")) return rights().require_owner(table_name().project);
      if (has_segment("project")) return rights().require_owner(segment("project"));
      if (const auto name = fields().text("table")) {
        state.project = api.table_named(*name).project;
        return rights().require_owner(state.project);
      }
      rights().require_owned_projects();
      return;
    case Rule::node:
      break;
  }
  fail(Code::forbidden, "only a node may do that");
}

bool Exchange::try_guessing_table() {
  if (state.route->path != "/v1/tables/{table}/plan" || !fields().flag("with_rows")) return false;
  const TableName name = table_name();
  const WhichVersion which = which_version();
  const TableId likely = api.last_named(name);
  if (!likely || which.number || which.as_of_ms || !rights().reads_all_of(name.project))
    return false;
  try {
    const auto newest = api.likely_version(likely);
    if (!newest || !newest->snapshot->commit.is_live_as(name)) return false;
    table = *newest;
  } catch (const Error&) {
    return false;
  }
  grant = rights().require_reader(likely, name);
  is_guess_ = true;
  return true;
}

void Exchange::start_confirming_table() {
  if (std::exchange(is_guess_, false))
    head_of_guess_ = api.node().catalog.head(table.snapshot->commit.table);
}

bool Exchange::confirm_table() {
  start_confirming_table();
  if (!head_of_guess_) return true;
  const auto head = api.wait(*std::exchange(head_of_guess_, std::nullopt));
  const Commit& guess = table.snapshot->commit;
  if (head && head->current().transaction == guess.transaction && guess.is_live_as(table_name()))
    return true;
  open_named();
  return false;
}

void Exchange::open_named() {
  std::tie(table, grant) = api.open_for(rights(), table_name(), which_version());
}

// It needs no ZooKeeper when the node has the version, so a read that has begun can finish without.
void Exchange::open_pinned() {
  const auto hex = fields().text("table_id");
  const Version version{fields().count("version").value_or(0)};
  if (!hex || version == Version{}) {
    fail(Code::invalid, "the fields table_id and version are required, as a plan gives them");
  }
  const TableId id = TableId::parse(*hex);
  const HistoryRef known = api.wait(api.node().histories.load(id, Version{1}));
  state.project = known->commit(known->first()).name.project;
  auto granted = rights().grant_for(id, state.project);
  Version needed = version;
  if (granted && !granted->role) {
    const auto newest = api.wait(api.node().histories.newest_here(id));
    // A share rests while its table is dropped, and what it shows depends on the newest columns.
    if (newest && newest->is_dropped()) granted.reset();
    if (newest) needed = std::max(needed, newest->version);
  }
  if (!granted)
    fail(Code::forbidden,
         "the table is not in, or shared with, a project that you can act in here");
  grant = *granted;

  Holds::Hold hold = api.node().holds->resume(id, version);
  const HistoryRef history = api.wait(api.node().histories.load(id, needed));
  table = {history, history->readable(version), std::move(hold)};
  check_shown(table, grant);
}

WhichVersion Exchange::which_version() {
  const bool in_body = request.method == "POST";
  const auto version = in_body ? fields().count("version") : number("version");
  const auto as_of = in_body ? fields().text("as_of") : parameter("as_of");
  if (version && as_of) fail(Code::invalid, "give a version or a time, not both");
  WhichVersion which;
  if (version) which.number = Version{*version};
  if (as_of) which.as_of_ms = parse_time(*as_of);
  return which;
}

std::optional<std::string> Exchange::parameter(std::string_view name) const {
  const auto found = request.query.find(name);
  if (found == request.query.end()) return std::nullopt;
  return found->second;
}

std::optional<std::uint64_t> Exchange::number(std::string_view name) const {
  const auto text = parameter(name);
  if (!text) return std::nullopt;
  std::uint64_t value = 0;
  const char* last = text->data() + text->size();
  const auto [end, error] = std::from_chars(text->data(), last, value);
  if (error != std::errc{} || end != last)
    fail(Code::invalid, "{} {} is not a number", name, in_quotes(*text));
  return value;
}

const RequestFields& Exchange::fields() {
  if (!fields_) fields_.emplace(request.body);
  return *fields_;
}

WriteTerms Exchange::write_terms() {
  WriteTerms terms{rights().user()};
  const auto version =
      request.method == "DELETE" ? number("if_version") : fields().count("if_version");
  if (version) terms.if_version = Version{*version};
  return terms;
}

Rights Exchange::rights() const { return last_known_rights(api.node(), state.bearer); }

std::function<void()> Exchange::still_reading(const TableVersion& version) const {
  return [this, snapshot = version.snapshot] {
    if (response.peer_gone()) fail(Code::cancelled, "the client has gone");
    rights().require_reader(snapshot->commit.table, snapshot->commit.name);
  };
}

}  // namespace hh
