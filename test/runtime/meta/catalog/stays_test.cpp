#include "runtime/meta/catalog/stays.hpp"

#include <doctest/doctest.h>

#include <random>

namespace hh {
namespace {

// Random commits to a table whose files are lists of rows with their origins.
class StaysModel {
 public:
  using Rows = std::multiset<std::uint64_t>;

  explicit StaysModel(std::uint64_t seed) : random_(seed) { append(); }

  void step() {
    const std::uint64_t action = random_() % 8;
    if (action < 3) return append();
    if (action < 6) return compact();
    if (action == 6) return delete_a_row();
    roll_back();
  }

  void check() const {
    for (Version v{1}; v <= newest(); v = next(v)) {
      REQUIRE(rows_in(stays_.serving(v), v) == versions_[raw(v) - 1]);
      REQUIRE(rows_in(stays_.committed_at(v), v) == versions_[raw(v) - 1]);
      for (const RowSet& set : stays_.serving(v)) REQUIRE(stays_.find_serving(set.id(), v));
    }
    for (const ReplacedPart& replaced : stays_.replaced_parts({}, Version{1})) {
      for (const KeptPart& kept : stays_.parts_serving(Version{1}, newest()))
        REQUIRE(kept.part->id != replaced.part->id);
    }
  }

  std::size_t replaced_files() const { return stays_.replaced_parts({}, Version{1}).size(); }

 private:
  using File = std::map<std::uint64_t, Version>;

  Version newest() const { return Version{versions_.size()}; }

  // As a reader sees them: a file's own origins count only where the set says that they differ.
  File seen(const RowSet& set, Version version) const {
    File rows = files_.at(set.id());
    for (auto& [row, origin] : rows) origin = set.origins.differ() ? origin : set.origins.first;
    std::erase_if(rows, [&](const auto& row) { return row.second > version; });
    return rows;
  }

  Rows rows_in(const std::vector<RowSet>& sets, Version version) const {
    Rows rows;
    for (const RowSet& set : sets) {
      for (const auto& row : seen(set, version)) rows.insert(row.first);
    }
    return rows;
  }

  Part write(File rows, Origins origins = {}) {
    const PartId id{files_.size() + 1, 0};
    files_[id] = std::move(rows);
    return {.id = id, .origins = origins};
  }

  void commit(Manifest manifest, Rows rows) {
    versions_.push_back(std::move(rows));
    stays_.apply(manifests_.emplace_back(std::move(manifest)), newest());
  }

  void append() {
    Rows rows = versions_.empty() ? Rows{} : versions_.back();
    rows.insert({next_row_, next_row_ + 1});
    commit({.added = {write({{next_row_, {}}, {next_row_ + 1, {}}})}}, rows);
    next_row_ += 2;
  }

  void compact() {
    std::vector<RowSet> inputs = stays_.committed_at(newest());
    std::erase_if(inputs, [&](const RowSet&) { return random_() % 3 == 0; });
    if (inputs.empty()) return;
    // Sometimes as if a column had been dropped at that version.
    Manifest manifest{.replaces_from =
                          Version{random_() % 4 == 0 ? 1 + random_() % raw(newest()) : 1}};
    manifest.replaces_from = floor_ = std::max(floor_, manifest.replaces_from);
    File merged;
    for (const RowSet& input : inputs) {
      merged.merge(seen(input, newest()));
      manifest.removed.push_back(input.id());
    }
    manifest.added = {write(merged, origins_of(inputs))};
    commit(manifest, versions_.back());
  }

  void delete_a_row() {
    const std::vector<RowSet> sets = stays_.committed_at(newest());
    const RowSet& set = sets[random_() % sets.size()];
    File rest = files_.at(set.id());
    if (rest.empty()) return;
    Rows rows = versions_.back();
    rows.erase(rest.extract(rest.begin()).key());
    commit({.added = {write(rest)}, .removed = {set.id()}}, rows);
  }

  void roll_back() {
    const Version to{1 + random_() % raw(newest())};
    Manifest manifest;
    std::set<PartId> present;
    for (const RowSet& set : stays_.committed_at(newest())) present.insert(set.id());
    for (const RowSet& set : stays_.serving(to)) {
      if (set.origins.last > to) {
        manifest.added.push_back(write(seen(set, to)));
      } else if (present.erase(set.id()) == 0) {
        set.add_to(manifest);
      }
    }
    manifest.removed.assign(present.begin(), present.end());
    commit(manifest, versions_[raw(to) - 1]);
  }

  std::mt19937_64 random_;
  Stays stays_;
  std::deque<Manifest> manifests_;
  std::map<PartId, File> files_;
  std::vector<Rows> versions_;
  std::uint64_t next_row_ = 0;
  Version floor_{1};
};

}  // namespace

TEST_CASE("every version keeps its rows through compactions, deletes and rollbacks") {
  std::size_t replaced = 0;
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    INFO("seed ", seed);
    StaysModel model(seed);
    for (int step = 0; step < 25; ++step) {
      model.step();
      model.check();
    }
    replaced += model.replaced_files();
  }
  CHECK(replaced > 200);
}

}  // namespace hh
