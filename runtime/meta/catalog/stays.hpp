// Which files hold each version of a table.
//
// A version's rows are divided into *row sets*: fresh parts and segments. A *stay* is the span of
// versions that have one of them. When a compaction replaces row sets, the new one also takes over
// their earlier versions, since it knows each row's origin. The old files can then go at once,
// and history costs only the files of rows that were deleted.
#pragma once

#include <deque>
#include <limits>
#include <map>
#include <optional>

#include "runtime/meta/catalog/records.hpp"

namespace hh {

// It points into a manifest, which its History keeps alive.
struct RowSet {
  const Part* fresh = nullptr;  // Or else:
  SegmentRef segment;
  Origins origins;

  PartId id() const { return segment ? segment->id : fresh->id; }
  std::uint64_t rows() const { return segment ? segment->rows() : fresh->rows; }
  std::uint64_t bytes() const { return segment ? segment->bytes() : fresh->bytes; }
  std::span<const Part> files() const;
  std::span<const Part> parts(std::size_t key = 0) const;  // They have each row once.

  // What it is to the table that this one is a copy of.
  std::vector<PartId> ids_in_source() const;

  void add_to(Manifest& manifest) const;
};

std::vector<RowSet> sets_added_by(const Manifest& manifest);  // With the origins that it states.

Origins origins_of(const std::vector<RowSet>& sets);
std::uint64_t total_rows(const std::vector<RowSet>& sets);
std::uint64_t total_bytes(const std::vector<RowSet>& sets);

// A part that some version of a History has, and the first such version.
struct KeptPart {
  const Part* part = nullptr;
  Version version{};
};

std::uint64_t first_copy_bytes(const std::vector<KeptPart>& parts);

// A part that no version needs, and the compaction that made it so.
struct ReplacedPart {
  const Part* part = nullptr;
  Version by{};
  Version from{};  // A read of a version from this one, and before `by`, may have planned it.
};

class Stays {
 public:
  void apply(const Manifest& manifest, Version version);

  std::vector<RowSet> committed_at(Version version) const;
  // Those whose files are kept for that version. One whose origins go beyond it has more rows.
  std::vector<RowSet> serving(Version version) const;
  // The set in which a part serves that version, or once did.
  std::optional<std::pair<RowSet, const Part*>> find_serving(PartId part, Version version) const;

  std::optional<RowSet> find_set(PartId id) const;
  std::optional<KeptPart> find_part(PartId id) const;
  std::vector<SegmentRef> segments_with(PartId part) const;  // The newest first.

  std::vector<KeptPart> all_parts() const;
  std::vector<KeptPart> parts_serving(Version oldest, Version newest) const;
  bool serves_any_from(PartId part, Version oldest) const;
  std::vector<ReplacedPart> replaced_parts(Version after, Version oldest) const;
  Version last_replacement() const { return last_replacement_; }

 private:
  static constexpr Version never{std::numeric_limits<std::uint64_t>::max()};

  struct Stay {
    RowSet set;
    Version added{};
    Version removed = never;
    Version serves_from{};
    Version serves_until = never;
    bool replaced = false;

    bool serves_any(Version oldest, Version newest) const {
      return std::max(serves_from, oldest) < serves_until && serves_from <= newest;
    }
  };
  struct Place {
    std::size_t stay;
    const Part* part;
  };

  void end(Stay& stay, const Manifest& manifest, Version version);
  const std::vector<Place>& places_of(PartId part) const;

  std::deque<Stay> stays_;
  std::map<PartId, std::size_t> last_stay_;  // Of each row set.
  std::map<PartId, std::vector<Place>> places_;
  Version last_replacement_{};
};

}  // namespace hh
