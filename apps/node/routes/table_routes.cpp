// What tables are like: their columns, history, parts and cells, and the plan of a read.
#include <capnp/schema.h>

#include "apps/node/api/row_response.hpp"
#include "apps/node/routes/routes.hpp"
#include "runtime/engine/change/versions.hpp"
#include "runtime/engine/coordinator/merge_plan.hpp"
#include "runtime/engine/read/census.hpp"
#include "runtime/engine/read/lookup.hpp"
#include "runtime/engine/read/plan.hpp"
#include "runtime/model/ring/layout_choice.hpp"

namespace hh {
namespace {

Json numbers_of(const std::vector<Bucket>& buckets) {
  Json numbers = Json::array();
  for (const Bucket bucket : buckets) numbers.push_back(raw(bucket));
  return numbers;
}

// Its layout, its key and its cell, which has null for a key whose buckets it spans.
Json describe_place(const Layout& layout, const Part& part) {
  constexpr std::array kinds{"fresh", "sorted", "guard"};
  Json cell = Json::array();
  for (std::size_t k = 0; k < layout.keys.size(); ++k) {
    const auto bucket = part.box.only_bucket(layout, k);
    cell.push_back(bucket ? Json(raw(*bucket)) : Json());
  }
  const bool is_run = part.kind == PartKind::sorted;
  return {{"layout", kinds.at(raw(part.kind))},
          {"key", is_run ? Json(layout.schema.column(layout.keys[part.key].column).name) : Json()},
          {"cell", std::move(cell)}};
}

std::vector<const Part*> files_of(const Snapshot& snapshot) {
  std::vector<const Part*> files;
  for (const RowSet& set : snapshot.sets) {
    for (const Part& part : set.files()) files.push_back(&part);
  }
  return files;
}

Json describe_key(const Snapshot& snapshot, std::size_t k, const Ring& ring) {
  const Key& key = snapshot.layout->keys[k];
  const std::uint32_t buckets = key.sharding.buckets();
  Json rows = Json::array();
  Json bytes = Json::array();
  for (const auto& [its_rows, its_bytes] : snapshot.bucket_sizes(k)) {
    rows.push_back(its_rows);
    bytes.push_back(its_bytes);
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
  for (const PlannedSlice& part : partition.parts) {
    parts.push_back(part.slice.name());
    part_rows.push_back(part.rows);
    part_bytes.push_back(part.bytes);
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
          {"sorted", partition.sorted},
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
  const Layout& layout = *snapshot.layout;
  std::uint64_t marked = 0;
  for (const RowSet& set : snapshot.as_committed().sets) marked += set.marks ? set.marks->rows : 0;
  Json keys = Json::array();
  for (std::size_t k = 0; k < snapshot.layout->keys.size(); ++k) {
    keys.push_back(describe_key(snapshot, k, *view.ring));
  }
  const Version oldest = std::max(table.history->commit(table.history->newest()).oldest,
                                  oldest_shown(*table.history, x.grant));
  Json advice = Json::array();
  if (const auto reshard = reshard_advice(*snapshot.layout, *view.ring)) advice.push_back(*reshard);
  std::uint64_t files = 0;
  std::uint64_t stored_bytes = 0;
  for (const Part* part : files_of(snapshot)) {
    const std::uint64_t copies = part->holder ? 1 : snapshot.layout->replicas;
    files += copies;
    stored_bytes += copies * part->bytes;
  }
  return {{"name", snapshot.commit.name.full()},
          {"id", snapshot.commit.table.hex()},
          {"version", raw(snapshot.commit.version)},
          {"rows", snapshot.commit.rows},
          {"bytes", snapshot.commit.bytes},
          {"parts", snapshot.parts.size()},
          {"files", files},
          {"stored_bytes", stored_bytes},
          {"unsorted_rows", unsorted_rows(snapshot)},
          {"replicas", snapshot.layout->replicas},
          {"columns", describe_columns(snapshot.layout->schema)},
          {"keys", keys},
          {"sort_by", layout.names_of(settings.sort_by)},
          {"primary_key", layout.names_of(layout.primary_key)},
          {"order_column", describe_order_column(layout)},
          {"marked_rows", marked},
          {"retention_s", settings.retention_s},
          {"auto_compact", settings.auto_compact},
          {"oldest_version", raw(oldest)},
          {"advice", advice},
          {"access", x.grant.access()},
          {"public", x.rights().directory().is_public(snapshot.commit.table)},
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
  std::map<PartId, std::uint64_t> marked;
  for (const RowSet& set : table.snapshot->sets) {
    for (const Part& part : set.files()) marked[part.id] = part.rows - set.rows_of(part);
  }
  Json parts = Json::array();
  for (const Part* part : files_of(*table.snapshot)) {
    Json copies = Json::array();
    for (const Member& member : census.view.ring->members) {
      const auto held = census.nodes.find(member.id);
      if (held == census.nodes.end() || !held->second.copies.contains(part->id)) continue;
      const DataFolder folder{held->second.folder};
      copies.push_back(
          {{"node", member.name}, {"path", folder.part(id, part->transaction, part->id)}});
    }
    parts.push_back(describe_place(*table.snapshot->layout, *part));
    parts.back().update({{"id", part->id.hex()},
                         {"rows", part->rows},
                         {"marked_rows", marked.at(part->id)},
                         {"bytes", part->bytes},
                         {"copies", std::move(copies)}});
  }
  return parts;
}

Json list_cells(Exchange& x) {
  const Census census = x.api.wait(take_census(x.api.node(), x.table.snapshot->commit.table));
  std::map<Json, std::vector<const Part*>> by_cell;
  for (const Part* part : files_of(*x.table.snapshot))
    by_cell[describe_place(*x.table.snapshot->layout, *part)].push_back(part);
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
    cells.push_back(cell);
    cells.back().update(
        {{"rows", rows}, {"bytes", bytes}, {"parts", parts.size()}, {"nodes", std::move(nodes)}});
  }
  return cells;
}

struct Planned {
  ClusterView view;
  Selection selection;
  Plan plan;
};

std::string describe_plan(const Exchange& x, const Planned& planned) {
  const auto& [view, selection, plan] = planned;
  const Snapshot& snapshot = *x.table.snapshot;
  const Layout& layout = *snapshot.layout;
  Json partitions = Json::array();
  for (const Partition& partition : plan.partitions) {
    partitions.push_back(describe_partition(partition, view));
  }
  Json urls = Json::object();
  for (const Member& member : view.ring->members) urls[member.name] = member.url;
  return as_text(
      {{"table", snapshot.commit.name.full()},
       {"table_id", snapshot.commit.table.hex()},
       {"version", raw(snapshot.commit.version)},
       {"by", plan.key ? Json(layout.schema.column(layout.keys[*plan.key].column).name) : Json()},
       {"acting_project", x.grant.project},
       {"parts_total", snapshot.parts.size()},
       {"columns", describe_columns(selection.columns)},
       {"partitions", std::move(partitions)},
       {"urls", std::move(urls)}});
}

Planned plan_as_asked(Exchange& x, ClusterView view) {
  const RequestFields& fields = x.fields();
  Planned planned{std::move(view), fields.selection(x.table.snapshot->layout->schema)};
  PlanRequest request{planned.selection.where, fields.text("by"), fields.count("bucket")};
  request.partition_bytes = fields.count("partition_bytes").value_or(request.partition_bytes);
  planned.plan = plan_read(*x.table.snapshot, planned.view, request);
  return planned;
}

// Says whether it has answered. Whatever makes it fail is found again by the usual plan.
bool answer_as_lookup(Exchange& x) {
  Planned planned;
  std::string description;
  std::optional<LookedUp> found;
  try {
    planned = plan_as_asked(x, x.api.node().membership.last_known());
    const auto lookup = try_lookup(x.api.node(), *x.table.snapshot, planned.plan, planned.selection,
                                   x.fields().text("where").value_or(""));
    // The rest is done while the owner reads.
    x.start_confirming_table();
    if (!lookup.ready()) description = describe_plan(x, planned);
    found = x.api.wait(lookup);
    if (found && description.empty()) description = describe_plan(x, planned);
  } catch (const Error&) {
    found.reset();
  }
  if (!x.confirm_table()) return answer_as_lookup(x);
  if (found) send_lookup(x.response, planned.selection.columns, *found, description);
  return found.has_value();
}

void plan_table(Exchange& x) {
  if (x.fields().flag("with_rows") && !x.fields().text("by") && answer_as_lookup(x)) return;
  x.confirm_table();
  x.response.send(200, http::json_type, describe_plan(x, plan_as_asked(x, x.api.view())));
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

Json describe_order_column(const Layout& layout) {
  if (layout.order_column == ColumnId{}) return nullptr;
  return layout.schema.column(layout.order_column).name;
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

Json describe_listed(const Commit& table, std::string_view access, bool is_public) {
  return {{"name", table.name.full()},
          {"version", raw(table.version)},
          {"time", format_time(table.time_ms)},
          {"rows", table.rows},
          {"bytes", table.bytes},
          {"access", access},
          {"public", is_public}};
}

std::vector<std::pair<Commit, Json>> readable_tables(Exchange& x, bool dropped) {
  const Rights caller = x.rights();
  caller.require_place();
  std::vector<std::pair<Commit, Json>> tables;
  for (const Commit& table : x.api.tables(dropped)) {
    const auto grant = caller.grant_for(table.table, table.name.project);
    if (!grant || table.name.holds_files()) continue;
    if (dropped && (table.change != Change::DROP || !grant->role)) continue;
    tables.emplace_back(
        table, describe_listed(table, grant->access(), caller.directory().is_public(table.table)));
  }
  return tables;
}

Handlers table_handlers() {
  return {
      {"listTables", as_json<list_tables>},    {"describeTable", as_json<describe_table>},
      {"listVersions", as_json<list_history>}, {"listParts", as_json<list_parts>},
      {"listCells", as_json<list_cells>},      {"planRead", plan_table},
  };
}

}  // namespace hh
