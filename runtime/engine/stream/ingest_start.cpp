#include "runtime/engine/stream/ingest_start.hpp"

namespace hh {
namespace {

std::string_view topic_in(std::string_view source) { return source.substr(0, source.find('@')); }

}  // namespace

StreamPosition IngestTable::position_in(const std::string& source) const {
  const auto found = positions.find(source);
  return found == positions.end() ? StreamPosition{} : found->second;
}

Future<IngestTable> read_ingest_table(const Node& node, TableId table) {
  const auto head = co_await node.catalog.head(table);
  if (!head || head->current().is_dropped())
    fail(Code::not_found, "its table has been dropped; undrop that, or drop the ingest");
  const Commit& current = head->current();
  const HistoryRef history = co_await node.histories.load_head(current);
  co_return IngestTable{history->outline(current.version), history->positions(current.version)};
}

void choose_start(Ingest& ingest, StartAt where, const IngestTable& table,
                  const kafka::TopicState& topic) {
  const StreamPosition stored = table.position_in(topic.source);
  Offsets start = where == StartAt::latest ? topic.end : topic.first;
  if (where == StartAt::position && !stored.offsets.empty()) {
    start = stored.offsets;
  } else if (where == StartAt::position) {
    // A mirror of a topic has the same records at other offsets.
    for (const auto& [source, position] : table.positions) {
      if (topic_in(source) != topic_in(topic.source)) continue;
      fail(Code::conflict,
           "the table has taken records from another topic named {}, whose offsets do not hold for "
           "this one; pass --from earliest or --from latest",
           in_quotes(topic_in(source)));
    }
  } else if (where == StartAt::nearest && ingest.source == topic.source) {
    const Offsets next = ingest.next_after(stored, start.size());
    for (std::size_t p = 0; p < start.size(); ++p)
      start[p] = std::min(std::max(next[p], topic.first[p]), topic.end[p]);
  }
  ingest.source = topic.source;
  ingest.start = std::move(start);
  ingest.replaces = stored;
}

void check_can_go_on(const Ingest& ingest, const Offsets& next, const kafka::TopicState& topic) {
  const std::string remedy = fmt::format(
      "nothing was skipped. To go on with what the topic has, run `hh ingest resume {} "
      "--skip-lost`",
      in_quotes(ingest.name));
  if (topic.source != ingest.source)
    fail(Code::conflict, "the topic has been dropped and made again; {}", remedy);
  for (std::size_t p = 0; p < std::min(next.size(), topic.end.size()); ++p) {
    if (next[p] < topic.first[p]) {
      fail(Code::conflict,
           "the brokers have dropped offsets {} to {} of partition {}, which the table has not "
           "taken; {}",
           next[p], topic.first[p] - 1, p, remedy);
    }
    if (next[p] > topic.end[p]) {
      fail(Code::conflict,
           "the table has taken partition {} up to offset {}, but it now ends at {}, so the "
           "brokers have lost records; {}",
           p, next[p], topic.end[p], remedy);
    }
  }
}

}  // namespace hh
