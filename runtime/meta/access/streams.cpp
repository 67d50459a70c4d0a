#include "runtime/meta/access/streams.hpp"

#include "runtime/model/table/codec.hpp"

namespace hh {

Offsets Ingest::next_after(const StreamPosition& stored, std::size_t partitions) const {
  Offsets next = stored == replaces ? start : stored.offsets;
  next.resize(std::max(next.size(), partitions));
  return next;
}

void encode(const Topic& topic, schema::Topic::Builder out) {
  out.setName(topic.name);
  out.setBrokerName(topic.broker_name);
  encode_all(topic.schema.columns, out.initColumns(topic.schema.columns.size()));
  encode_texts(topic.shared_with, out.initSharedWith(topic.shared_with.size()));
}

Topic decode(schema::Topic::Reader in) {
  Topic topic{text_of(in.getName()), text_of(in.getBrokerName())};
  for (const auto column : in.getColumns()) topic.schema.columns.push_back(decode(column));
  for (const auto project : in.getSharedWith()) topic.shared_with.insert(text_of(project));
  return topic;
}

void encode(const Ingest& ingest, schema::Ingest::Builder out) {
  out.setName(ingest.name);
  encode(ingest.table, out.initTable());
  out.setRejects(ingest.rejects);
  out.setTopic(ingest.topic);
  out.setBrokers(ingest.brokers);
  out.setSettings(as_data(ingest.settings));
  out.setSource(ingest.source);
  encode_numbers(ingest.start, out.initStart(ingest.start.size()));
  encode(ingest.replaces, out.initReplaces());
  out.setIntervalMs(ingest.interval_ms);
  out.setPaused(ingest.paused);

  const RecordOptions& options = ingest.options;
  out.setFormat(options.format);
  encode_texts(options.columns, out.initColumns(options.columns.size()));
  out.setDelimiter(options.delimiter);
  out.setDecimalMark(options.decimal_mark.value_or(0));
  out.setDateFormat({options.date_format.c_str(), options.date_format.size()});
  encode_texts(options.nulls, out.initNulls(options.nulls.size()));
  out.setTicksPerSecond(options.ticks_per_second);
  out.setIgnoreUnknown(options.ignore_unknown);
}

Ingest decode(schema::Ingest::Reader in) {
  RecordOptions options{.format = decode(in.getFormat()),
                        .columns = decode_texts(in.getColumns()),
                        .delimiter = static_cast<char>(in.getDelimiter()),
                        .date_format = text_of(in.getDateFormat()),
                        .nulls = decode_texts(in.getNulls()),
                        .ticks_per_second = in.getTicksPerSecond(),
                        .ignore_unknown = in.getIgnoreUnknown()};
  if (in.getDecimalMark() != 0) options.decimal_mark = static_cast<char>(in.getDecimalMark());
  return {.name = text_of(in.getName()),
          .table = decode_id<TableId>(in.getTable()),
          .rejects = text_of(in.getRejects()),
          .topic = text_of(in.getTopic()),
          .brokers = text_of(in.getBrokers()),
          .settings = std::string(view_of(in.getSettings())),
          .source = text_of(in.getSource()),
          .start = decode_numbers<std::int64_t>(in.getStart()),
          .replaces = decode(in.getReplaces()),
          .interval_ms = in.getIntervalMs(),
          .paused = in.getPaused(),
          .options = std::move(options)};
}

}  // namespace hh
