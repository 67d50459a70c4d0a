// It uses librdkafka's simple consumer, since the other needs the right to use a group.
#include <utility>

#include "runtime/base/error.hpp"
#include "runtime/net/kafka/handle.hpp"

namespace hh::kafka {
namespace {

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

  // The library frees each message as soon as we have copied it, while it is still in the cache.
  void read(Duration patience, const Take& take) override {
    handle_.serve_callbacks();
    const auto on_message = [](rd_kafka_message_t* message, void* self) {
      static_cast<SimpleConsumer*>(self)->keep(*message);
    };
    const Instant end = std::chrono::steady_clock::now() + patience;
    for (Duration left = patience; left > Duration(0) && bytes_.size() < piece_bytes && !fault_;
         left = std::chrono::ceil<Duration>(end - std::chrono::steady_clock::now())) {
      rd_kafka_consume_callback_queue(queue_.get(), static_cast<int>(left.count()), on_message,
                                      this);
    }
    if (fault_) handle_.check(fault_->first, fault_->second.c_str());
    if (records_.empty()) return;

    // Only now do the bytes stay where they are.
    const char* place = bytes_.data();
    for (StreamRecord& record : records_) {
      for (auto* field : {&record.key, &record.value}) {
        if (*field) *field = {std::exchange(place, place + (*field)->size()), (*field)->size()};
      }
    }
    take(records_);
    records_.clear();
    bytes_.clear();
  }

  const Offsets& next() const override { return next_; }

 private:
  // The library calls it, so it must not throw.
  void keep(const rd_kafka_message_t& message) {
    const bool is_end = message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (!is_end && message.err != RD_KAFKA_RESP_ERR_NO_ERROR && !fault_)
      fault_ = {message.err, rd_kafka_message_errstr(&message)};
    if (fault_ || message.offset < next_[message.partition]) return;
    next_[message.partition] = message.offset + (is_end ? 0 : 1);
    if (is_end) return;
    const StreamRecord& record = records_.emplace_back(StreamRecord{
        message.partition, message.offset, rd_kafka_message_timestamp(&message, nullptr),
        bytes_at(message.key, message.key_len), bytes_at(message.payload, message.len)});
    bytes_.append(record.key.value_or("")).append(record.value.value_or(""));
    if (bytes_.size() >= piece_bytes) rd_kafka_yield(handle_.get());
  }

  Handle handle_;
  const Owned<rd_kafka_queue_t> queue_;
  const Owned<rd_kafka_topic_t> topic_;
  Offsets next_;
  std::vector<StreamRecord> records_;
  std::string bytes_;  // Their keys and values, one after another.
  std::optional<std::pair<rd_kafka_resp_err_t, std::string>> fault_;
};

}  // namespace

std::unique_ptr<Consumer> make_consumer(Settings settings, const std::string& topic, Offsets from) {
  settings["auto.offset.reset"] = "error";
  settings["isolation.level"] = "read_committed";
  settings["enable.auto.commit"] = "false";
  settings["enable.auto.offset.store"] = "false";
  settings["enable.partition.eof"] = "true";
  settings["check.crcs"] = "true";
  settings["queued.min.messages"] = "50000";
  settings["queued.max.messages.kbytes"] = "16384";
  settings["fetch.max.bytes"] = "4194304";
  settings["max.partition.fetch.bytes"] = "4194304";
  settings["fetch.queue.backoff.ms"] = "1";  // By default, it rests for a second once it is ahead.
  return std::make_unique<SimpleConsumer>(settings, topic, std::move(from));
}

}  // namespace hh::kafka
