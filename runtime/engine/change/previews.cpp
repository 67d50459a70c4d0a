#include "runtime/engine/change/previews.hpp"

namespace hh {
namespace {

constexpr std::uint64_t reshard_sample_rows = 100'000;

void fill_in(LayoutRequest& request, const Layout& layout) {
  // Another one would need the rows to be compared, which only an overwrite does.
  request.primary_key.clear();
  request.order_column.clear();
  request.keep_primary_key(layout);
  if (request.shard_by.empty()) {
    for (const Key& key : layout.keys) {
      request.shard_by.push_back(layout.schema.column(key.column).name);
      if (!request.sharding && !key.sharding.pins().empty())
        request.sharding = ShardingMethod::frequency;
    }
  }
  if (!request.replicas)
    request.replicas = std::max<std::uint32_t>(layout.replicas, request.shard_by.size());
}

}  // namespace

Future<std::uint64_t> count_deletion(const Node& node, Inbox<ReadBlock>& reader, TableVersion table,
                                     const DeleteRows& request, std::function<void()> check) {
  const Snapshot& snapshot = *table.snapshot;
  const Schema& schema = snapshot.layout->schema;
  ScanRequest scan{.table = std::move(table),
                   .selection = {{}, request.predicate(schema), schema},
                   .check = std::move(check)};
  for (const Slice& slice : slices_of(snapshot)) {
    if (scan.selection.where.may_match(*snapshot.layout, *slice.part)) scan.parts.push_back(slice);
  }
  return count_matches(node, reader, std::move(scan));
}

Future<LayoutChoice> choose_new_layout(const Node& node, Inbox<ReadBlock>& reader,
                                       TableVersion table, LayoutRequest request,
                                       std::function<void()> check) {
  const Layout& before = *table.snapshot->layout;
  fill_in(request, before);
  Batch sample;
  if (request.sharding == ShardingMethod::frequency && !request.shard_by.empty()) {
    // Every part is read, because each holds only some of a key's values.
    const Selection keys{key_columns(before.schema, request), {}, before.schema};
    const auto sampling = sample_evenly(
        node, reader, {table, slices_of(*table.snapshot), keys, Pace::ahead, std::move(check)},
        reshard_sample_rows);
    sample = co_await sampling;
  }
  const ClusterView view = co_await node.membership.refresh();
  LayoutChoice choice = choose_by_keys(before.schema, request, *view.ring, sample);
  choice.layout.last_column_id = before.last_column_id;
  co_return choice;
}

}  // namespace hh
