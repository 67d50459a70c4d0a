#include "apps/node/sql/pg_channel.hpp"

#include "runtime/base/text.hpp"

namespace hh::pg {
namespace {

constexpr std::size_t most_stranger_bytes = 10'000;  // As in PostgreSQL.

}  // namespace

std::string_view Fields::bytes(std::size_t size) {
  if (size > rest_.size()) fail_sql("08P01", "a message is shorter than its fields");
  return std::exchange(rest_, rest_.substr(size)).substr(0, size);
}

std::string Fields::name() {
  std::string text(bytes(rest_.find('\0')));
  bytes(1);
  if (!is_utf8(text)) fail_sql("22021", "{} is not UTF-8", in_quotes(text));
  return text;
}

std::string Channel::take(std::size_t size, const http::Deadline& deadline, bool may_read_ahead) {
  std::array<char, 16 * kib> piece;
  while (in_.size() < size) {
    const std::size_t wanted =
        may_read_ahead ? piece.size() : std::min(piece.size(), size - in_.size());
    std::size_t count = 0;
    try {
      if (!deadline.passed())
        count = connection_.read_some({piece.data(), wanted}, deadline.left());
    } catch (const Error&) {
      throw ClientGone();
    }
    if (count == 0) throw ClientGone();
    in_.append(piece.data(), count);
  }
  std::string taken = in_.substr(0, size);
  in_.erase(0, size);
  return taken;
}

std::string Channel::take_body(std::size_t most_bytes, const http::Deadline& deadline,
                               bool may_read_ahead) {
  constexpr std::uint32_t length_bytes = 4;
  const auto length = Fields(take(length_bytes, deadline, may_read_ahead)).number<std::uint32_t>();
  if (length < length_bytes || length - length_bytes > most_bytes) {
    fail_sql("08P01", "a message of {} is over the limit of {}, or this is no PostgreSQL client",
             format_size(length), format_size(most_bytes));
  }
  return take(length - length_bytes, deadline, may_read_ahead);
}

std::string Channel::receive_untyped(const http::Deadline& deadline) {
  return take_body(most_stranger_bytes, deadline, false);
}

std::string Channel::receive_password(const http::Deadline& deadline) {
  if (take(1, deadline, false) != "p") fail_sql("08P01", "a password was to come next");
  return Fields(receive_untyped(deadline)).name();
}

Channel::Message Channel::receive(http::Millis longest_idle) {
  const char type = take(1, http::Deadline(longest_idle), true).front();
  return {type, take_body(most_message_bytes, http::Deadline(patience_), true)};
}

void Channel::send_error(const SqlError& error, std::string_view severity) {
  send('E', [&](std::string& out) {
    put_name(out += 'S', severity);
    put_name(out += 'V', severity);
    put_name(out += 'C', error.state());
    put_name(out += 'M', error.what());
    if (error.what() == changed_columns_message) put_name(out += 'R', "RevalidateCachedQuery");
    out += '\0';
  });
}

void Channel::flush() {
  try {
    if (!out_.empty()) connection_.write(out_, patience_);
  } catch (const Error&) {
    throw ClientGone();
  }
  out_.clear();
  if (out_.capacity() > mib) out_.shrink_to_fit();
}

}  // namespace hh::pg
