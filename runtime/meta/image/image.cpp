#include "runtime/meta/image/image.hpp"

#include <algorithm>

#include "runtime/base/checksum.hpp"
#include "runtime/base/error.hpp"

namespace hh {
namespace {

struct StateChanges {
  std::set<PartId> added;
  std::set<PartId> removed;
  std::set<std::string> ids;  // Added or removed.
};

std::set<PartId> image_ids(const std::vector<RowSet>& sets) {
  std::set<PartId> ids;
  for (const RowSet& set : sets)
    std::ranges::copy(set.ids_in_images(), std::inserter(ids, ids.end()));
  return ids;
}

// Segments may share runs, and a part gets another id with each of its marks.
void note_parts(const History& history, const Entry& entry, StateChanges& changes) {
  const Manifest& manifest = *entry.manifest;
  const Version version = entry.commit.version;
  std::vector<RowSet> before;
  std::vector<RowSet> after = sets_added_by(manifest);
  if (manifest.marks.empty()) {
    for (const PartId id : manifest.removed) before.push_back(history.row_set(id, prior(version)));
  } else {
    before = history.snapshot(prior(version))->sets;
    after = history.snapshot(version)->sets;
  }
  const std::set<PartId> added = image_ids(after);
  const std::set<PartId> removed = image_ids(before);
  std::ranges::set_difference(added, removed, std::inserter(changes.added, changes.added.end()));
  std::ranges::set_difference(removed, added,
                              std::inserter(changes.removed, changes.removed.end()));
}

// An image of `version` that was made after a compaction has shares of that one's parts.
void note_shares(const Manifest& compaction, Version version, StateChanges& changes) {
  std::map<PartId, const Part*> parts;
  for (const RowSet& set : sets_stored_by(compaction)) {
    if (set.origins.first > version) continue;
    for (const Part& part : set.parts()) {
      parts[part.id] = &part;
      if (set.origins.last > version) changes.removed.insert(part.id_of_share(version));
    }
  }
  for (const Mark& mark : compaction.marks) {
    const auto found = parts.find(mark.part);
    if (found == parts.end()) continue;
    changes.removed.insert(
        {found->second->id_in_images(), found->second->id_of_share(mark.version)});
  }
}

std::optional<StateChanges> changes_since(const History& history, const Commit& last,
                                          std::uint64_t event) {
  StateChanges changes;
  std::vector<std::shared_ptr<const Manifest>> compactions;
  for (Version v = last.version;; v = prior(v)) {
    const Entry entry = history.entry(v);
    const Manifest& manifest = *entry.manifest;
    // Another primary's events cannot be compared with this one's.
    if (entry.commit.origin.term != last.origin.term ||
        entry.commit.is_replica() != last.is_replica())
      return std::nullopt;
    if (entry.commit.primarys_event() <= event) {
      for (const auto& compaction : compactions) note_shares(*compaction, v, changes);
      // A replica's own compactions give one event several versions, and any may have been sent.
      if (v == history.first() ||
          history.commit(prior(v)).primarys_event() != entry.commit.primarys_event())
        return changes;
    }
    if (v == history.first() || manifest.removes_all) return std::nullopt;
    note_parts(history, entry, changes);
    if (manifest.replaces_from != Version{}) compactions.push_back(entry.manifest);
    changes.ids.insert(manifest.publish_id);
    for (const Receipt& receipt : manifest.ids_added) changes.ids.insert(receipt.id);
    changes.ids.insert(manifest.ids_removed.begin(), manifest.ids_removed.end());
  }
}

std::string digest_of(const std::set<PartId>& parts) {
  std::string joined;
  for (const PartId id : parts) joined += id.hex();
  return sha256_hex(joined);
}

}  // namespace

void Image::keep_only_metadata() {
  contents = Contents::metadata;
  rows = 0;
  parts.clear();
  removed.clear();
  ids.clear();
  removed_ids.clear();
  positions.clear();
  parts_digest = digest_of({});
}

std::string_view contents_name(Image::Contents contents) {
  if (contents == Image::Contents::all) return "all";
  return contents == Image::Contents::changes ? "changes" : "metadata";
}

Image image_of(const History& history, const Snapshot& version, std::vector<Part> parts,
               ClusterId own_cluster, std::optional<std::uint64_t> since) {
  const Commit& commit = version.commit;
  Image image{.table = commit.name,
              .version = commit.version,
              .time_ms = commit.time_ms,
              .rows = commit.rows,
              .lineage = commit.lineage(),
              .term = commit.origin.term,
              .cluster = commit.is_replica() ? commit.origin.cluster : own_cluster,
              .event = commit.primarys_event(),
              .transaction = commit.primarys_transaction(),
              .read_at = commit.primarys_event(),
              .layout = *version.layout,
              .settings = commit.settings,
              .annotations = *history.annotations(commit.version),
              .positions = history.positions(commit.version)};
  // A later compaction's files may have columns that were added since, with only NULLs in these
  // rows.
  if (version.earlier_files)
    image.layout.last_column_id = history.layout(history.newest())->last_column_id;
  auto changes =
      since && !version.earlier_files ? changes_since(history, commit, *since) : std::nullopt;
  std::set<PartId> all;
  for (Part& stored : parts) {
    const PartId id = *all.insert(stored.id_in_images()).first;
    if (changes) changes->removed.erase(id);
    if (changes && !changes->added.contains(id)) continue;
    Part& part = image.parts.emplace_back(std::move(stored));
    part.id = id;
    part.original = {};
    part.transaction = {};
  }
  image.parts_digest = digest_of(all);
  image.ids = history.receipts(commit.version);
  std::erase_if(image.ids, [&](const auto& each) {
    return !is_users_id(each.first) || (changes && !changes->ids.contains(each.first));
  });
  if (changes) {
    for (const std::string& id : changes->ids) {
      if (is_users_id(id) && !image.ids.contains(id)) image.removed_ids.insert(id);
    }
    image.contents = Image::Contents::changes;
    image.removed = std::move(changes->removed);
  }
  return image;
}

std::optional<std::set<PartId>> parts_after(const Image& image, std::set<PartId> present) {
  if (image.contents != Image::Contents::changes) present.clear();
  for (const PartId id : image.removed) present.erase(id);
  for (const Part& part : image.parts) present.insert(part.id);
  if (digest_of(present) != image.parts_digest) return std::nullopt;
  return present;
}

Image combined(Image earlier, Image later) {
  if (earlier.lineage != later.lineage) {
    fail(Code::invalid, "it is an export of another table than the folder before it");
  }
  if (std::pair(later.term, later.event) < std::pair(earlier.term, earlier.event)) {
    fail(Code::invalid,
         "it is older than the folder before it; give them in the order that they were made");
  }
  if (earlier.contents == Image::Contents::metadata ||
      later.contents == Image::Contents::metadata) {
    fail(Code::invalid, "an export of only metadata is imported by itself");
  }
  if (later.contents == Image::Contents::all) return later;
  std::set<PartId> settled = later.removed;
  for (const Part& part : later.parts) {
    settled.insert(part.id);
    earlier.removed.erase(part.id);
  }
  for (Part& part : earlier.parts) {
    if (!settled.contains(part.id)) later.parts.push_back(std::move(part));
  }
  for (const std::string& id : later.removed_ids) earlier.ids.erase(id);
  later.ids.merge(earlier.ids);
  later.removed_ids.merge(earlier.removed_ids);
  std::erase_if(later.removed_ids, [&](const std::string& id) { return later.ids.contains(id); });
  later.has_ids = earlier.has_ids;
  later.contents = earlier.contents;
  later.removed.merge(earlier.removed);
  if (later.contents == Image::Contents::all) later.removed.clear();
  return later;
}

}  // namespace hh
