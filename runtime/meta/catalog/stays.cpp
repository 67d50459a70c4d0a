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

std::vector<PartId> RowSet::ids_in_source() const {
  if (segment && !segment->sources.empty()) return segment->sources;
  std::vector<PartId> ids;
  for (const Part& part : parts()) ids.push_back(part.id_in_images());
  return ids;
}

void RowSet::add_to(Manifest& manifest) const {
  segment ? manifest.segments.push_back(segment) : manifest.added.push_back(*fresh);
}

std::vector<RowSet> sets_added_by(const Manifest& manifest) {
  std::vector<RowSet> sets;
  sets.reserve(manifest.segments.size() + manifest.added.size());
  for (const SegmentRef& segment : manifest.segments)
    sets.push_back({nullptr, segment, segment->origins});
  for (const Part& part : manifest.added) sets.push_back({&part, nullptr, part.origins});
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
    if (const auto found = last_stay_.find(id); found != last_stay_.end())
      end(stays_[found->second], manifest, version);
  }
  for (RowSet& set : sets_added_by(manifest)) {
    // Rows that come by any other commit are new to the table, whatever their files say.
    if (manifest.replaces_from == Version{}) set.origins = {version, version};
    last_stay_[set.id()] = stays_.size();
    for (const Part& part : set.files()) places_[part.id].push_back({stays_.size(), &part});
    stays_.push_back({.set = set,
                      .added = version,
                      .serves_from = std::max(set.origins.first, manifest.replaces_from)});
  }
}

std::vector<RowSet> Stays::committed_at(Version version) const {
  std::vector<RowSet> sets;
  for (const Stay& stay : stays_) {
    if (stay.added <= version && version < stay.removed) sets.push_back(stay.set);
  }
  return sets;
}

std::vector<RowSet> Stays::serving(Version version) const {
  std::vector<RowSet> sets;
  for (const Stay& stay : stays_) {
    if (stay.serves_any(version, version)) sets.push_back(stay.set);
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
      return std::pair(stay.set, place.part);
  }
  return std::nullopt;
}

std::optional<RowSet> Stays::find_set(PartId id) const {
  const auto found = last_stay_.find(id);
  if (found == last_stay_.end()) return std::nullopt;
  return stays_[found->second].set;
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
