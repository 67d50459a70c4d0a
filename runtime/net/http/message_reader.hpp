#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace hh::http {

// The start line and headers of a request or a response.
struct MessageHead {
  std::string method;
  std::string target;
  int status = 0;
  int version = 0;  // 11 for HTTP/1.1.
  bool keep_alive = false;
  std::optional<std::uint64_t> content_length;
  std::map<std::string, std::string, std::less<>> headers;  // Names in lower case.
};

// Parses the messages of one connection. Malformed requests throw `invalid`; malformed responses
// and messages that are cut short throw `unavailable`.
class MessageReader {
 public:
  enum class Side : std::uint8_t { requests, responses };
  // Reads at least one byte, or returns 0 at the end.
  using Source = std::function<std::size_t(std::span<char>)>;

  MessageReader(Side side, std::size_t header_bytes, Source source);
  ~MessageReader();

  // Nothing if the peer closed between messages.
  std::optional<MessageHead> read_head();
  // At least one byte, or 0 at the body's end. Large reads go straight from the source to `into`.
  std::size_t read_body(std::span<char> into);
  // Nothing if the body is longer than `limit`.
  std::optional<std::string> read_whole_body(std::size_t limit);
  bool has_buffered_input() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace hh::http
