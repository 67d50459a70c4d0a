// Where in its topic an ingest starts, and where it goes on.
#pragma once

#include "runtime/engine/stream/brokers.hpp"
#include "runtime/meta/catalog/node.hpp"

namespace hh {

// An ingest's table, at its current version.
struct IngestTable {
  std::shared_ptr<const Snapshot> outline;
  StreamPositions positions;

  StreamPosition position_in(const std::string& source) const;
};

Future<IngestTable> read_ingest_table(const Node& node, TableId table);  // Throws if it is dropped.

enum class StartAt : std::uint8_t {
  position,  // The table's, or the earliest record if it has none.
  earliest,
  latest,
  nearest,  // The table's position, as far as the brokers still have it.
};

// Sets the ingest's `source`, `start` and `replaces`.
void choose_start(Ingest& ingest, StartAt where, const IngestTable& table,
                  const kafka::TopicState& topic);

// Throws `conflict` unless the topic is the ingest's own, and has every record from `next` on.
void check_can_go_on(const Ingest& ingest, const Offsets& next, const kafka::TopicState& topic);

}  // namespace hh
