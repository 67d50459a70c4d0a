// What a publisher and its coordinator tell each other, at the start and at the end.
#pragma once

#include "runtime/meta/catalog/committer.hpp"
#include "runtime/meta/catalog/records.hpp"
#include "schema/wire.capnp.h"

namespace hh {

// How a client says which existing table its transaction writes to, and with which layout.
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

inline void encode_outcome(const Committed& committed, wire::Outcome::Builder out) {
  const Receipt& receipt = committed.receipt;
  out.setProject(committed.commit.name.project);
  out.setName(committed.commit.name.table);
  out.setVersion(raw(receipt.version));
  out.setRows(receipt.rows);
  out.setParts(receipt.parts);
  out.setBytes(receipt.bytes);
  out.setReplacedRows(receipt.replaced_rows);
  out.setCreated(receipt.created);
  out.setInputDigest(receipt.input_digest);
  out.setRowsDigest(receipt.rows_digest);
  out.setRepeated(committed.repeated);
}

inline Receipt receipt_in(wire::Outcome::Reader in, std::string publish_id) {
  return {.id = std::move(publish_id),
          .input_digest = text_of(in.getInputDigest()),
          .rows_digest = text_of(in.getRowsDigest()),
          .version = Version{in.getVersion()},
          .rows = in.getRows(),
          .parts = in.getParts(),
          .bytes = in.getBytes(),
          .replaced_rows = in.getReplacedRows(),
          .created = in.getCreated()};
}

}  // namespace hh
