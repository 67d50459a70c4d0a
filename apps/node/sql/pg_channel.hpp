// Messages of PostgreSQL's protocol, version 3: a type byte, a length that counts itself, and a
// body. Numbers are big-endian, and names end with a NUL.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "apps/node/sql/sql_error.hpp"
#include "runtime/base/bytes.hpp"
#include "runtime/base/little_endian.hpp"
#include "runtime/net/http/connection.hpp"

namespace hh::pg {

constexpr std::size_t most_message_bytes = 4 * mib;

// Drivers know this error, and prepare the statement again.
constexpr std::string_view changed_columns_message = "cached plan must not change result type";

template <class Number>
void put(std::string& out, Number number) {
  const std::string_view bytes = bytes_of(number);
  out.append(bytes.rbegin(), bytes.rend());
}
inline void put_name(std::string& out, std::string_view name) {
  out.append(name.substr(0, name.find('\0'))).push_back('\0');
}

// Leaves room for a length, and fills that in with the bytes that `fill` adds, plus `extra`.
template <class Fill>
void put_with_length(std::string& out, std::size_t extra, Fill fill) {
  const std::size_t at = out.size();
  out.append(sizeof(std::uint32_t), '\0');
  fill();
  const auto length = static_cast<std::uint32_t>(out.size() - at - sizeof(std::uint32_t) + extra);
  std::ranges::reverse_copy(bytes_of(length), &out[at]);
}

// Reads a message's body from its start.
class Fields {
 public:
  explicit Fields(std::string_view body) : rest_(body) {}

  std::string_view bytes(std::size_t size);
  std::string name();  // It must be UTF-8.
  template <class Number>
  Number number() {
    std::array<char, sizeof(Number)> reversed{};
    std::ranges::reverse_copy(bytes(sizeof(Number)), reversed.begin());
    return load_as<Number>(reversed.data());
  }
  template <class Number>
  std::vector<Number> numbers() {  // After their count.
    std::vector<Number> all(number<std::uint16_t>());
    for (Number& each : all) each = number<Number>();
    return all;
  }

 private:
  std::string_view rest_;
};

// Thrown when nothing more can be sent to the client.
struct ClientGone : std::exception {};

class Channel {
 public:
  struct Message {
    char type = 0;
    std::string body;
  };

  // `patience` limits the time for which a message that has begun may stall, either way.
  Channel(http::Connection connection, http::Millis patience)
      : connection_(std::move(connection)), patience_(patience) {}

  http::Connection& connection() { return connection_; }

  // These two read no byte beyond the message, which may be followed by TLS.
  std::string receive_untyped(const http::Deadline& deadline);
  std::string receive_password(const http::Deadline& deadline);
  Message receive(http::Millis longest_idle);

  // Messages wait for flush(), or until there are many. `fill` gets the text to add the body to.
  template <class Fill>
  void send(char type, Fill fill) {
    constexpr std::size_t enough_bytes = 64 * kib;
    const std::size_t before = out_.size();
    try {
      out_ += type;
      put_with_length(out_, sizeof(std::uint32_t), [&] { fill(out_); });
    } catch (...) {
      out_.resize(before);
      throw;
    }
    if (out_.size() >= enough_bytes) flush();
  }
  void send(char type) {
    send(type, [](std::string&) {});
  }
  void send_error(const SqlError& error, std::string_view severity);
  void flush();

 private:
  std::string take(std::size_t size, const http::Deadline& deadline, bool may_read_ahead);
  std::string take_body(std::size_t most_bytes, const http::Deadline& deadline,
                        bool may_read_ahead);

  http::Connection connection_;
  const http::Millis patience_;
  std::string in_;
  std::string out_;
};

}  // namespace hh::pg
