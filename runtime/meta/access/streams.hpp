// A project's Kafka topics and ingests as values; schema/access.capnp explains the fields.
#pragma once

#include <set>

#include "runtime/model/table/stream.hpp"
#include "runtime/model/types/schema.hpp"
#include "schema/access.capnp.h"

namespace hh {

struct Topic {
  std::string name;
  std::string broker_name;
  Schema schema;
  std::set<std::string> shared_with;

  bool operator==(const Topic&) const = default;
};

struct Ingest {
  std::string name;
  TableId table;
  std::string rejects;
  std::string topic;
  std::string brokers;
  std::string settings;
  std::string source;
  Offsets start;
  StreamPosition replaces;
  std::uint32_t interval_ms = 1000;
  bool paused = false;
  RecordOptions options;

  // Where it goes on in a table that has `stored`. A partition that neither has starts at 0, so
  // that records which the brokers have dropped from it are noticed.
  Offsets next_after(const StreamPosition& stored, std::size_t partitions) const;

  bool operator==(const Ingest&) const = default;
};

void encode(const Topic& topic, schema::Topic::Builder out);
void encode(const Ingest& ingest, schema::Ingest::Builder out);
Topic decode(schema::Topic::Reader in);
Ingest decode(schema::Ingest::Reader in);

}  // namespace hh
