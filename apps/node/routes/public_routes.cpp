// Public tables, which anyone may read with no token, and those of the cluster's peers.
//
// They are given out as rows and not as parts, since a part can have deleted rows and dropped
// columns.
#include <arrow/record_batch.h>

#include "apps/node/api/python_process.hpp"
#include "apps/node/api/row_response.hpp"
#include "apps/node/routes/routes.hpp"
#include "runtime/engine/change/versions.hpp"
#include "runtime/meta/admin/project_edits.hpp"

namespace hh {
namespace {

constexpr const char* peers_module = "hippos.peers";
constexpr std::size_t most_public_reads = 4;
constexpr std::size_t most_peer_calls = 4;
constexpr Duration peer_search_patience = std::chrono::seconds(60);

// A stranger is not told whether a private table exists.
Grant public_grant(const Api& api, TableId table, const TableName& name) {
  const DirectoryRef directory = api.current_directory();
  if (!directory->is_public(table))
    fail(Code::not_found, "there is no public table {}", in_quotes(name.full()));
  return {.since = directory->shares.find(table.hex())->since.at(Shares::anyone)};
}

TableVersion open_public(const Exchange& x) {
  x.api.check_open();
  const TableName name = x.api.table_named(x.segment("table"));
  public_grant(x.api, x.api.wait(x.api.node().catalog.id_of(name)), name);
  WhichVersion which;
  if (const auto version = x.number("version")) which.number = Version{*version};
  TableVersion table = x.api.table_version(name, which);
  check_shown(table, public_grant(x.api, table.snapshot->commit.table, name));
  return table;
}

Json search_public(Exchange& x) {
  const DirectoryRef directory = x.api.current_directory();
  std::vector<std::pair<Commit, Json>> tables;
  for (const Shares& shares : directory->shares.values()) {
    const auto head =
        shares.is_public() ? x.api.wait(x.api.node().catalog.head(shares.table)) : std::nullopt;
    if (!head || head->current().is_dropped()) continue;
    Json entry = describe_listed(head->current(), "shared", true);
    entry["table"] = entry.at("name");
    tables.emplace_back(head->current(), std::move(entry));
  }
  std::ranges::sort(tables, {}, [](const auto& each) { return each.first.name.full(); });
  return search_among(x.api, std::move(tables), x.parameter("q"));
}

Json describe_public(Exchange& x) {
  const TableVersion table = open_public(x);
  const Commit& commit = table.snapshot->commit;
  const Layout& layout = *table.snapshot->layout;
  Json keys = Json::array();
  Json buckets = Json::array();
  for (const Key& key : layout.keys) {
    keys.push_back(layout.schema.column(key.column).name);
    buckets.push_back(key.sharding.buckets());
  }
  return {{"table", commit.name.full()},
          {"version", raw(commit.version)},
          {"rows", commit.rows},
          {"columns", describe_columns(layout.schema)},
          {"keys", std::move(keys)},
          {"buckets", std::move(buckets)},
          {"sort_by", layout.names_of(commit.settings.sort_by)},
          {"primary_key", layout.names_of(layout.primary_key)},
          {"order_column", describe_order_column(layout)},
          {"metadata", describe_annotations(table)}};
}

void stream_public_rows(Exchange& x) {
  const TableVersion table = open_public(x);
  const auto place = take_place(x.api.public_reads, most_public_reads, "reads of public tables");
  const Commit& commit = table.snapshot->commit;
  const Schema& schema = table.snapshot->layout->schema;
  const auto still_public = [&] {
    if (x.response.peer_gone()) fail(Code::cancelled, "the client has gone");
    public_grant(x.api, commit.table, commit.name);
  };
  RowResponse stream(schema, {}, std::nullopt, x.response);
  ReadTotals totals;
  try {
    RowScan scan(x.api.node(), *x.api.actors().reader,
                 {table, slices_of(*table.snapshot), {schema, {}, schema}}, totals);
    while (const Batch rows = x.api.wait(scan.next(), Api::any_time)) {
      still_public();
      stream.write(*rows, std::nullopt);
    }
  } catch (...) {
    stream.fail(current_error());
    throw;
  }
  stream.end(describe_totals(totals, x.api.node().self.name));
}

Json set_public(Exchange& x) {
  const bool is_public = x.request.method != "DELETE";
  change_directory(
      x, {.apply = [table = x.table_name(),
                    is_public](Draft& draft) { set_share(draft, table, std::nullopt, is_public); },
          .needs_tables = true});
  return {{"table", x.table_name().full()}, {"public", is_public}};
}

Json describe_peer(const PeerCluster& peer) { return {{"name", peer.name}, {"url", peer.url}}; }

Json with_ca(const PeerCluster& peer) {
  return {{"name", peer.name}, {"url", peer.url}, {"ca", peer.ca}};
}

Json list_peers(Exchange& x) {
  const Rights caller = x.rights();
  Json peers = Json::array();
  for (const PeerCluster& peer : caller.directory().peers | std::views::values)
    peers.push_back(describe_peer(peer));
  return peers;
}

Json put_peer(Exchange& x) {
  const PeerCluster peer{x.segment("name"),
                         http::Endpoint::parse_url(x.fields().required_text("url")).url(),
                         x.fields().text("ca").value_or("")};
  change_directory(x, {[peer](Draft& draft) { set_peer(draft, peer); }});
  return describe_peer(peer);
}

Json delete_peer(Exchange& x) {
  change_directory(x, {[name = x.segment("name")](Draft& draft) { remove_peer(draft, name); }});
  return Json::object();
}

Json ask_peers(const Exchange& x, const Json& task, Duration patience) {
  const auto place = take_place(x.api.peer_calls, most_peer_calls, "calls to peers");
  const TemporaryFolder folder(x.api.node(), "peer");
  return ask_python(peers_module, task, folder.path(), patience, [&] {
    x.api.check_open();
    if (x.response.peer_gone()) fail(Code::cancelled, "the client has gone");
  });
}

Json search_peers(Exchange& x) {
  const Rights caller = x.rights();
  Json peers = Json::array();
  for (const PeerCluster& peer : caller.directory().peers | std::views::values)
    peers.push_back(with_ca(peer));
  if (peers.empty()) return {{"hits", Json::array()}, {"faults", Json::array()}};
  return ask_peers(x,
                   {{"task", "search"}, {"peers", peers}, {"words", x.parameter("q").value_or("")}},
                   peer_search_patience);
}

Json import_from_peer(Exchange& x) {
  const Rights caller = x.rights();
  const std::string name = x.fields().required_text("peer");
  const auto peer = caller.directory().peers.find(clean_name(name));
  if (peer == caller.directory().peers.end()) {
    fail(Code::not_found, "there is no peer {}; an administrator adds one with `hh peer add`",
         in_quotes(name));
  }
  return ask_peers(x,
                   {{"task", "import"},
                    {"peer", with_ca(peer->second)},
                    {"table", x.fields().required_text("table")},
                    {"into", x.table_name().full()},
                    {"overwrite", x.fields().flag("overwrite")},
                    {"url", x.api.node().self.url},
                    {"ca_file", absolute_path(x.api.settings().tls.ca)},
                    {"token", bearer_token(x.request)},
                    {"project", x.table_name().project},
                    {"hh", hh_program()}},
                   Api::any_time);
}

}  // namespace

Handlers public_handlers() {
  return {{"searchPublic", as_json<search_public>}, {"describePublic", as_json<describe_public>},
          {"readPublic", stream_public_rows},       {"makePublic", as_json<set_public>},
          {"makePrivate", as_json<set_public>},     {"listPeers", as_json<list_peers>},
          {"setPeer", as_json<put_peer>},           {"removePeer", as_json<delete_peer>},
          {"searchPeers", as_json<search_peers>},   {"importFromPeer", as_json<import_from_peer>}};
}

}  // namespace hh
