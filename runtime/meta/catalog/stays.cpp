#include "runtime/meta/catalog/stays.hpp"

#include <algorithm>
#include <ranges>

namespace hh {

std::span<const Part> RowSet::files() const {
  return segment ? std::span(segment->parts) : std::span(fresh, 1);
}

std::span<const Part> RowSet::parts(std::size_t key) const {
  return segment ? segment->parts_of(key) : std::span(fresh, 1);
}

std::uint64_t RowSet::rows() const {
  return (segment ? segment->rows() : fresh->rows) - (marks ? marks->rows : 0);
}

bool RowSet::has_marks(const std::shared_ptr<const SetMarks>& same) const {
  return marks == same || (marks && same && marks->has_same_rows(*same));
}

const Mark* RowSet::mark_of(const Part& part) const {
  if (!marks) return nullptr;
  const auto found = marks->parts.find(part.id);
  return found == marks->parts.end() ? nullptr : &found->second;
}

std::uint64_t RowSet::rows_of(const Part& part) const {
  const Mark* mark = mark_of(part);
  return part.rows - (mark != nullptr ? mark->rows.count() : 0);
}

std::uint64_t RowSet::rows_in(const Part& part, const Layout& layout, std::size_t key,
                              Bucket bucket) const {
  const std::uint64_t stored = part.rows_in(layout, key, bucket);
  const Mark* mark = mark_of(part);
  if (mark == nullptr || stored == 0) return stored;
  if (part.box.only_bucket(layout, key)) return rows_of(part);
  return stored - mark->bucket_rows.at(key).at(raw(bucket) / part.box.side(layout, key));
}

std::vector<PartId> RowSet::ids_in_images() const {
  std::vector<PartId> ids;
  for (const Part& part : parts()) {
    const Mark* mark = mark_of(part);
    if (rows_of(part) > 0)
      ids.push_back(mark != nullptr ? part.id_of_share(mark->version) : part.id_in_images());
  }
  return ids;
}

std::vector<PartId> RowSet::ids_in_source() const {
  return knows_sources() ? segment->sources : ids_in_images();
}

void RowSet::add_to(Manifest& manifest) const {
  segment ? manifest.segments.push_back(segment) : manifest.added.push_back(*fresh);
  if (!marks) return;
  for (const auto& [part, mark] : marks->parts) manifest.marks.push_back(mark);
}

std::vector<RowSet> sets_added_by(const Manifest& manifest) {
  std::vector<RowSet> sets;
  sets.reserve(manifest.segments.size() + manifest.added.size());
  for (const SegmentRef& segment : manifest.segments)
    sets.push_back({nullptr, segment, segment->origins});
  for (const Part& part : manifest.added) sets.push_back({&part, nullptr, part.origins});
  return sets;
}

std::vector<RowSet> sets_stored_by(const Manifest& manifest) {
  std::vector<RowSet> sets = sets_added_by(manifest);
  for (const Part& part : manifest.past) sets.push_back({&part, nullptr, part.origins});
  return sets;
}

Origins origins_of(const std::vector<RowSet>& sets) {
  Origins all = sets.at(0).origins;
  for (const RowSet& set : sets)
    all = {std::min(all.first, set.origins.first), std::max(all.last, set.origins.last)};
  return all;
}

std::uint64_t total_rows(const std::vector<RowSet>& sets) {
  std::uint64_t rows = 0;
  for (const RowSet& set : sets) rows += set.rows();
  return rows;
}

std::uint64_t total_bytes(const std::vector<RowSet>& sets) {
  std::uint64_t bytes = 0;
  for (const RowSet& set : sets) bytes += set.bytes();
  return bytes;
}

std::uint64_t first_copy_bytes(const std::vector<KeptPart>& parts) {
  std::uint64_t bytes = 0;
  for (const KeptPart& kept : parts) bytes += kept.part->is_in_first_copy() ? kept.part->bytes : 0;
  return bytes;
}

RowSet Stays::Stay::at(Version version) const {
  const std::size_t count =
      std::ranges::upper_bound(marks, version, {}, &Mark::version) - marks.begin();
  RowSet then = set;
  if (count == 0) return then;
  then.marks = joined.second;
  if (count == joined.first) return then;
  const bool is_newer = count > joined.first && joined.second;
  auto all = is_newer ? std::make_shared<SetMarks>(*joined.second) : std::make_shared<SetMarks>();
  all->add(std::span(marks).first(count).subspan(is_newer ? joined.first : 0));
  then.marks = std::move(all);
  if (count > joined.first) joined = {count, then.marks};
  return then;
}

void Stays::begin(Stay stay) {
  stays_of_[stay.set.id()].push_back(stays_.size());
  for (const Part& part : stay.set.files()) places_[part.id].push_back({stays_.size(), &part});
  stays_.push_back(std::move(stay));
}

void Stays::end(Stay& stay, const Manifest& manifest, Version version) {
  if (stay.removed != never) return;
  stay.removed = version;
  stay.replaced = manifest.replaces_from != Version{};
  stay.serves_until = stay.replaced ? manifest.replaces_from : version;
  if (stay.replaced) last_replacement_ = version;
}

void Stays::apply(const Manifest& manifest, Version version) {
  if (manifest.removes_all) {
    for (Stay& stay : stays_) end(stay, manifest, version);
  }
  for (const PartId id : manifest.removed) {
    if (const auto found = stays_of_.find(id); found != stays_of_.end())
      end(stays_[found->second.back()], manifest, version);
  }
  for (RowSet& set : sets_added_by(manifest)) {
    // Rows that come by any other commit are new to the table, whatever their files say.
    if (manifest.replaces_from == Version{}) set.origins = {version, version};
    begin({.set = set,
           .added = version,
           .serves_from = std::max(set.origins.first, manifest.replaces_from)});
  }
  for (const Part& part : manifest.past) {
    begin({.set = {&part, nullptr, part.origins},
           .added = version,
           .removed = version,
           .serves_from = std::max(part.origins.first, manifest.replaces_from)});
  }
  std::vector<Mark> marks = manifest.marks;
  for (Mark& mark : marks) mark.version = mark.version == Version{} ? version : mark.version;
  std::ranges::stable_sort(marks, {}, &Mark::version);
  for (Mark& mark : marks) {
    const std::vector<Place>& places = places_of(mark.part);
    if (places.empty()) fail(Code::corrupt, "part {} is marked, but unknown", mark.part.hex());
    Stay& stay = stays_[places.back().stay];
    if (const bool is_past = stay.added == stay.removed; is_past) stay.serves_until = mark.version;
    stay.marks.push_back(std::move(mark));
  }
}

std::vector<RowSet> Stays::committed_at(Version version) const {
  std::vector<RowSet> sets;
  for (const Stay& stay : stays_) {
    if (stay.added <= version && version < stay.removed) sets.push_back(stay.at(version));
  }
  return sets;
}

std::vector<RowSet> Stays::serving(Version version) const {
  std::vector<RowSet> sets;
  for (const Stay& stay : stays_) {
    if (stay.serves_any(version, version)) sets.push_back(stay.at(version));
  }
  return sets;
}

const std::vector<Stays::Place>& Stays::places_of(PartId part) const {
  static const std::vector<Place> none;
  const auto found = places_.find(part);
  return found == places_.end() ? none : found->second;
}

std::optional<std::pair<RowSet, const Part*>> Stays::find_serving(PartId part,
                                                                  Version version) const {
  for (const Place& place : places_of(part)) {
    const Stay& stay = stays_[place.stay];
    if (stay.serves_from <= version && version < stay.removed)
      return std::pair(stay.at(version), place.part);
  }
  return std::nullopt;
}

std::vector<ServingSet> Stays::serving_any(Version oldest, Version newest) const {
  std::vector<ServingSet> found;
  for (const Stay& stay : stays_) {
    if (!stay.serves_any(oldest, newest)) continue;
    const bool ends_by_removal =
        stay.removed != never && stay.removed != stay.added && !stay.replaced;
    found.push_back({stay.set, stay.serves_from, stay.serves_until, ends_by_removal, stay.marks});
  }
  return found;
}

const Stays::Stay* Stays::stay_of(PartId set, Version version) const {
  const auto found = stays_of_.find(set);
  if (found == stays_of_.end()) return nullptr;
  for (const std::size_t stay : found->second | std::views::reverse) {
    if (stays_[stay].added <= version) return &stays_[stay];
  }
  return nullptr;
}

std::optional<RowSet> Stays::find_set(PartId id, Version version) const {
  const Stay* stay = stay_of(id, version);
  if (stay == nullptr) return std::nullopt;
  return stay->at(version);
}

std::vector<Mark> Stays::marks_between(PartId set, Version after, Version until) const {
  const Stay* stay = stay_of(set, until);
  if (stay == nullptr) return {};
  const auto end_of = [&](Version version) {
    return std::ranges::upper_bound(stay->marks, version, {}, &Mark::version);
  };
  return {end_of(std::min(after, until)), end_of(until)};
}

std::optional<KeptPart> Stays::find_part(PartId id) const {
  const std::vector<Place>& places = places_of(id);
  if (places.empty()) return std::nullopt;
  return KeptPart{places.front().part, stays_[places.front().stay].added};
}

std::vector<SegmentRef> Stays::segments_with(PartId part) const {
  std::vector<SegmentRef> segments;
  for (const Place& place : places_of(part) | std::views::reverse) {
    if (const SegmentRef& segment = stays_[place.stay].set.segment) segments.push_back(segment);
  }
  return segments;
}

std::vector<KeptPart> Stays::all_parts() const {
  std::vector<KeptPart> parts;
  parts.reserve(places_.size());
  for (const auto& [id, places] : places_)
    parts.push_back({places.front().part, stays_[places.front().stay].added});
  return parts;
}

std::vector<KeptPart> Stays::parts_serving(Version oldest, Version newest) const {
  std::vector<KeptPart> parts = all_parts();
  std::erase_if(parts, [&](const KeptPart& kept) {
    return oldest > newest || std::ranges::none_of(places_of(kept.part->id), [&](Place place) {
             return stays_[place.stay].serves_any(oldest, newest);
           });
  });
  return parts;
}

bool Stays::serves_any_from(PartId part, Version oldest) const {
  return std::ranges::any_of(
      places_of(part), [&](Place place) { return stays_[place.stay].serves_any(oldest, never); });
}

std::vector<ReplacedPart> Stays::replaced_parts(Version after, Version oldest) const {
  std::vector<ReplacedPart> parts;
  for (const auto& [id, places] : places_) {
    const Version by = stays_[places.back().stay].removed;
    const auto is_replaced = [&](Place place) { return stays_[place.stay].replaced; };
    if (by <= after || !std::ranges::all_of(places, is_replaced) || serves_any_from(id, oldest))
      continue;
    Version from = by;
    for (const Place& place : places) from = std::min(from, stays_[place.stay].serves_from);
    parts.push_back({places.front().part, by, from});
  }
  return parts;
}

}  // namespace hh
