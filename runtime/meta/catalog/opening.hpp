// How a client says which existing table its transaction writes to, and with which layout.
#pragma once

#include "runtime/meta/catalog/records.hpp"
#include "schema/wire.capnp.h"

namespace hh {

// `before` is the layout of `head`. Unless it is an overwrite, `after` may only have more columns
// and nested fields.
inline void encode_opening(const Commit& head, const Layout& before, const Layout& after,
                           bool overwrite, wire::Begin::Builder out) {
  const auto name_table = [&](auto table) {
    encode(head.table, table.initTableId());
    table.setLayoutVersion(raw(head.layout_version));
    return table;
  };
  if (overwrite && after != before)
    return encode(after, name_table(out.initRedefine()).initLayout());
  auto append = name_table(out.initAppend());
  append.setOverwrite(overwrite);
  std::vector<Column> changed;
  for (std::size_t i = 0; i < after.schema.columns.size(); ++i) {
    const Column& column = after.schema.columns[i];
    if (i >= before.schema.columns.size() || column != before.schema.columns[i])
      changed.push_back(column);
  }
  encode_all(changed, append.initAddColumns(changed.size()));
}

}  // namespace hh
