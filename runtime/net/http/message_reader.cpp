// The only file that includes Boost.Beast, which is slow to compile.
#include "runtime/net/http/message_reader.hpp"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <cstring>
#include <limits>
#include <variant>
#include <vector>

#include "runtime/base/bytes.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh::http {
namespace {

namespace beast = boost::beast;
using Text = beast::string_view;
using Failure = beast::error_code;

// What the parser has found so far.
struct Parsed {
  MessageHead head;
  bool head_done = false;
  std::span<char> room;        // Where body bytes go.
  std::uint64_t body_due = 0;  // Bytes that are known to come next and to be all body.
};

template <bool is_request>
class Parser final : public beast::http::basic_parser<is_request> {
 public:
  Parser(Parsed& parsed, std::size_t header_bytes) : parsed_(parsed) {
    this->header_limit(static_cast<std::uint32_t>(header_bytes));
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
  }

 private:
  void on_request_impl(beast::http::verb, Text method, Text target, int version,
                       Failure&) override {
    parsed_.head = {.method = method, .target = target, .version = version};
  }
  void on_response_impl(int status, Text, int version, Failure&) override {
    parsed_.head = {.status = status, .version = version};
  }
  void on_field_impl(beast::http::field, Text name, Text value, Failure&) override {
    if (parsed_.head_done) return;  // A trailer.
    const auto [entry, added] = parsed_.head.headers.try_emplace(fold_case(name), value);
    if (!added) entry->second.append(", ").append(value);
  }
  void on_header_impl(Failure&) override { parsed_.head_done = true; }
  void on_body_init_impl(const boost::optional<std::uint64_t>& length, Failure&) override {
    parsed_.body_due = length.value_or(0);
  }
  void on_chunk_header_impl(std::uint64_t size, Text, Failure&) override {
    parsed_.body_due = size;
  }
  std::size_t on_body_impl(Text body, Failure&) override { return take(body); }
  std::size_t on_chunk_body_impl(std::uint64_t, Text body, Failure&) override { return take(body); }
  void on_finish_impl(Failure&) override {}

  std::size_t take(Text body) {
    const std::size_t size = std::min(body.size(), parsed_.room.size());
    if (body.data() != parsed_.room.data()) std::memcpy(parsed_.room.data(), body.data(), size);
    parsed_.room = parsed_.room.subspan(size);
    parsed_.body_due -= std::min<std::uint64_t>(size, parsed_.body_due);
    return size;
  }

  Parsed& parsed_;
};

}  // namespace

class MessageReader::State {
 public:
  State(Side side, std::size_t header_bytes, Source source)
      : side_(side),
        header_bytes_(header_bytes),
        source_(std::move(source)),
        storage_(header_bytes),
        parser_(std::in_place_index<0>, parsed_, header_bytes) {}

  std::optional<MessageHead> read_head() {
    parsed_ = {};
    if (side_ == Side::requests) {
      parser_.emplace<0>(parsed_, header_bytes_);
    } else {
      parser_.emplace<1>(parsed_, header_bytes_);
    }
    if (input_.empty() && !fill()) return std::nullopt;
    // What is plainly not HTTP, such as a TLS handshake, would never bring the head's end.
    if (std::isupper(static_cast<unsigned char>(input_.front())) == 0) {
      malformed("it does not start as HTTP does");
    }
    while (input_.find("\r\n\r\n") == std::string_view::npos) {
      if (!fill()) cut_short();
    }
    parse_buffered();
    if (!parsed_.head_done) malformed("its head is incomplete");
    std::visit(
        [&](auto& parser) {
          parsed_.head.keep_alive = parser.keep_alive();
          if (const auto length = parser.content_length()) parsed_.head.content_length = *length;
          // Guessing where such a body ends would turn the rest of it into another request.
          if (parsed_.head.headers.contains("transfer-encoding") && !parser.chunked()) {
            malformed("its Transfer-Encoding is not chunked");
          }
        },
        parser_);
    return std::move(parsed_.head);
  }

  std::size_t read_body(std::span<char> into) {
    parsed_.room = into;
    while (!done() && parsed_.room.size() == into.size()) {
      const auto direct = std::min<std::uint64_t>(parsed_.body_due, into.size());
      if (input_.empty() && direct >= storage_.size()) {
        const std::size_t size = source_(into.first(direct));
        if (size == 0) cut_short();
        parse({into.data(), size});
      } else if (!parse_buffered() && !done() && !fill()) {
        Failure failure;
        std::visit([&](auto& parser) { parser.put_eof(failure); }, parser_);
        if (failure) cut_short();
      }
    }
    return into.size() - parsed_.room.size();
  }

  bool has_buffered_input() const { return !input_.empty(); }

 private:
  bool done() const {
    return std::visit([](const auto& parser) { return parser.is_done(); }, parser_);
  }

  std::size_t parse(std::string_view bytes) {
    Failure failure;
    const boost::asio::const_buffer buffer(bytes.data(), bytes.size());
    const auto used =
        std::visit([&](auto& parser) { return parser.put(buffer, failure); }, parser_);
    if (failure && failure != beast::http::error::need_more) malformed(failure.message());
    return used;
  }

  bool parse_buffered() {
    const std::size_t used = input_.empty() ? 0 : parse(input_);
    input_.remove_prefix(used);
    return used > 0;
  }

  bool fill() {
    const std::size_t kept = input_.size();
    if (kept == storage_.size()) {
      malformed(fmt::format("its headers are longer than {}", format_size(header_bytes_)));
    }
    if (kept > 0) std::memmove(storage_.data(), input_.data(), kept);
    input_ = {storage_.data(), kept};
    input_ = {storage_.data(), kept + source_(std::span(storage_).subspan(kept))};
    return input_.size() > kept;
  }

  [[noreturn]] void malformed(std::string_view reason) const {
    if (side_ == Side::requests) fail(Code::invalid, "malformed HTTP request: {}", reason);
    fail(Code::unavailable, "malformed HTTP response: {}", reason);
  }
  [[noreturn]] static void cut_short() {
    fail(Code::unavailable, "the connection closed in the middle of a message");
  }

  Side side_;
  std::size_t header_bytes_;
  Source source_;
  std::vector<char> storage_;
  std::string_view input_;  // Read but not yet parsed.
  Parsed parsed_;
  std::variant<Parser<true>, Parser<false>> parser_;
};

MessageReader::MessageReader(Side side, std::size_t header_bytes, Source source)
    : state_(std::make_unique<State>(side, header_bytes, std::move(source))) {}
MessageReader::~MessageReader() = default;

std::optional<MessageHead> MessageReader::read_head() { return state_->read_head(); }
std::size_t MessageReader::read_body(std::span<char> into) { return state_->read_body(into); }
bool MessageReader::has_buffered_input() const { return state_->has_buffered_input(); }

std::optional<std::string> MessageReader::read_whole_body(std::size_t limit) {
  std::string body;
  std::size_t size = 0;
  while (size <= limit) {
    if (size == body.size()) body.resize(std::min(std::max(2 * size, 4 * kib), limit + 1));
    const std::size_t more = read_body(std::span(body).subspan(size));
    if (more == 0) {
      body.resize(size);
      return body;
    }
    size += more;
  }
  return std::nullopt;
}

}  // namespace hh::http
