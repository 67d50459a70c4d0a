// The layout that a publish leaves an existing table with.
#pragma once

#include <functional>

#include "runtime/model/ring/layout_choice.hpp"

namespace hh {

// `layout` with exactly `columns`. One that it has by name keeps its id, and so its metadata and
// its place in the keys and the sort order. The others get ids that were never used. Not validated.
Layout with_columns(Layout layout, const Schema& columns);

using ChooseLayout = std::function<LayoutChoice(const Schema&, const LayoutRequest&)>;

// For an overwrite. What `request` leaves open stays as it is, as far as `columns` allow. `choose`
// is as choose_layout(), and is called only if the keys or the replicas change.
LayoutChoice overwritten_layout(const Layout& before, const Schema& columns, LayoutRequest request,
                                const ChooseLayout& choose);

// For the user: how the columns and the keys differ.
std::vector<std::string> change_notes(const Layout& before, const Layout& after);

}  // namespace hh
