#include "runtime/engine/change/import_plan.hpp"

#include "runtime/base/text.hpp"
#include "runtime/engine/coordinator/alteration.hpp"

namespace hh {
namespace {

using ImportMode = ImportRequest::Mode;

[[noreturn]] void fail_other_history(const Commit& table) {
  fail(Code::conflict,
       "the histories differ: table {} has another state from the same event of its source, so "
       "that was restored from a backup; nothing was changed",
       in_quotes(table.name.full()));
}

// Than the last one that the table took, from the same cluster.
bool is_later(const Image& image, const Commit& table) {
  const Origin& origin = table.origin;
  if (image.event == origin.event && image.transaction && origin.transaction &&
      image.transaction != origin.transaction)
    fail_other_history(table);
  return image.event > origin.event;
}

// A replica that 0.1.0 made takes its own state once more, to learn its transaction and its ids.
bool completes_replica(const Image& image, const Commit& table) {
  const Origin& origin = table.origin;
  return table.is_replica() && origin.cluster == image.cluster && origin.term == image.term &&
         origin.event == image.event && image.transaction && !origin.transaction;
}

bool replica_takes(const Commit& table, const Image& image) {
  const Origin& origin = table.origin;
  const std::string name = in_quotes(table.name.full());
  // A dropped table cannot be demoted, so it gives way to a later primary by itself.
  if (origin.role == TableRole::PRIMARY && !(table.is_dropped() && image.term > origin.term)) {
    fail(Code::conflict,
         "table {} is a primary here, so nothing is replicated to it; `hh demote` gives that up",
         name);
  }
  if (image.term != origin.term) return image.term > origin.term;
  if (table.is_replica() && origin.cluster == image.cluster)
    return is_later(image, table) || completes_replica(image, table);
  fail(Code::conflict,
       "table {} has had two primaries in term {}; demote and promote the one to keep", name,
       origin.term);
}

Layout layout_here(const Image& image, const Layout* before, std::size_t members) {
  Layout layout = image.layout;
  if (members < layout.keys.size()) {
    fail(Code::invalid,
         "the table has {} keys, each with a copy, but the cluster has only {} node(s); add nodes",
         layout.keys.size(), members);
  }
  layout.replicas = std::min<std::uint32_t>(layout.replicas, members);
  if (before == nullptr) return layout;
  // The parts that stay have that many copies.
  if (before->keys == layout.keys) layout.replicas = before->replicas;
  layout.last_column_id = std::max(layout.last_column_id, before->last_column_id);
  return layout;
}

// A rollback at the source can bring back a column that was dropped or widened before the sorting.
bool has_values_for(const Segment& segment, const Layout& layout) {
  const Layout& stored = *segment.layout;
  return std::ranges::all_of(layout.schema.columns, [&](const Column& column) {
    if (!stored.schema.has(column.id)) return column.id > stored.last_column_id;
    return can_widen(stored.schema.column(column.id).type, column.type);
  });
}

}  // namespace

bool takes_image(const Commit& table, const ImportRequest& request) {
  const Image& image = *request.image;
  if (request.mode == ImportMode::replica) return replica_takes(table, image);
  table.check_writable();
  const std::string name = in_quotes(table.name.full());
  if (image.contents == Image::Contents::metadata) {
    fail(Code::conflict,
         "table {} exists, and an export of only metadata makes a new one; choose another name",
         name);
  }
  if (request.mode == ImportMode::overwrite) return true;
  const Origin& origin = table.origin;
  if (origin.imported != image.lineage || origin.cluster != image.cluster) {
    fail(Code::conflict,
         "table {} exists, and is not an import of this table; choose another name, or pass "
         "--overwrite",
         name);
  }
  if (origin.event == 0) {
    fail(Code::conflict,
         "table {} has changed since its import; give all the export's folders with --overwrite",
         name);
  }
  return is_later(image, table);
}

ImportPlan::ImportPlan(const ImportRequest& request, const TableVersion* table, std::size_t members)
    : layout(std::make_shared<Layout>(layout_here(
          *request.image, table != nullptr ? table->snapshot->layout.get() : nullptr, members))),
      request_(request),
      table_(table) {
  find_parts(*request.image);
  const bool same_parts = missing.empty() && removed_.empty() && restored_.empty();
  if (table != nullptr && !same_parts && completes_replica(*request.image, table->snapshot->commit))
    fail_other_history(table->snapshot->commit);
}

void ImportPlan::find_parts(const Image& image) {
  std::set<PartId> present;
  const bool same_keys = table_ != nullptr && table_->snapshot->layout->keys == layout->keys;
  if (same_keys) {
    for (const RowSet& set : table_->snapshot->sets)
      std::ranges::copy(set.ids_in_source(), std::inserter(present, present.end()));
  }
  const auto wanted = parts_after(image, present);
  if (!wanted && image.contents != Image::Contents::changes) {
    fail(Code::invalid,
         "the image's parts are not all that it should have; is an export between two of these "
         "missing?");
  }
  if (!wanted) {
    fail(Code::conflict,
         "these are changes to a state that table {} does not have; import the exports before them "
         "first, or with them",
         in_quotes(request_.name.full()));
  }
  missing = *wanted;
  if (table_ == nullptr) return;
  for (const RowSet& set : table_->snapshot->sets) {
    if (same_keys) keep_what_is_wanted(set);
    if (!same_keys) removed_.push_back(set.id());
  }
  for (const auto& [part, version] : table_->history->parts_needed_by(table_->snapshot->commit)) {
    if (part->kind != PartKind::fresh || !missing.contains(part->id_in_images())) continue;
    const auto placed_by = table_->history->layout(version);
    if (placed_by->keys != layout->keys || placed_by->replicas != layout->replicas) continue;
    missing.erase(part->id_in_images());
    restored_.push_back(*part);
  }
}

void ImportPlan::keep_what_is_wanted(const RowSet& set) {
  const std::vector<PartId> ids = set.ids_in_source();
  std::set<PartId> unwanted;
  for (const PartId id : ids) {
    if (!missing.contains(id)) unwanted.insert(id);
  }
  const bool has_sources = set.knows_sources();
  const bool is_of_use = has_sources
                             ? unwanted.size() < ids.size() && has_values_for(*set.segment, *layout)
                             : unwanted.empty() && !ids.empty();
  if (!is_of_use || !unwanted.empty()) removed_.push_back(set.id());
  if (!is_of_use) return;
  for (const PartId id : ids) missing.erase(id);
  if (!unwanted.empty()) thinned.emplace_back(set.segment, std::move(unwanted));
}

void ImportPlan::fill_in_ids(Manifest& manifest) const {
  const Image& image = *request_.image;
  Receipts before;
  Receipts after;
  if (table_ != nullptr) {
    const Commit& current = table_->snapshot->commit;
    before = table_->history->receipts(current.version);
    // An export from 0.1.0 has no ids, but its own table knows which it had then.
    const bool is_own = !image.has_ids && current.table == image.lineage;
    for (const auto& [id, receipt] : before) {
      if (image.contents == Image::Contents::changes ||
          (is_own && receipt.version <= image.version))
        after.emplace(id, receipt);
    }
  }
  for (const std::string& id : image.removed_ids) after.erase(id);
  for (const auto& [id, receipt] : image.ids) after[id] = receipt;
  for (const Receipt& sent : std::exchange(manifest.ids_added, {})) after[sent.id] = sent;
  manifest.change_ids(before, after);
}

void ImportPlan::fill_in(Proposal& proposal) const {
  const Image& image = *request_.image;
  Manifest& manifest = proposal.manifest;
  std::set<PartId> lacking = missing;
  for (const Part& part : manifest.added) {
    if (lacking.erase(part.original) == 0)
      fail(Code::conflict, "a part was sent that the table does not lack, or no longer");
  }
  if (!lacking.empty())
    fail(Code::conflict, "{} of the image's parts were not sent, or have been vacuumed meanwhile",
         lacking.size());
  manifest.added.insert(manifest.added.end(), restored_.begin(), restored_.end());
  manifest.removed = removed_;
  fill_in_ids(manifest);

  const Annotations changes = changes_between(
      table_ != nullptr ? *table_->annotations() : Annotations{}, image.annotations);
  if (!changes.empty()) manifest.annotations = std::make_shared<Annotations>(changes);
  proposal.settings = image.settings;
  manifest.positions = image.positions;
  Origin origin;
  if (table_ != nullptr) {
    const Commit& current = table_->snapshot->commit;
    manifest.positions =
        changes_between(table_->history->positions(current.version), image.positions);
    if (*layout != *table_->snapshot->layout) manifest.layout = layout;
    proposal.name = current.name;
    proposal.new_name = request_.mode == ImportMode::replica ? request_.name : current.name;
    proposal.layout_version = current.layout_version;
    proposal.follows = current.version;
    origin = current.origin;
  }
  if (request_.mode == ImportMode::replica)
    origin = {image.lineage, image.term, TableRole::REPLICA};
  if (image.contents != Image::Contents::metadata) {
    origin.imported = image.lineage;
    origin.cluster = image.cluster;
    origin.event = image.event;
    origin.transaction = image.transaction;
  }
  proposal.origin = origin;
}

}  // namespace hh
