// What an image does to a table. It is worked out when an import opens, and again for its commit.
#pragma once

#include "runtime/engine/change/requests.hpp"
#include "runtime/meta/catalog/committer.hpp"

namespace hh {

// False if the table is as new as the image, or newer. Throws if it must not take it.
bool takes_image(const Commit& table, const ImportRequest& request);

struct ImportPlan {
  // `table` is null for one that is to be created.
  ImportPlan(const ImportRequest& request, const TableVersion* table, std::size_t members);

  // `proposal` adds the parts and ids that were sent. Throws unless the parts are the missing ones.
  void fill_in(Proposal& proposal) const;

  std::shared_ptr<const Layout> layout;
  std::set<PartId> missing;  // By their ids in images.
  // Segments that go, but some of whose sources stay, each with those that do not. Whoever commits
  // must add what is left of them.
  std::vector<std::pair<SegmentRef, std::set<PartId>>> thinned;

 private:
  void find_parts(const Image& image);
  void keep_what_is_wanted(const RowSet& set);
  void fill_in_ids(Manifest& manifest) const;

  const ImportRequest& request_;
  const TableVersion* table_;
  std::vector<PartId> removed_;
  std::vector<Part> restored_;  // From retained versions.
};

}  // namespace hh
