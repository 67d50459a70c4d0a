// Changes to a table other than publishing: deleting, altering, compacting, dropping and vacuuming.
#include "apps/node/routes/routes.hpp"
#include "runtime/base/text.hpp"
#include "runtime/engine/change/previews.hpp"

namespace hh {
namespace {

ColumnChange column_change_in(const RequestFields& fields) {
  using Op = ColumnChange::Op;
  const std::string op = fields.required_text("op");
  std::string column = fields.required_text("column");
  if (op == "drop") return {Op::drop, std::move(column)};
  if (op == "rename") return {Op::rename, std::move(column), fields.required_text("to")};
  if (op != "add" && op != "widen") {
    fail(Code::invalid, "op is add, rename, drop or widen, not {}", in_quotes(op));
  }
  return {op == "add" ? Op::add : Op::widen, std::move(column), "",
          parse_type(fields.required_text("type"))};
}

Json describe_vacuum(const VacuumReport& report) {
  Json left = Json::array();
  for (const auto& [node, reason, paths] : report.left) {
    left.push_back({{"node", node}, {"reason", reason}, {"paths", paths}});
  }
  return {{"table", report.table.full()},
          {"dropped", report.dropped},
          {"oldest_version", raw(report.oldest)},
          {"versions_expired", report.versions_expired},
          {"parts_removed", report.parts_removed},
          {"bytes_freed", report.bytes_freed},
          {"left", std::move(left)}};
}

// A route of its own, so that a node that does not know it cannot take it for a delete.
Json preview_deletion(Exchange& x) {
  const DeleteRows request{x.fields().required_text("where")};
  const TableVersion table = x.api.table_version(x.table_name());
  const Commit& head = table.snapshot->commit;
  head.check_writable();
  check_version(head.name, head, x.write_terms().if_version);
  Json result = describe_change({head, false});
  result["rows_removed"] = x.api.wait(
      count_deletion(x.api.node(), *x.api.actors().reader, table, request, x.still_reading(table)),
      Api::any_time);
  return result;
}

Json reshard_table(Exchange& x) {
  const LayoutRequest request = layout_request(x);
  TableVersion table = x.api.table_version(x.table_name());
  const Commit head = table.snapshot->commit;
  check_version(x.table_name(), head, x.write_terms().if_version);
  const LayoutChoice choice = x.api.wait(choose_new_layout(x.api.node(), *x.api.actors().reader,
                                                           table, request, x.still_reading(table)),
                                         Api::any_time);
  table.hold.reset();
  Json result = choice.layout == *table.snapshot->layout
                    ? describe_change({head, false})
                    : change_table(x, Reshard{std::make_shared<Layout>(choice.layout), head});
  result["notes"] = choice.notes;
  return result;
}

Json delete_rows(Exchange& x) {
  if (x.fields().has("dry_run")) fail(Code::invalid, "for a dry run, add /dry-run to the path");
  return change_table(x, DeleteRows{x.fields().required_text("where")});
}

Json alter_table(Exchange& x) {
  const RequestFields& fields = x.fields();
  Alteration alteration{.sort_by = fields.texts("sort_by"),
                        .retention_s = fields.count("retention_s"),
                        .auto_compact = fields.choice("auto_compact")};
  for (const RequestFields& change : fields.objects("changes")) {
    alteration.columns.push_back(column_change_in(change));
  }
  return change_table(x, alteration);
}

Json rename_table(Exchange& x) {
  return change_table(
      x, Rename{TableName::parse(x.fields().required_text("to"), x.table_name().project)});
}

Json roll_back_table(Exchange& x) {
  return change_table(x, Rollback{Version{x.fields().required_count("version")}});
}

Json compact_table(Exchange& x) {
  const MergeScope scope = x.fields().flag("all") ? MergeScope::all : MergeScope::useful;
  return change_table(x, Compaction{scope, x.fields().texts("sort_by")});
}

Json drop_table(Exchange& x) { return change_table(x, Drop{}); }

Json promote_table(Exchange& x) { return change_table(x, Promote{}); }

Json demote_table(Exchange& x) { return change_table(x, Demote{}); }

Json undrop_table(Exchange& x) { return change_table(x, Undrop{}); }

Json vacuum_tables(Exchange& x) {
  const RequestFields& fields = x.fields();
  VacuumRequest request{.projects = x.rights().require_owned_projects(),
                        .retain_s = fields.count("retain_s"),
                        .dry_run = fields.flag("dry_run"),
                        .user = x.rights().user()};
  if (const auto table = fields.text("table")) request.table = x.api.table_named(*table);
  const auto reports = x.api.wait(x.api.actors().upkeep->ask(VacuumTables{request}), Api::any_time);
  Json tables = Json::array();
  bool complete = true;
  for (const VacuumReport& report : reports) {
    tables.push_back(describe_vacuum(report));
    complete = complete && report.left.empty();
  }
  return {{"complete", complete}, {"tables", std::move(tables)}};
}

}  // namespace

Json describe_change(const Changed& result) {
  const Commit& commit = result.commit;
  const auto if_changed = [&](std::uint64_t count) { return result.changed ? count : 0; };
  return {{"table", commit.name.full()},
          {"version", raw(commit.version)},
          {"rows", commit.rows},
          {"changed", result.changed},
          {"rows_added", if_changed(commit.rows_added)},
          {"rows_removed", if_changed(commit.rows_removed)},
          {"parts_added", if_changed(commit.parts_added)},
          {"parts_removed", if_changed(commit.parts_removed)}};
}

Json change_table(Exchange& x, TableChange change) {
  const Cancellation cancelled;
  const auto done = x.api.actors().coordinator->ask(
      ChangeTable{x.table_name(), std::move(change), {x.write_terms(), cancelled}});
  while (!done.wait_until_ready(Duration(200))) {
    x.api.check_open();
    if (x.response.peer_gone()) cancelled.cancel();
  }
  return describe_change(done.take());
}

Handlers change_handlers() {
  return {
      {"dropTable", as_json<drop_table>},       {"undropTable", as_json<undrop_table>},
      {"deleteRows", as_json<delete_rows>},     {"countDeletion", as_json<preview_deletion>},
      {"alterTable", as_json<alter_table>},     {"renameTable", as_json<rename_table>},
      {"rollBack", as_json<roll_back_table>},   {"compactTable", as_json<compact_table>},
      {"reshardTable", as_json<reshard_table>}, {"vacuum", as_json<vacuum_tables>},
      {"promoteTable", as_json<promote_table>}, {"demoteTable", as_json<demote_table>},
  };
}

}  // namespace hh
