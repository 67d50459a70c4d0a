// What a change would do, as far as that takes reading the table's rows.
#pragma once

#include "runtime/engine/change/requests.hpp"
#include "runtime/engine/read/row_scan.hpp"
#include "runtime/model/ring/layout_choice.hpp"

namespace hh {

// In both, `check` is as in ScanRequest.
Future<std::uint64_t> count_deletion(const Node& node, Inbox<ReadBlock>& reader, TableVersion table,
                                     const DeleteRows& request, std::function<void()> check);

// What `request` leaves open stays as it is, but for the buckets, which suit today's cluster.
Future<LayoutChoice> choose_new_layout(const Node& node, Inbox<ReadBlock>& reader,
                                       TableVersion table, LayoutRequest request,
                                       std::function<void()> check);

}  // namespace hh
