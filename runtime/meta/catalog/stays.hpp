// Which files hold each version of a table.
//
// A version's rows are divided into *row sets*: fresh parts and segments. A *stay* is the span of
// versions that have one of them. When a compaction replaces row sets, the new one also takes over
// their earlier versions, since it knows each row's origin. The old files can then go at once,
// and history costs only the rows that were deleted: the compaction puts those in *past* parts.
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
  std::shared_ptr<const SetMarks> marks;  // As of some version. Null if no row is marked.

  PartId id() const { return segment ? segment->id : fresh->id; }
  // These three leave out the marked rows.
  std::uint64_t rows() const;
  std::uint64_t rows_of(const Part& part) const;
  std::uint64_t rows_in(const Part& part, const Layout& layout, std::size_t key,
                        Bucket bucket) const;
  bool has_marks(const std::shared_ptr<const SetMarks>& same) const;
  const Mark* mark_of(const Part& part) const;  // Null if it has none.
  std::uint64_t bytes() const { return segment ? segment->bytes() : fresh->bytes; }
  std::span<const Part> files() const;
  std::span<const Part> parts(std::size_t key = 0) const;  // They have each row once.

  bool knows_sources() const { return segment && !segment->sources.empty() && !marks; }
  std::vector<PartId> ids_in_images() const;
  // What it is to the table that this one is a copy of.
  std::vector<PartId> ids_in_source() const;

  void add_to(Manifest& manifest) const;
};

std::vector<RowSet> sets_added_by(const Manifest& manifest);  // With the origins that it states.

std::vector<RowSet> sets_stored_by(const Manifest& manifest);  // Also its past parts.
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

// A row set, the versions whose files it has, and all its marks.
struct ServingSet {
  RowSet set;
  Version from{};
  Version until{};
  bool ends_by_removal = false;
  std::vector<Mark> marks;
};

class Stays {
 public:
  void apply(const Manifest& manifest, Version version);

  std::vector<RowSet> committed_at(Version version) const;
  // Those whose files are kept for that version. One whose origins go beyond it has more rows.
  std::vector<RowSet> serving(Version version) const;
  // The set in which a part serves that version, or once did.
  std::optional<std::pair<RowSet, const Part*>> find_serving(PartId part, Version version) const;

  std::vector<ServingSet> serving_any(Version oldest,
                                      Version newest) const;         // Of any of these versions.
  std::optional<RowSet> find_set(PartId id, Version version) const;  // As it was committed then.
  std::vector<Mark> marks_between(PartId set, Version after, Version until) const;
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
    std::vector<Mark> marks;  // In the order of their versions.
    // The first so many of them, joined. Each version's are then made from the last one's.
    mutable std::pair<std::size_t, std::shared_ptr<const SetMarks>> joined;

    RowSet at(Version version) const;

    bool serves_any(Version oldest, Version newest) const {
      return std::max(serves_from, oldest) < serves_until && serves_from <= newest;
    }
  };
  struct Place {
    std::size_t stay;
    const Part* part;
  };

  void end(Stay& stay, const Manifest& manifest, Version version);
  void begin(Stay stay);
  const Stay* stay_of(PartId set, Version version) const;
  const std::vector<Place>& places_of(PartId part) const;

  std::deque<Stay> stays_;
  std::map<PartId, std::vector<std::size_t>> stays_of_;  // Each row set.
  std::map<PartId, std::vector<Place>> places_;
  Version last_replacement_{};
};

}  // namespace hh
