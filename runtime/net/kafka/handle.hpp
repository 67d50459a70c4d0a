// One of librdkafka's clients, and its errors in our terms.
#pragma once

#include <mutex>

#include "runtime/net/kafka/kafka.hpp"
#include "runtime/net/kafka/newer_calls.hpp"

namespace hh::kafka {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// Thread-safe. Destroying it blocks until the library's threads have ended.
class Handle {
 public:
  Handle(rd_kafka_type_t type, const Settings& settings);

  rd_kafka_t* get() const { return client_.get(); }
  void serve_callbacks() const { rd_kafka_poll(get(), 0); }

  // Throws unless `code` is no error.
  void check(rd_kafka_resp_err_t code, const char* detail = nullptr);
  void check(const rd_kafka_error_t* error);

 private:
  static void note_trouble(rd_kafka_t*, int code, const char* reason, void* self);

  const std::string brokers_;
  std::mutex mutex_;
  // A call only times out. Why it did, such as a wrong password, comes by a callback.
  std::string last_trouble_;
  Owned<rd_kafka_t> client_{nullptr, rd_kafka_destroy};
};

std::unique_ptr<Admin> make_admin(const Settings& settings);
std::unique_ptr<Consumer> make_consumer(Settings settings, const std::string& topic, Offsets from);

}  // namespace hh::kafka
