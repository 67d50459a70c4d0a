// A commit's receipt, as its publisher is sent it.
#pragma once

#include "runtime/meta/catalog/committer.hpp"
#include "schema/wire.capnp.h"

namespace hh {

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
