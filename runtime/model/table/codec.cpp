#include "runtime/model/table/codec.hpp"

#include "runtime/base/error.hpp"

namespace hh {

void encode(Type type, schema::Type::Builder out) {
  out.setKind(static_cast<schema::Type::Kind>(type.kind));
  out.setPrecision(type.precision);
  out.setScale(type.scale);
  if (is_nested(type)) {
    const std::string name = type_name(type);
    out.setName({name.c_str(), name.size()});
  }
}

Type decode(schema::Type::Reader in) {
  if (in.getKind() > schema::Type::Kind::MAP) {
    fail(Code::unsupported, "a column has a type from a newer version; upgrade this program");
  }
  if (in.getKind() == schema::Type::Kind::DECIMAL) {
    return decimal_type(in.getPrecision(), in.getScale());
  }
  Type plain{static_cast<Kind>(in.getKind())};
  if (!is_nested(plain)) return plain;
  try {
    return parse_type(text_of(in.getName()));
  } catch (const Error& error) {
    fail(error.code(), "{}; if a newer version wrote this type, upgrade this program",
         error.what());
  }
}

void encode(const Column& column, schema::Column::Builder out) {
  out.setId(raw(column.id));
  out.setName({column.name.c_str(), column.name.size()});
  encode(column.type, out.initType());
  out.setAddedLater(column.added_later);
}

void encode(const Layout& layout, schema::Layout::Builder out) {
  encode_all(layout.schema.columns, out.initColumns(layout.schema.columns.size()));
  auto keys = out.initKeys(layout.keys.size());
  for (unsigned k = 0; k < keys.size(); ++k) {
    const ShardingTable& sharding = layout.keys[k].sharding;
    keys[k].setColumn(raw(layout.keys[k].column));
    encode(sharding.encoding(), keys[k].initEncoding());
    keys[k].setBuckets(sharding.buckets());
    auto pins = keys[k].initPins(sharding.pins().size());
    for (unsigned i = 0; i < pins.size(); ++i) {
      pins[i].setHash(sharding.pins()[i].hash);
      pins[i].setBucket(raw(sharding.pins()[i].bucket));
    }
  }
  out.setReplicas(layout.replicas);
  out.setLastColumnId(raw(layout.last_column_id));
}

Layout decode(schema::Layout::Reader in) {
  Layout layout{.replicas = in.getReplicas(), .last_column_id = ColumnId{in.getLastColumnId()}};
  for (const auto column : in.getColumns()) {
    layout.schema.columns.push_back({ColumnId{column.getId()}, text_of(column.getName()),
                                     decode(column.getType()), column.getAddedLater()});
  }
  for (const auto key : in.getKeys()) {
    std::vector<Pin> pins;
    for (const auto pin : key.getPins()) {
      pins.push_back({pin.getHash(), static_cast<Bucket>(pin.getBucket())});
    }
    layout.keys.push_back(
        {ColumnId{key.getColumn()},
         ShardingTable(decode(key.getEncoding()), key.getBuckets(), std::move(pins))});
  }
  layout.validate();
  return layout;
}

void encode(Notation notation, schema::Notation::Builder out) {
  out.setDayFirst(notation.day_first);
  out.setMonthFirst(notation.month_first);
  out.setDecimalPoint(notation.decimal_point);
  out.setDecimalComma(notation.decimal_comma);
}

Notation decode(schema::Notation::Reader in) {
  return {in.getDayFirst(), in.getMonthFirst(), in.getDecimalPoint(), in.getDecimalComma()};
}

void encode(const std::vector<ColumnId>& ids, capnp::List<std::int32_t>::Builder out) {
  for (unsigned i = 0; i < out.size(); ++i) out.set(i, raw(ids[i]));
}

std::vector<ColumnId> decode(capnp::List<std::int32_t>::Reader in) {
  std::vector<ColumnId> ids;
  for (const std::int32_t id : in) ids.push_back(ColumnId{id});
  return ids;
}

void encode(const Part& part, schema::Part::Builder out) {
  encode(part.id, out.initId());
  encode(part.transaction, out.initTransaction());
  auto cell = out.initCell(part.cell.size());
  for (unsigned k = 0; k < cell.size(); ++k) cell.set(k, raw(part.cell[k]));
  out.setRows(part.rows);
  out.setBytes(part.bytes);
  out.setBlocks(part.blocks);
  out.setTailOffset(part.tail_offset);
  out.setTailCrc(part.tail_crc);
  out.setStats(as_data(part.stats.encoded().view()));
  out.setCompacted(part.compacted);
  encode(part.sorted_by, out.initSortedBy(part.sorted_by.size()));
  if (part.original) encode(part.original, out.initOriginal());
}

Part decode(schema::Part::Reader in) {
  Part part{.id = decode_id<PartId>(in.getId()),
            .transaction = decode_id<TransactionId>(in.getTransaction()),
            .rows = in.getRows(),
            .bytes = in.getBytes(),
            .blocks = in.getBlocks(),
            .tail_offset = in.getTailOffset(),
            .tail_crc = in.getTailCrc(),
            .stats = PartStats(Bytes::copy_of(view_of(in.getStats()))),
            .compacted = in.getCompacted(),
            .sorted_by = decode(in.getSortedBy()),
            .original = decode_id<PartId>(in.getOriginal())};
  for (const std::uint16_t bucket : in.getCell()) part.cell.push_back(Bucket{bucket});
  if (part.tail_offset > part.bytes)
    fail(Code::corrupt, "part {} ends before its tail", part.id.hex());
  return part;
}

}  // namespace hh
