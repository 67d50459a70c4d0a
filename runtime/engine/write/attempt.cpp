#include "runtime/engine/write/attempt.hpp"

#include <algorithm>

#include "runtime/meta/catalog/records.hpp"
#include "runtime/model/ring/placement.hpp"
#include "runtime/query/row_filter.hpp"

namespace hh {

Attempt::Attempt(wire::OpenAttempt::Reader in, NodeId self)
    : table(decode_id<TableId>(in.getTable())),
      transaction(decode_id<TransactionId>(in.getTransaction())),
      id(decode_id<AttemptId>(in.getAttempt())),
      user(text_of(in.getUser())),
      project(text_of(in.getProject())),
      digests_rows(in.getDigestRows()),
      layout(std::make_shared<Layout>(decode(in.getLayout()))),
      arrow_schema(to_arrow(layout->schema)),
      replaces(Predicate::parse(text_of(in.getReplaceWhere()), layout->schema)),
      ring(decode(in.getRing())) {
  for (const auto node : in.getLive()) live.insert(decode_id<NodeId>(node));
  for (std::uint32_t bucket = 0; bucket < layout->first_key_buckets(); ++bucket) {
    // With no key, rows are written where they were parsed.
    const NodeId writer =
        layout->keys.empty() ? self : writer_of(ring, *layout, static_cast<Bucket>(bucket), live);
    const auto index = std::ranges::find(writers, writer, &Member::id) - writers.begin();
    if (index == std::ssize(writers)) writers.push_back(ring.member(writer));
    writer_of_bucket.push_back(static_cast<std::uint16_t>(index));
  }
}

std::vector<Member> Attempt::holders(const Cell& cell, PartId part) const {
  std::vector<Member> members;
  for (const NodeId node : live_holders(ring, *layout, cell, part, live)) {
    members.push_back(ring.member(node));
  }
  return members;
}

void Attempt::check_replaceable(const Batch& rows) const {
  hh::check_replaceable(replaces, layout->schema, rows);
}

}  // namespace hh
