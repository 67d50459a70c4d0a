#include "runtime/engine/write/attempt.hpp"

#include <algorithm>

#include "runtime/meta/catalog/records.hpp"
#include "runtime/model/ring/placement.hpp"
#include "runtime/query/row_filter.hpp"

namespace hh {
namespace {

constexpr std::uint64_t most_cells_of_first_release = 65536;

}  // namespace

Attempt::Attempt(wire::OpenAttempt::Reader in, NodeId self, const Ring& known)
    : table(decode_id<TableId>(in.getTable())),
      transaction(decode_id<TransactionId>(in.getTransaction())),
      id(decode_id<AttemptId>(in.getAttempt())),
      user(text_of(in.getUser())),
      project(text_of(in.getProject())),
      digests_rows(in.getDigestRows()),
      numbers_rows(in.getNumberRows()),
      layout(std::make_shared<Layout>(decode(in.getLayout()))),
      boxes(in.getBoxes()),
      arrow_schema(to_arrow(numbers_rows ? with_origins(layout->schema) : layout->schema)),
      replaces(Predicate::parse(text_of(in.getReplaceWhere()), layout->schema)),
      ring(in.hasRing() ? decode(in.getRing()) : known) {
  if (!in.hasRing()) {
    for (const Member& member : ring.members) live.insert(member.id);
  }
  for (const auto node : in.getAbsent()) live.erase(decode_id<NodeId>(node));
  for (const auto node : in.getLive()) live.insert(decode_id<NodeId>(node));
  grid = boxes ? coarsened(*layout, publishing_grid(*layout, ring.members.size())) : *layout;
  if (grid.cell_count() > most_cells_of_first_release)
    fail(Code::unavailable, "so many buckets must wait until every node has been upgraded");
  for (std::uint32_t bucket = 0; bucket < grid.first_key_buckets(); ++bucket) {
    // With no key, rows are written where they were parsed.
    const NodeId writer =
        layout->keys.empty() ? self : writer_of(ring, grid, static_cast<Bucket>(bucket), live);
    const auto index = std::ranges::find(writers, writer, &Member::id) - writers.begin();
    if (index == std::ssize(writers)) writers.push_back(ring.member(writer));
    writer_of_bucket.push_back(static_cast<std::uint16_t>(index));
  }
}

std::vector<Member> Attempt::holders(const Part& part) const {
  const std::vector<NodeId> nodes = wanted_among(ring, *layout, part, live);
  if (!has_enough_copies(*layout, part, nodes)) {
    fail(Code::unavailable,
         "the table needs {} live nodes, one for each copy, and the cluster has {}; start more "
         "(hh status shows which are down)",
         layout->replicas, nodes.size());
  }
  std::vector<Member> members;
  members.reserve(nodes.size());
  for (const NodeId node : nodes) members.push_back(ring.member(node));
  return members;
}

Box Attempt::box_at(CellIndex cell) const {
  if (cell == grid.cell_count()) return Box::of_all(*layout);
  Sides sides;
  for (const Key& key : grid.keys) sides.push_back(key.sharding.buckets());
  return Box::in_grid(*layout, grid.cell_at(cell), std::move(sides));
}

void Attempt::check_replaceable(const Batch& rows) const {
  hh::check_replaceable(replaces, layout->schema, rows);
}

}  // namespace hh
