// It uses librdkafka's simple consumer, since the other needs the right to use a group.
#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/net/kafka/handle.hpp"

namespace hh::kafka {
namespace {

constexpr std::size_t most_messages_a_read = 16'384;
constexpr std::size_t piece_bytes = 2 * mib;

std::optional<std::string_view> bytes_at(const void* data, std::size_t size) {
  if (data == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(data), size);
}

class SimpleConsumer final : public Consumer {
 public:
  SimpleConsumer(const Settings& settings, const std::string& topic, Offsets from)
      : handle_(RD_KAFKA_CONSUMER, settings),
        queue_(rd_kafka_queue_new(handle_.get()), rd_kafka_queue_destroy),
        topic_(rd_kafka_topic_new(handle_.get(), topic.c_str(), nullptr), rd_kafka_topic_destroy),
        next_(std::move(from)) {
    if (!topic_) handle_.check(rd_kafka_last_error());
    for (std::int32_t partition = 0; partition < std::ssize(next_); ++partition)
      rd_kafka_consume_start_queue(topic_.get(), partition, next_[partition], queue_.get());
  }

  ~SimpleConsumer() override {
    for (std::int32_t partition = 0; partition < std::ssize(next_); ++partition)
      rd_kafka_consume_stop(topic_.get(), partition);
  }

  void read(Duration patience, const Take& take) override {
    handle_.serve_callbacks();
    const auto count = rd_kafka_consume_batch_queue(
        queue_.get(), static_cast<int>(patience.count()), messages_.data(), messages_.size());
    if (count < 0) handle_.check(rd_kafka_last_error());
    const std::span messages(messages_.data(), count);
    const std::shared_ptr<void> destroy(
        nullptr, [&](void*) { std::ranges::for_each(messages, rd_kafka_message_destroy); });

    std::vector<StreamRecord> records;
    std::size_t bytes = 0;
    for (const rd_kafka_message_t* message : messages) {
      if (!note_offset(*message)) continue;
      records.push_back(
          {message->partition, message->offset, rd_kafka_message_timestamp(message, nullptr),
           bytes_at(message->key, message->key_len), bytes_at(message->payload, message->len)});
      bytes += message->len;
      if (bytes < piece_bytes) continue;
      take(records);
      records.clear();
      bytes = 0;
    }
    if (!records.empty()) take(records);
  }

  const Offsets& next() const override { return next_; }

 private:
  // Says whether it is a record.
  bool note_offset(const rd_kafka_message_t& message) {
    const bool is_end = message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (!is_end && message.err != RD_KAFKA_RESP_ERR_NO_ERROR)
      handle_.check(message.err, rd_kafka_message_errstr(&message));
    std::int64_t& next = next_.at(message.partition);
    if (message.offset < next) return false;
    next = message.offset + (is_end ? 0 : 1);
    return !is_end;
  }

  Handle handle_;
  const Owned<rd_kafka_queue_t> queue_;
  const Owned<rd_kafka_topic_t> topic_;
  Offsets next_;
  std::vector<rd_kafka_message_t*> messages_{most_messages_a_read};
};

}  // namespace

std::unique_ptr<Consumer> make_consumer(Settings settings, const std::string& topic, Offsets from) {
  settings["auto.offset.reset"] = "error";
  settings["isolation.level"] = "read_committed";
  settings["enable.auto.commit"] = "false";
  settings["enable.auto.offset.store"] = "false";
  settings["enable.partition.eof"] = "true";
  settings["check.crcs"] = "true";
  settings["queued.max.messages.kbytes"] = "16384";
  settings["fetch.max.bytes"] = "8388608";
  settings["fetch.queue.backoff.ms"] = "5";  // By default, it rests for a second once it is ahead.
  return std::make_unique<SimpleConsumer>(settings, topic, std::move(from));
}

}  // namespace hh::kafka
