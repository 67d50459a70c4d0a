#include "runtime/engine/change/exports.hpp"

#include "runtime/meta/image/image.hpp"

namespace hh {
namespace {

PartId id_in_image(const Slice& slice) {
  if (slice.is_whole()) return slice.part->id_in_images();
  return slice.part->id_of_share(slice.as_of != Version{} ? slice.as_of : slice.marked_at);
}

}  // namespace

Future<std::vector<Part>> exported_parts(const Node& node, Inbox<ReadRanges>& reader,
                                         TableVersion table) {
  std::vector<Part> parts;
  const std::vector<Slice> slices = slices_of(*table.snapshot);
  for (const Slice& slice : slices) {
    if (slice.is_whole()) {
      parts.push_back(*slice.part);
      continue;
    }
    const auto reading =
        reader.ask({.table = table, .slice = slice, .whole = true, .memory = node.memory.claim()});
    ReadRanges::Reply reply = co_await reading;
    Part& part = reply.encoded.value();
    part.id = id_in_image(slice);
    part.box = slice.part->box;
    if (part.rows > 0) parts.push_back(std::move(part));
  }
  co_return parts;
}

// The image may be from before any number of compactions.
Slice exported_slice(const TableVersion& table, PartId id) {
  const Version version = table.snapshot->commit.version;
  const auto slice_of = [&](PartId part) -> std::optional<Slice> {
    const auto found = table.history->find_serving(part, version);
    if (!found || !found->second->is_in_first_copy()) return std::nullopt;
    return Slice::of(found->first, *found->second, *table.snapshot);
  };
  if (const auto slice = slice_of(id); slice && slice->is_whole()) return *slice;
  for (const KeptPart& kept : table.history->all_parts()) {
    if (kept.part->id_in_images().high != id.high) continue;
    if (const auto slice = slice_of(kept.part->id); slice && id_in_image(*slice) == id)
      return *slice;
  }
  fail(Code::not_found, "version {} has no part {}", raw(version), id.hex());
}

}  // namespace hh
