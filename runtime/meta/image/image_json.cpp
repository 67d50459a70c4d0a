#include "runtime/meta/image/image_json.hpp"

#include <arrow/util/base64.h>

#include <nlohmann/json.hpp>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/model/types/json_depth.hpp"
#include "runtime/model/types/times.hpp"

namespace hh {
namespace {

using nlohmann::json;

// Format 2 adds parts that span buckets, primary keys and positions in streams. An image that has
// none is written as format 1.
constexpr std::uint64_t image_format = 2;
constexpr int max_metadata_depth = 63;
constexpr std::uint64_t max_tail_bytes = 256 * mib;

// The library would wrap or cut a number that does not fit.
template <class Number>
Number number_in(const json& value) {
  if (!value.is_number_unsigned() || !std::in_range<Number>(value.get<std::uint64_t>())) {
    fail(Code::invalid, "{} is not a number that fits there", in_quotes(value.dump()));
  }
  return value.get<Number>();
}

const json& list_in(const json& object, const char* field) {
  const json& value = object.at(field);
  if (!value.is_array()) fail(Code::invalid, "{} is not a list", field);
  return value;
}

template <class IdType>
IdType id_in(const json& value) {
  const auto id = IdType::parse(value.get<std::string>());
  if (!id) fail(Code::invalid, "an id is zero");
  return id;
}

std::string json_text_in(const json& value) {
  const auto text = value.get<std::string>();
  check_json_depth(text, "metadata", max_metadata_depth);
  return text.empty() ? text : json::parse(text).dump();
}

std::string receipt_text_in(const json& value) {
  auto text = value.get<std::string>();
  if (text.size() > max_receipt_text_bytes)
    fail(Code::invalid, "{} is over {} bytes", in_quotes(text), max_receipt_text_bytes);
  return text;
}

json notation_json(Notation notation) {
  return {{"day_first", notation.day_first},
          {"month_first", notation.month_first},
          {"decimal_point", notation.decimal_point},
          {"decimal_comma", notation.decimal_comma}};
}

Notation notation_in(const json& in) {
  return {in.value("day_first", false), in.value("month_first", false),
          in.value("decimal_point", false), in.value("decimal_comma", false)};
}

void add_layout(const Image& image, json& out) {
  const Schema& schema = image.layout.schema;
  for (const char* list : {"columns", "keys", "metadata"}) out[list] = json::array();
  for (const Column& column : schema.columns) {
    out["columns"].push_back(
        {{"id", raw(column.id)}, {"name", column.name}, {"type", type_name(column.type)}});
    if (column.added_later) out["columns"].back()["added_later"] = true;
  }
  for (const Key& key : image.layout.keys) {
    json pins = json::array();
    for (const Pin& pin : key.sharding.pins()) pins.push_back({pin.hash, raw(pin.bucket)});
    out["keys"].push_back({{"column", schema.column(key.column).name},
                           {"buckets", key.sharding.buckets()},
                           {"encoding", type_name(key.sharding.encoding())},
                           {"pin_list", std::move(pins)}});
  }
  out["sort_by"] = image.layout.names_of(image.settings.sort_by);
  if (const Layout& layout = image.layout; !layout.primary_key.empty()) {
    out["primary_key"] = layout.names_of(layout.primary_key);
    if (layout.order_column != ColumnId{})
      out["order_column"] = schema.column(layout.order_column).name;
  }
  for (const auto& [subject, each] : image.annotations) {
    out["metadata"].push_back({{"column_id", raw(subject)},
                               {"description", each.description},
                               {"tags", each.tags},
                               {"data", each.data},
                               {"schema", each.schema}});
  }
  out.update({{"last_column_id", raw(image.layout.last_column_id)},
              {"replicas", image.layout.replicas},
              {"retention_s", image.settings.retention_s},
              {"auto_compact", image.settings.auto_compact},
              {"notation", notation_json(image.settings.notation)}});
}

Layout layout_in(const json& in) {
  Layout layout{.replicas = number_in<std::uint16_t>(in.at("replicas")),
                .last_column_id = ColumnId{number_in<std::int32_t>(in.at("last_column_id"))}};
  if (in.at("columns").size() > max_columns || in.at("keys").size() > max_keys) {
    fail(Code::invalid, "a table has at most {} columns and {} keys", max_columns, max_keys);
  }
  for (const json& column : list_in(in, "columns")) {
    layout.schema.columns.push_back(
        {ColumnId{number_in<std::int32_t>(column.at("id"))}, column.at("name"),
         parse_type(column.at("type").get<std::string>()), column.value("added_later", false)});
  }
  for (const json& key : list_in(in, "keys")) {
    std::vector<Pin> pins;
    for (const json& pin : list_in(key, "pin_list"))
      pins.push_back(
          {number_in<std::uint32_t>(pin.at(0)), Bucket{number_in<std::uint16_t>(pin.at(1))}});
    layout.keys.push_back(
        {layout.schema.column(key.at("column").get<std::string>()).id,
         ShardingTable(parse_type(key.at("encoding").get<std::string>()),
                       number_in<std::uint32_t>(key.at("buckets")), std::move(pins))});
  }
  for (const std::string& name : in.value("primary_key", std::vector<std::string>()))
    layout.primary_key.push_back(layout.schema.column(name).id);
  if (in.contains("order_column"))
    layout.order_column = layout.schema.column(in.at("order_column").get<std::string>()).id;
  layout.validate();
  return layout;
}

Annotations annotations_in(const json& in, const Schema& schema) {
  Annotations annotations;
  for (const json& each : in) {
    Annotation& annotation = annotations[ColumnId{number_in<std::int32_t>(each.at("column_id"))}];
    annotation = {each.at("description"), each.at("tags"), json_text_in(each.at("data")),
                  json_text_in(each.at("schema"))};
    check_limits(annotation);
  }
  check_limits(annotations);
  return fitted_to(std::move(annotations), schema);
}

json positions_json(const StreamPositions& positions) {
  json out = json::array();
  for (const auto& [source, each] : positions) {
    out.push_back({{"source", source},
                   {"offsets", each.offsets},
                   {"format", format_name(each.format)},
                   {"records", each.records},
                   {"rejected", each.rejected}});
  }
  return out;
}

StreamPositions positions_in(const json& in) {
  StreamPositions positions;
  for (const json& each : in) {
    StreamPosition& position = positions[receipt_text_in(each.at("source"))];
    position = {.format = parse_record_format(each.at("format").get<std::string>()),
                .records = number_in<std::uint64_t>(each.at("records")),
                .rejected = number_in<std::uint64_t>(each.at("rejected"))};
    for (const json& offset : list_in(each, "offsets"))
      position.offsets.push_back(number_in<std::int64_t>(offset));
  }
  return positions;
}

Image::Contents contents_in(const std::string& name) {
  using enum Image::Contents;
  for (const auto contents : {all, changes, metadata}) {
    if (contents_name(contents) == name) return contents;
  }
  fail(Code::invalid, "contents is all, changes or metadata, not {}", in_quotes(name));
}

Box box_in(const json& grid, const Cell& cell, const Layout& layout) {
  Sides sides;
  for (const json& side : grid) sides.push_back(number_in<std::uint32_t>(side));
  bool fits = sides.size() == cell.size();
  for (std::size_t k = 0; fits && k < sides.size(); ++k) {
    fits = std::has_single_bit(sides[k]) && sides[k] <= layout.keys[k].sharding.buckets() &&
           raw(cell[k]) < sides[k];
  }
  if (!fits) fail(Code::invalid, "its grid does not fit its cell and the table's buckets");
  return Box::in_grid(layout, cell, std::move(sides));
}

template <class Read>
auto reading(std::string_view what, Read read) {
  try {
    return read();
  } catch (const json::exception& error) {
    const std::string_view reason = error.what();  // "[json.exception.out_of_range.403] key ..."
    fail(Code::invalid, "{} is malformed: {}", what, reason.substr(reason.find("] ") + 2));
  } catch (const Error& error) {
    throw error.within(what);
  }
}

}  // namespace

json part_json(const Part& part) {
  json out{{"id", part.id.hex()},
           {"cell", part.box.cell},
           {"rows", part.rows},
           {"bytes", part.bytes},
           {"blocks", part.blocks},
           {"tail_offset", part.tail_offset},
           {"tail_crc", part.tail_crc},
           {"stats", arrow::util::base64_encode(part.stats.encoded().view())},
           {"compacted", part.compacted},
           {"sorted_by", part.sorted_by}};
  if (!part.box.grid.empty()) out["grid"] = part.box.grid;
  return out;
}

Part part_from(const json& in, const Layout& layout) {
  return reading("a part's entry", [&] {
    Part part{.id = id_in<PartId>(in.at("id")),
              .rows = number_in<std::uint64_t>(in.at("rows")),
              .bytes = number_in<std::uint64_t>(in.at("bytes")),
              .blocks = number_in<std::uint32_t>(in.at("blocks")),
              .tail_offset = number_in<std::uint64_t>(in.at("tail_offset")),
              .tail_crc = number_in<std::uint32_t>(in.at("tail_crc")),
              .stats = PartStats(
                  Bytes::copy_of(arrow::util::base64_decode(in.at("stats").get<std::string>()))),
              .compacted = in.at("compacted")};
    for (const json& bucket : list_in(in, "cell"))
      part.box.cell.push_back(Bucket{number_in<std::uint16_t>(bucket)});
    for (const json& id : list_in(in, "sorted_by"))
      part.sorted_by.push_back(ColumnId{number_in<std::int32_t>(id)});
    const auto fits = [](Bucket bucket, const Key& key) {
      return raw(bucket) < key.sharding.buckets();
    };
    if (!std::ranges::equal(part.box.cell, layout.keys, fits))
      fail(Code::invalid, "its cell is not one of the table's");
    if (in.contains("grid")) part.box = box_in(list_in(in, "grid"), part.box.cell, layout);
    if (part.tail_offset > part.bytes || part.tail().size > max_tail_bytes || part.blocks == 0)
      fail(Code::invalid, "its sizes cannot be a part's");
    // Reading them now keeps damaged statistics from failing queries later.
    std::vector<ColumnId> columns;
    columns.reserve(layout.schema.columns.size());
    for (const Column& column : layout.schema.columns) columns.push_back(column.id);
    try {
      part.stats.of(columns);
    } catch (...) {
      fail(Code::invalid, "its statistics are damaged");
    }
    return part;
  });
}

json receipt_json(const Receipt& receipt) {
  return {{"id", receipt.id},
          {"digest", receipt.input_digest},
          {"rows_digest", receipt.rows_digest},
          {"version", raw(receipt.version)},
          {"rows", receipt.rows},
          {"parts", receipt.parts},
          {"bytes", receipt.bytes},
          {"replaced_rows", receipt.replaced_rows},
          {"created", receipt.created}};
}

Receipts receipts_from(const json& in) {
  return reading("a publish id's entry", [&] {
    Receipts receipts;
    for (const json& each : list_in(in, "ids")) {
      const auto count = [&](const char* field) {
        return number_in<std::uint64_t>(each.at(field));
      };
      const Receipt receipt{.id = receipt_text_in(each.at("id")),
                            .input_digest = receipt_text_in(each.at("digest")),
                            .rows_digest = receipt_text_in(each.at("rows_digest")),
                            .rows = count("rows"),
                            .parts = count("parts"),
                            .bytes = count("bytes"),
                            .replaced_rows = count("replaced_rows"),
                            .created = each.at("created")};
      if (receipt.id.empty()) fail(Code::invalid, "its id is empty");
      receipts[receipt.id] = receipt;
    }
    return receipts;
  });
}

json image_json(const Image& image, PartDetail detail) {
  const bool has_boxes =
      std::ranges::any_of(image.parts, [](const Part& part) { return !part.box.grid.empty(); });
  const bool is_new = has_boxes || !image.layout.primary_key.empty() || !image.positions.empty();
  json out{{"format", is_new ? image_format : 1},
           {"table", image.table.full()},
           {"version", raw(image.version)},
           {"time", format_time(image.time_ms)},
           {"rows", image.rows},
           {"lineage", image.lineage.hex()},
           {"term", image.term},
           {"cluster", image.cluster.hex()},
           {"event", image.event},
           {"transaction", image.transaction ? json(image.transaction.hex()) : json()},
           {"read_at", image.read_at},
           {"contents", contents_name(image.contents)},
           {"parts_digest", image.parts_digest},
           {"parts", json::array()},
           {"removed", json::array()}};
  add_layout(image, out);
  if (!image.positions.empty()) out["positions"] = positions_json(image.positions);
  for (const Part& part : image.parts)
    out["parts"].push_back(detail == PartDetail::all ? part_json(part)
                                                     : json{{"id", part.id.hex()}});
  for (const PartId id : image.removed) out["removed"].push_back(id.hex());
  out["removed_ids"] = image.removed_ids;
  if (image.has_ids) out["ids"] = json::array();
  if (detail == PartDetail::all) {
    for (const auto& [id, receipt] : image.ids) out["ids"].push_back(receipt_json(receipt));
  }
  return out;
}

Image image_from(const json& in, PartDetail detail) {
  return reading("the image", [&] {
    const auto count = [&](const char* field) {
      return static_cast<std::uint64_t>(number_in<std::int64_t>(in.at(field)));
    };
    if (count("format") > image_format) {
      fail(Code::unsupported, "format {} is newer than this program's {}; upgrade the program",
           count("format"), image_format);
    }
    Image image{.table = TableName::parse(in.at("table").get<std::string>()),
                .version = Version{count("version")},
                .time_ms = parse_time(in.at("time").get<std::string>()),
                .rows = count("rows"),
                .lineage = id_in<TableId>(in.at("lineage")),
                .term = count("term"),
                .cluster = id_in<ClusterId>(in.at("cluster")),
                .event = count("event"),
                .read_at = count("read_at"),
                .layout = layout_in(in),
                .settings = {.retention_s = number_in<std::uint64_t>(in.at("retention_s")),
                             .auto_compact = in.at("auto_compact"),
                             .notation = notation_in(in.value("notation", json::object()))},
                .contents = contents_in(in.at("contents")),
                .parts_digest = in.at("parts_digest")};
    for (const json& name : list_in(in, "sort_by"))
      image.settings.sort_by.push_back(image.layout.schema.column(name.get<std::string>()).id);
    image.annotations = annotations_in(list_in(in, "metadata"), image.layout.schema);
    if (in.contains("positions")) image.positions = positions_in(list_in(in, "positions"));
    for (const json& part : list_in(in, "parts")) {
      image.parts.push_back(detail == PartDetail::all ? part_from(part, image.layout)
                                                      : Part{id_in<PartId>(part.at("id"))});
    }
    for (const json& id : list_in(in, "removed")) image.removed.insert(id_in<PartId>(id));
    if (const json made = in.value("transaction", json()); !made.is_null())
      image.transaction = id_in<TransactionId>(made);
    image.has_ids = in.contains("ids");
    if (image.has_ids) image.ids = receipts_from(in);
    image.removed_ids = in.value("removed_ids", std::set<std::string>());
    return image;
  });
}

}  // namespace hh
