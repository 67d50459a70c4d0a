#include "runtime/model/table/stream.hpp"

#include <algorithm>
#include <array>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/model/table/codec.hpp"

namespace hh {
namespace {

constexpr std::array<std::string_view, 4> record_format_names{"auto", "json", "csv", "debezium"};

}  // namespace

std::string_view format_name(RecordFormat format) { return record_format_names.at(raw(format)); }

RecordFormat parse_record_format(std::string_view name) {
  const auto* found = std::ranges::find(record_format_names, name);
  if (found == record_format_names.end())
    fail(Code::invalid, "the format is auto, json, csv or debezium, not {}", in_quotes(name));
  return static_cast<RecordFormat>(found - record_format_names.begin());
}

StreamPositions changes_between(const StreamPositions& before, const StreamPositions& after) {
  StreamPositions changes = after;
  for (const auto& [source, position] : before) {
    if (changes[source] == position) changes.erase(source);
  }
  return changes;
}

void encode(const StreamPosition& position, schema::StreamPosition::Builder out) {
  encode_numbers(position.offsets, out.initOffsets(position.offsets.size()));
  out.setFormat(position.format);
  out.setRecords(position.records);
  out.setRejected(position.rejected);
}

void encode(const StreamPositions& positions, capnp::List<schema::StreamPosition>::Builder out) {
  for (unsigned i = 0; const auto& [source, position] : positions) {
    out[i].setSource(source);
    encode(position, out[i++]);
  }
}

RecordFormat decode(schema::RecordFormat in) {
  if (in > RecordFormat::DEBEZIUM)
    fail(Code::unsupported, "a newer version has added formats of records; upgrade this program");
  return in;
}

StreamPosition decode(schema::StreamPosition::Reader in) {
  return {decode_numbers<std::int64_t>(in.getOffsets()), decode(in.getFormat()), in.getRecords(),
          in.getRejected()};
}

StreamPositions decode(capnp::List<schema::StreamPosition>::Reader in) {
  StreamPositions positions;
  for (const auto each : in) positions.emplace(text_of(each.getSource()), decode(each));
  return positions;
}

}  // namespace hh
