// Records that come from a Kafka topic, and how far a table has taken them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/base/message.hpp"

namespace hh {

using Offsets = std::vector<std::int64_t>;  // One for each partition.

struct StreamRecord {
  std::int32_t partition = 0;
  std::int64_t offset = 0;
  std::int64_t time_ms = 0;
  std::optional<std::string_view> key;
  std::optional<std::string_view> value;  // None in a tombstone.
};

using RecordFormat = schema::RecordFormat;
std::string_view format_name(RecordFormat format);
RecordFormat parse_record_format(std::string_view name);  // Throws `invalid`.

// How to read records. docs/guides/kafka.md explains the flags that these come from.
struct RecordOptions {
  RecordFormat format = RecordFormat::UNSETTLED;
  std::vector<std::string> columns;
  char delimiter = ',';
  std::optional<char> decimal_mark;
  std::string date_format;
  std::vector<std::string> nulls;
  std::int64_t ticks_per_second = 0;
  bool ignore_unknown = false;

  bool operator==(const RecordOptions&) const = default;
};

// schema/table.capnp explains the fields.
struct StreamPosition {
  Offsets offsets;
  RecordFormat format = RecordFormat::UNSETTLED;
  std::uint64_t records = 0;
  std::uint64_t rejected = 0;

  bool operator==(const StreamPosition&) const = default;
};

using StreamPositions = std::map<std::string, StreamPosition>;  // By source.

// As a manifest has them: one with no offsets stands for a removal.
StreamPositions changes_between(const StreamPositions& before, const StreamPositions& after);

void encode(const StreamPosition& position, schema::StreamPosition::Builder out);
void encode(const StreamPositions& positions, capnp::List<schema::StreamPosition>::Builder out);
RecordFormat decode(schema::RecordFormat in);
StreamPosition decode(schema::StreamPosition::Reader in);
StreamPositions decode(capnp::List<schema::StreamPosition>::Reader in);

}  // namespace hh
