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

Column decode(schema::Column::Reader in) {
  return {ColumnId{in.getId()}, text_of(in.getName()), decode(in.getType()), in.getAddedLater()};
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
  if (!layout.primary_key.empty())
    encode(layout.primary_key, out.initPrimaryKey(layout.primary_key.size()));
  out.setOrderColumn(raw(layout.order_column));
}

Layout decode(schema::Layout::Reader in) {
  Layout layout{.replicas = in.getReplicas(),
                .last_column_id = ColumnId{in.getLastColumnId()},
                .primary_key = decode(in.getPrimaryKey()),
                .order_column = ColumnId{in.getOrderColumn()}};
  for (const auto column : in.getColumns()) layout.schema.columns.push_back(decode(column));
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
  encode_numbers(ids, out);
}

std::vector<ColumnId> decode(capnp::List<std::int32_t>::Reader in) {
  return decode_numbers<ColumnId>(in);
}

void encode(Origins origins, schema::Origins::Builder out) {
  out.setFirst(raw(origins.first));
  out.setLast(raw(origins.last));
}

Origins decode(schema::Origins::Reader in) {
  return {Version{in.getFirst()}, Version{in.getLast()}};
}

void encode(const Part& part, schema::Part::Builder out) {
  encode(part.id, out.initId());
  encode(part.transaction, out.initTransaction());
  encode_numbers(part.box.cell, out.initCell(part.box.cell.size()));
  encode_numbers(part.box.grid, out.initGrid(part.box.grid.size()));
  out.setRows(part.rows);
  out.setBytes(part.bytes);
  out.setBlocks(part.blocks);
  out.setTailOffset(part.tail_offset);
  out.setTailCrc(part.tail_crc);
  out.setStats(as_data(part.stats.encoded().view()));
  out.setCompacted(part.compacted);
  encode(part.sorted_by, out.initSortedBy(part.sorted_by.size()));
  if (part.original) encode(part.original, out.initOriginal());
  auto counts = out.initBucketRows(part.bucket_rows.size());
  for (unsigned k = 0; k < counts.size(); ++k)
    encode_numbers(part.bucket_rows[k], counts.init(k, part.bucket_rows[k].size()));
  out.setKind(static_cast<schema::Part::Kind>(part.kind));
  out.setKey(part.key);
  if (part.holder) encode(part.holder, out.initHolder());
  out.setDigest(part.digest);
  encode_numbers(part.block_rows, out.initBlockRows(part.block_rows.size()));
  if (part.origins.last != Version{}) encode(part.origins, out.initOrigins());
}

Part decode(schema::Part::Reader in) {
  if (in.getKind() > schema::Part::Kind::GUARD)
    fail(Code::unsupported, "a part is of a kind from a newer version; upgrade this program");
  Part part{
      .id = decode_id<PartId>(in.getId()),
      .transaction = decode_id<TransactionId>(in.getTransaction()),
      .box = {decode_numbers<Bucket>(in.getCell()), decode_numbers<std::uint32_t>(in.getGrid())},
      .rows = in.getRows(),
      .bytes = in.getBytes(),
      .blocks = in.getBlocks(),
      .tail_offset = in.getTailOffset(),
      .tail_crc = in.getTailCrc(),
      .stats = PartStats(Bytes::copy_of(view_of(in.getStats()))),
      .compacted = in.getCompacted(),
      .sorted_by = decode(in.getSortedBy()),
      .original = decode_id<PartId>(in.getOriginal()),
      .kind = static_cast<PartKind>(in.getKind()),
      .key = in.getKey(),
      .holder = decode_id<NodeId>(in.getHolder()),
      .digest = in.getDigest(),
      .block_rows = decode_numbers<std::uint32_t>(in.getBlockRows()),
      .origins = decode(in.getOrigins())};
  for (const auto counts : in.getBucketRows())
    part.bucket_rows.push_back(decode_numbers<std::uint32_t>(counts));
  if (part.tail_offset > part.bytes)
    fail(Code::corrupt, "part {} ends before its tail", part.id.hex());
  return part;
}

void encode(const Mark& mark, schema::Mark::Builder out) {
  encode(mark.part, out.initPart());
  out.setKey(mark.key);
  out.setVersion(raw(mark.version));
  out.setRows(as_data(mark.rows.bytes()));
  auto counts = out.initBucketRows(mark.bucket_rows.size());
  for (unsigned k = 0; k < counts.size(); ++k)
    encode_numbers(mark.bucket_rows[k], counts.init(k, mark.bucket_rows[k].size()));
}

Mark decode(schema::Mark::Reader in) {
  Mark mark{decode_id<PartId>(in.getPart()), in.getKey(), Version{in.getVersion()},
            RowBitmap::parse(view_of(in.getRows()))};
  for (const auto counts : in.getBucketRows())
    mark.bucket_rows.push_back(decode_numbers<std::uint32_t>(counts));
  return mark;
}

void encode(const SegmentRef& segment, schema::Segment::Builder out) {
  encode(segment->id, out.initId());
  Layout layout = *segment->layout;
  out.setMarksSources(std::erase_if(layout.schema.columns, [](const Column& column) {
                        return column.id == source_id;
                      }) > 0);
  encode(layout, out.initLayout());
  encode(segment->sort_by, out.initSortBy(segment->sort_by.size()));
  const Seats& seats = segment->seats;
  auto seats_out = out.initSeats();
  encode_all(seats.nodes, seats_out.initNodes(seats.nodes.size()));
  encode_numbers(seats.zones, seats_out.initZones(seats.zones.size()));
  auto owners = seats_out.initOwners(seats.owners.size());
  for (unsigned k = 0; k < owners.size(); ++k)
    encode_numbers(seats.owners[k], owners.init(k, seats.owners[k].size()));
  encode_all(segment->parts, out.initParts(segment->parts.size()));
  encode(segment->origins, out.initOrigins());
  out.setHasOrigins(segment->has_origins);
  encode_all(segment->sources, out.initSources(segment->sources.size()));
}

SegmentRef decode(schema::Segment::Reader in) {
  Layout layout = decode(in.getLayout());
  if (in.getMarksSources()) layout = with_source_column(std::move(layout));
  Segment segment{.id = decode_id<PartId>(in.getId()),
                  .layout = std::make_shared<Layout>(std::move(layout)),
                  .sort_by = decode(in.getSortBy()),
                  .seats = {.zones = decode_numbers<std::uint16_t>(in.getSeats().getZones())},
                  .origins = decode(in.getOrigins()),
                  .has_origins = in.getHasOrigins()};
  for (const auto part : in.getParts()) segment.parts.push_back(decode(part));
  for (const auto id : in.getSources()) segment.sources.push_back(decode_id<PartId>(id));
  for (const auto node : in.getSeats().getNodes())
    segment.seats.nodes.push_back(decode_id<NodeId>(node));
  for (const auto owners : in.getSeats().getOwners())
    segment.seats.owners.push_back(decode_numbers<std::uint16_t>(owners));
  return std::make_shared<Segment>(std::move(segment));
}

}  // namespace hh
