#include "runtime/net/http/connection.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <system_error>
#include <vector>

#include "runtime/base/bytes.hpp"
#include "runtime/base/error.hpp"

namespace hh::http {
namespace {

constexpr std::size_t tls_piece_bytes = 64 * kib;

void require_transient_errno() {
  if (errno == EAGAIN || errno == EINTR) return;
  fail(Code::unavailable, "the connection broke: {}", std::generic_category().message(errno));
}

}  // namespace

bool Connection::peer_starts_tls(Millis timeout) const {
  constexpr char handshake_record = 0x16;
  char first = 0;
  return !wait_for(socket_.get(), POLLIN, timeout, cancel_) ||
         recv(socket_.get(), &first, 1, MSG_PEEK) != 1 || first == handshake_record;
}

void Connection::start_tls(tls::Session session, Millis timeout) {
  const Deadline deadline(timeout);
  tls_ = std::move(session);
  while (true) {
    bool done = false;
    try {
      done = tls_->shake_hands();
    } catch (const Error&) {
      flush_tls(Millis(0));  // The alert tells the peer why.
      throw;
    }
    flush_tls(deadline.left());
    if (done) return;
    if (deadline.passed() || !feed_tls(deadline.left()) || socket_ended_) {
      fail(Code::unavailable, "it did not finish the TLS handshake");
    }
  }
}

bool Connection::feed_tls(Millis timeout) {
  if (!wait_for(socket_.get(), POLLIN, timeout, cancel_)) return false;
  std::array<char, tls_piece_bytes> bytes;
  const std::size_t size = read_socket(bytes, timeout);
  socket_ended_ = size == 0;
  tls_->receive({bytes.data(), size});
  return true;
}

void Connection::flush_tls(Millis stall) {
  std::vector<char> bytes;
  tls_->move_output_to(bytes);
  write_socket(std::array{std::string_view(bytes.data(), bytes.size())}, stall);
}

bool Connection::wait_readable(Millis timeout) {
  if (!tls_) return wait_for(socket_.get(), POLLIN, timeout, cancel_);
  const Deadline deadline(timeout);
  for (bool late = false; !tls_->readable() && !socket_ended_; late = deadline.passed()) {
    if (late || !feed_tls(deadline.left())) return false;
  }
  return true;
}

// An end with no notice from TLS is taken as any other, since HTTP marks its messages' ends.
std::size_t Connection::read_some(std::span<char> into, Millis timeout) {
  if (!tls_) return read_socket(into, timeout);
  if (!wait_readable(timeout)) fail(Code::unavailable, "the peer sent nothing in time");
  return tls_->read(into);
}

void Connection::write(std::span<const std::string_view> pieces, Millis stall) {
  if (!tls_) return write_socket(pieces, stall);
  std::size_t unflushed = 0;
  for (const std::string_view piece : pieces) {
    for (std::size_t at = 0; at < piece.size(); at += tls_piece_bytes) {
      const std::string_view next = piece.substr(at, tls_piece_bytes);
      tls_->write(next);
      unflushed += next.size();
      if (unflushed < tls_piece_bytes) continue;
      flush_tls(stall);
      unflushed = 0;
    }
  }
  flush_tls(stall);
}

std::size_t Connection::read_socket(std::span<char> into, Millis timeout) {
  const Deadline deadline(timeout);
  while (true) {
    const auto size = recv(socket_.get(), into.data(), into.size(), 0);
    if (size >= 0) return static_cast<std::size_t>(size);
    require_transient_errno();
    if (!wait_for(socket_.get(), POLLIN, deadline.left(), cancel_)) {
      fail(Code::unavailable, "the peer sent nothing in time");
    }
  }
}

void Connection::write_socket(std::span<const std::string_view> pieces, Millis stall) {
  std::vector<iovec> vectors;
  vectors.reserve(pieces.size());
  for (const auto piece : pieces) {
    if (!piece.empty()) vectors.push_back({const_cast<char*>(piece.data()), piece.size()});
  }
  std::span left(vectors);
  while (!left.empty()) {
    const msghdr message{.msg_iov = left.data(),
                         .msg_iovlen = std::min<std::size_t>(left.size(), IOV_MAX)};
    const auto result = sendmsg(socket_.get(), &message, MSG_NOSIGNAL);
    if (result < 0) {
      require_transient_errno();
      if (!wait_for(socket_.get(), POLLOUT, stall, cancel_)) {
        fail(Code::unavailable, "the peer took nothing for {} ms", stall.count());
      }
      continue;
    }
    auto sent = static_cast<std::size_t>(result);
    for (; !left.empty() && sent >= left[0].iov_len; left = left.subspan(1)) {
      sent -= left[0].iov_len;
    }
    if (sent > 0) left[0] = {static_cast<char*>(left[0].iov_base) + sent, left[0].iov_len - sent};
  }
}

bool Connection::peer_closed(Millis wait) const { return wait_for(socket_.get(), POLLRDHUP, wait); }

void Connection::close_writing() {
  if (tls_) {
    std::vector<char> notice;
    tls_->close();
    tls_->move_output_to(notice);
    send(socket_.get(), notice.data(), notice.size(), MSG_NOSIGNAL);
  }
  shutdown(socket_.get(), SHUT_WR);
}

void Connection::drain(Millis timeout) {
  const Deadline deadline(timeout);
  std::array<char, 16 * kib> discarded;
  while (wait_for(socket_.get(), POLLIN, deadline.left(), cancel_) &&
         recv(socket_.get(), discarded.data(), discarded.size(), 0) > 0 && !deadline.passed()) {
  }
}

}  // namespace hh::http
