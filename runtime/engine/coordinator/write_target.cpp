#include "runtime/engine/coordinator/write_target.hpp"

#include "runtime/base/text.hpp"
#include "runtime/engine/coordinator/alteration.hpp"

namespace hh {
namespace {

std::vector<ColumnId> requested_order(wire::Begin::Reader in, const Schema& schema) {
  std::vector<std::string> names;
  for (const auto name : in.getSortBy()) names.push_back(text_of(name));
  return sort_order(schema, names);
}

Layout with_added_columns(const Layout& layout, wire::Begin::Append::Reader in) {
  std::vector<ColumnChange> changes;
  for (const auto column : in.getAddColumns()) {
    ColumnChange change{.column = text_of(column.getName()), .type = decode(column.getType())};
    if (is_nested(change.type) && layout.schema.find(change.column))
      change.op = ColumnChange::Op::widen;
    changes.push_back(std::move(change));
  }
  return altered(layout, changes);
}

// A dropped column's id would bring back its metadata, and show its old versions to a share.
Layout redefined(const Layout& before, wire::Begin::Redefine::Reader in) {
  Layout after = decode(in.getLayout());
  const auto is_reused = [&](const Column& column) {
    return column.id <= before.last_column_id && !before.schema.has(column.id);
  };
  if (after.last_column_id < before.last_column_id ||
      std::ranges::any_of(after.schema.columns, is_reused)) {
    fail(Code::invalid, "a new column needs an id that the table has never used");
  }
  return after;
}

Transaction::Target target_in(const Snapshot& table, wire::Begin::Reader in) {
  const bool overwrites = in.isRedefine() || in.getAppend().getOverwrite();
  Change change = in.getReplaceWhere().size() == 0 ? Change::APPEND : Change::REPLACE;
  if (overwrites && std::exchange(change, Change::OVERWRITE) == Change::REPLACE)
    fail(Code::invalid, "--overwrite and --replace-where exclude each other");
  Transaction::Target target = target_for(table, change);
  Layout layout = in.isRedefine() ? redefined(*table.layout, in.getRedefine())
                                  : with_added_columns(*table.layout, in.getAppend());
  target.sets_layout = layout != *table.layout;
  if (target.sets_layout) target.layout = std::make_shared<Layout>(std::move(layout));

  const auto order = requested_order(in, target.layout->schema);
  if (order.empty() || order == table.commit.settings.sort_by) return target;
  if (!overwrites) {
    fail(Code::invalid,
         "--sort-by differs from the order of table {}; leave it out, or change the order with "
         "`hh alter --sort-by`",
         in_quotes(target.name.full()));
  }
  target.settings = TableSettings{.sort_by = order};
  return target;
}

}  // namespace

Transaction::Target target_for(const Snapshot& table, Change change) {
  return {table.commit.name, table.commit.table, change, table.layout, table.commit.layout_version};
}

Transaction::Target new_table_target(const Node& node, const TableName& name, Layout layout) {
  check_fit_for_new_table(name);
  const auto shared = std::make_shared<Layout>(std::move(layout));
  return {name, node.env.random.id<TableId>(), Change::CREATE, shared, {}, true};
}

Future<Transaction::Target> target_of_publish(const Node& node, TableName name,
                                              wire::Begin::Reader in) {
  const std::string where = text_of(in.getReplaceWhere());
  if (!where.empty() && where.find_first_not_of(" \t\r\n") == std::string::npos) {
    fail(Code::invalid, "--replace-where needs a predicate; to replace every row, use --overwrite");
  }
  if (in.isCreate()) {
    Transaction::Target target = new_table_target(node, name, decode(in.getCreate()));
    target.settings = TableSettings{.sort_by = requested_order(in, target.layout->schema)};
    co_return target;
  }
  if (!in.isAppend() && !in.isRedefine()) refuse_unknown_request();
  const auto head = co_await node.catalog.find(name);
  const auto is_current = [&](auto planned) {
    return head && head->current().table == decode_id<TableId>(planned.getTableId()) &&
           raw(head->current().layout_version) == planned.getLayoutVersion();
  };
  if (!(in.isAppend() ? is_current(in.getAppend()) : is_current(in.getRedefine())))
    fail(Code::conflict, "table {} has just been dropped or changed", in_quotes(name.full()));
  const Commit& current = head->current();
  current.check_writable();
  const HistoryRef history = co_await node.histories.load_head(current);
  co_return target_in(*history->outline(current.version), in);
}

Future<TableVersion> open_unaltered(const Node& node, const Transaction::Target& target,
                                    Commit head) {
  TableVersion table = co_await open_current(node, head);
  if (table.snapshot->commit.layout_version != target.layout_version) {
    fail(Code::conflict, "the schema or sharding of table {} changed meanwhile",
         in_quotes(target.name.full()));
  }
  co_return table;
}

Future<Proposal> with_redefinition(const Node& node, Transaction& transaction, Committer& committer,
                                   Proposal proposal) {
  const Commit last = co_await committer.lock(transaction.target().table, transaction.id());
  const TableVersion table = co_await open_current(node, last);
  const Schema& schema = transaction.target().layout->schema;
  TableSettings settings = fitted_to(last.settings, schema);
  if (proposal.settings) settings.sort_by = proposal.settings->sort_by;
  proposal.settings = settings;
  const Annotations before = *table.annotations();
  if (Annotations changes = changes_between(before, fitted_to(before, schema)); !changes.empty())
    proposal.manifest.annotations = std::make_shared<Annotations>(std::move(changes));
  co_return proposal;
}

}  // namespace hh
