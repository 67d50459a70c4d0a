// Layouts and parts to and from schema/table.capnp. Decoding validates.
#pragma once

#include "runtime/base/message.hpp"
#include "runtime/model/table/layout.hpp"
#include "runtime/model/table/notation.hpp"
#include "runtime/model/table/part.hpp"

namespace hh {

void encode(Type type, schema::Type::Builder out);
void encode(const Column& column, schema::Column::Builder out);
void encode(const Layout& layout, schema::Layout::Builder out);
void encode(Notation notation, schema::Notation::Builder out);
void encode(const Part& part, schema::Part::Builder out);

void encode(const std::vector<ColumnId>& ids, capnp::List<std::int32_t>::Builder out);

std::vector<ColumnId> decode(capnp::List<std::int32_t>::Reader in);
Type decode(schema::Type::Reader in);
Layout decode(schema::Layout::Reader in);
Notation decode(schema::Notation::Reader in);
Part decode(schema::Part::Reader in);

template <class Items, class ListBuilder>
void encode_all(const Items& items, ListBuilder out) {
  unsigned index = 0;
  for (const auto& item : items) encode(item, out[index++]);
}

}  // namespace hh
