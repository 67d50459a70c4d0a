// What tables are like: their columns, history, parts and cells, and the plan of a read.
#include <capnp/schema.h>

#include "apps/node/routes/routes.hpp"
#include "runtime/engine/change/versions.hpp"
#include "runtime/engine/read/census.hpp"
#include "runtime/engine/read/plan.hpp"
#include "runtime/model/ring/layout_choice.hpp"

namespace hh {
namespace {

Json numbers_of(const std::vector<Bucket>& buckets) {
  Json numbers = Json::array();
  for (const Bucket bucket : buckets) numbers.push_back(raw(bucket));
  return numbers;
}

Json describe_key(const Snapshot& snapshot, std::size_t k, const Ring& ring) {
  const Key& key = snapshot.layout->keys[k];
  const std::uint32_t buckets = key.sharding.buckets();
  std::vector<std::uint64_t> rows(buckets);
  std::vector<std::uint64_t> bytes(buckets);
  for (const Part* part : snapshot.parts) {
    rows.at(raw(part->cell[k])) += part->rows;
    bytes.at(raw(part->cell[k])) += part->bytes;
  }
  Json owners = Json::array();
  for (std::uint32_t b = 0; b < buckets; ++b)
    owners.push_back(ring.owner(buckets, static_cast<Bucket>(b)).name);
  Json described = describe_sharding(*snapshot.layout, key);
  described.update({{"owners", owners}, {"rows", rows}, {"bytes", bytes}});
  return described;
}

Json describe_partition(const Partition& partition, const ClusterView& view) {
  Json parts = Json::array();
  Json part_rows = Json::array();
  Json part_bytes = Json::array();
  for (const Part* part : partition.parts) {
    parts.push_back(part->id.hex());
    part_rows.push_back(part->rows);
    part_bytes.push_back(part->bytes);
  }
  Json nodes = Json::array();
  for (const NodeId node : partition.nodes) nodes.push_back(view.ring->member(node).name);
  Json urls = Json::array();
  for (const NodeId node : nodes_to_try(partition, view))
    urls.push_back(view.ring->member(node).url);
  return {{"buckets", numbers_of(partition.buckets)},
          {"parts", std::move(parts)},
          {"rows", partition.rows},
          {"bytes", partition.bytes},
          {"part_rows", std::move(part_rows)},
          {"part_bytes", std::move(part_bytes)},
          {"nodes", std::move(nodes)},
          {"urls", std::move(urls)}};
}

Json list_tables(Exchange& x) {
  Json tables = Json::array();
  for (auto& table : readable_tables(x, x.parameter("dropped") == "true"))
    tables.push_back(std::move(table.second));
  return tables;
}

Json describe_table(Exchange& x) {
  const TableVersion& table = x.table;
  const ClusterView view = x.api.view();
  const Snapshot& snapshot = *table.snapshot;
  const TableSettings& settings = snapshot.commit.settings;
  Json sort_by = Json::array();
  for (const ColumnId id : settings.sort_by)
    sort_by.push_back(snapshot.layout->schema.column(id).name);
  Json keys = Json::array();
  for (std::size_t k = 0; k < snapshot.layout->keys.size(); ++k) {
    keys.push_back(describe_key(snapshot, k, *view.ring));
  }
  const Version oldest = std::max(table.history->commit(table.history->newest()).oldest,
                                  oldest_shown(*table.history, x.grant));
  Json advice = Json::array();
  if (const auto reshard = reshard_advice(*snapshot.layout, *view.ring)) advice.push_back(*reshard);
  return {{"name", snapshot.commit.name.full()},
          {"id", snapshot.commit.table.hex()},
          {"version", raw(snapshot.commit.version)},
          {"rows", snapshot.commit.rows},
          {"bytes", snapshot.commit.bytes},
          {"parts", snapshot.parts.size()},
          {"replicas", snapshot.layout->replicas},
          {"columns", describe_columns(snapshot.layout->schema)},
          {"keys", keys},
          {"sort_by", sort_by},
          {"retention_s", settings.retention_s},
          {"auto_compact", settings.auto_compact},
          {"oldest_version", raw(oldest)},
          {"advice", advice},
          {"access", x.grant.access()},
          {"acting_project", x.grant.project},
          {"role", role_name(snapshot.commit.origin.role)},
          {"term", snapshot.commit.origin.term}};
}

Json list_history(Exchange& x) {
  const TableVersion& table = x.table;
  const Commit& head = table.snapshot->commit;
  Json versions = Json::array();
  for (Version v = std::max(head.oldest, oldest_shown(*table.history, x.grant)); v <= head.version;
       v = next(v)) {
    const Entry entry = table.history->entry(v);
    const Commit& commit = entry.commit;
    versions.push_back({{"version", raw(v)},
                        {"time", format_time(commit.time_ms)},
                        {"change", change_name(commit.change)},
                        {"name", commit.name.full()},
                        {"rows", commit.rows},
                        {"bytes", commit.bytes},
                        {"rows_added", commit.rows_added},
                        {"rows_removed", commit.rows_removed},
                        {"parts_added", commit.parts_added},
                        {"parts_removed", commit.parts_removed},
                        {"user", text_or_null(commit.user)},
                        {"id", text_or_null(entry.receipt().id)}});
  }
  return versions;
}

Json list_parts(Exchange& x) {
  const TableVersion& table = x.table;
  const TableId id = table.snapshot->commit.table;
  const Census census = x.api.wait(take_census(x.api.node(), id));
  Json parts = Json::array();
  for (const Part* part : table.snapshot->parts) {
    Json copies = Json::array();
    for (const Member& member : census.view.ring->members) {
      const auto held = census.nodes.find(member.id);
      if (held == census.nodes.end() || !held->second.copies.contains(part->id)) continue;
      const DataFolder folder{held->second.folder};
      copies.push_back(
          {{"node", member.name}, {"path", folder.part(id, part->transaction, part->id)}});
    }
    parts.push_back({{"id", part->id.hex()},
                     {"cell", numbers_of(part->cell)},
                     {"rows", part->rows},
                     {"bytes", part->bytes},
                     {"copies", std::move(copies)}});
  }
  return parts;
}

Json list_cells(Exchange& x) {
  const Census census = x.api.wait(take_census(x.api.node(), x.table.snapshot->commit.table));
  std::map<Cell, std::vector<const Part*>> by_cell;
  for (const Part* part : x.table.snapshot->parts) by_cell[part->cell].push_back(part);
  Json cells = Json::array();
  for (const auto& [cell, parts] : by_cell) {
    std::uint64_t rows = 0;
    std::uint64_t bytes = 0;
    for (const Part* part : parts) {
      rows += part->rows;
      bytes += part->bytes;
    }
    Json nodes = Json::array();
    for (const auto& node : census.nodes) {
      const auto is_held = [&](const Part* part) { return node.second.copies.contains(part->id); };
      if (std::ranges::all_of(parts, is_held))
        nodes.push_back(census.view.ring->member(node.first).name);
    }
    std::sort(nodes.begin(), nodes.end());
    cells.push_back({{"cell", numbers_of(cell)},
                     {"rows", rows},
                     {"bytes", bytes},
                     {"parts", parts.size()},
                     {"nodes", std::move(nodes)}});
  }
  return cells;
}

Json plan_table(Exchange& x) {
  const RequestFields& fields = x.fields();
  const ClusterView view = x.api.view();
  const Snapshot& snapshot = *x.table.snapshot;
  const Layout& layout = *snapshot.layout;

  const Selection selection = fields.selection(layout.schema);
  PlanRequest request{selection.where, fields.text("by"), fields.count("bucket")};
  request.partition_bytes = fields.count("partition_bytes").value_or(request.partition_bytes);
  const Plan plan = plan_read(snapshot, view, request);

  Json partitions = Json::array();
  for (const Partition& partition : plan.partitions) {
    partitions.push_back(describe_partition(partition, view));
  }
  Json urls = Json::object();
  for (const Member& member : view.ring->members) urls[member.name] = member.url;
  return {
      {"table", snapshot.commit.name.full()},
      {"table_id", snapshot.commit.table.hex()},
      {"version", raw(snapshot.commit.version)},
      {"by", plan.key ? Json(layout.schema.column(layout.keys[*plan.key].column).name) : Json()},
      {"acting_project", x.grant.project},
      {"parts_total", snapshot.parts.size()},
      {"columns", describe_columns(selection.columns)},
      {"partitions", std::move(partitions)},
      {"urls", std::move(urls)}};
}

}  // namespace

std::string change_name(Change change) {
  return text_of(capnp::Schema::from<Change>().getEnumerants()[raw(change)].getProto().getName());
}

Json describe_columns(const Schema& schema) {
  Json columns = Json::array();
  for (const Column& column : schema.columns) {
    columns.push_back(
        {{"id", raw(column.id)}, {"name", column.name}, {"type", type_name(column.type)}});
    if (column.added_later) columns.back()["added_later"] = true;
  }
  return columns;
}

Json describe_sharding(const Layout& layout, const Key& key) {
  Json pins = Json::array();
  for (const Pin& pin : key.sharding.pins()) pins.push_back({pin.hash, raw(pin.bucket)});
  return {{"column", layout.schema.column(key.column).name},
          {"buckets", key.sharding.buckets()},
          {"sharding", key.sharding.identity()},
          {"encoding", type_name(key.sharding.encoding())},
          {"pins", pins.size()},
          {"pin_list", pins}};
}

std::vector<std::pair<Commit, Json>> readable_tables(Exchange& x, bool dropped) {
  const Rights caller = x.rights();
  caller.require_place();
  std::vector<std::pair<Commit, Json>> tables;
  for (const Commit& table : x.api.tables(dropped)) {
    const auto grant = caller.grant_for(table.table, table.name.project);
    if (!grant || (dropped && (table.change != Change::DROP || !grant->role))) continue;
    tables.emplace_back(table, Json{{"name", table.name.full()},
                                    {"version", raw(table.version)},
                                    {"time", format_time(table.time_ms)},
                                    {"rows", table.rows},
                                    {"bytes", table.bytes},
                                    {"access", grant->access()}});
  }
  return tables;
}

Handlers table_handlers() {
  return {
      {"listTables", as_json<list_tables>},    {"describeTable", as_json<describe_table>},
      {"listVersions", as_json<list_history>}, {"listParts", as_json<list_parts>},
      {"listCells", as_json<list_cells>},      {"planRead", as_json<plan_table>},
  };
}

}  // namespace hh
