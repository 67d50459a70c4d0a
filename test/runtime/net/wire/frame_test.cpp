#include "runtime/net/wire/frame.hpp"

#include <doctest/doctest.h>

#include <random>

namespace hh {
namespace {

Bytes random_bytes(std::mt19937& random, std::size_t size) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return Bytes::copy_of(bytes);
}

std::string drained(FrameWriter& writer) {
  std::vector<char> stream;
  while (!writer.empty()) writer.write_frame(stream);
  return {stream.begin(), stream.end()};
}

}  // namespace

TEST_CASE("packets survive framing, however the stream is cut") {
  std::mt19937 random(7);
  FrameWriter writer;
  std::vector<Packet> packets;
  for (const std::size_t size :
       {0UL, 1UL, max_frame_bytes - 8, max_frame_bytes, 3 * max_frame_bytes + 5}) {
    packets.push_back({random_bytes(random, 8),
                       {random_bytes(random, size), {}, random_bytes(random, size / 3)}});
    writer.push({FrameKind::reply, packets.size(), 99, packets.back()});
    writer.push_heartbeat();
  }
  const std::string stream = drained(writer);
  CHECK(writer.queued_bytes() == 0);

  for (const std::size_t most : {13UL, 5000UL, stream.size()}) {
    FrameReader reader(2 * mib);
    std::size_t received = 0;
    for (std::size_t at = 0; at < stream.size();) {
      std::string_view piece = std::string_view(stream).substr(at, 1 + random() % most);
      at += piece.size();
      while (const auto parcel = reader.read(piece)) {
        const Packet& sent = packets.at(received++);
        CHECK(parcel->request == received);
        CHECK(parcel->packet.body.view() == sent.body.view());
        CHECK((parcel->packet.joined_attachment().view() == sent.joined_attachment().view()));
      }
    }
    CHECK(received == packets.size());
  }
}

TEST_CASE("no flipped bit gives a packet with other contents") {
  FrameWriter writer;
  writer.push({FrameKind::reply, 5, 6, {Bytes::copy_of("the body"), {Bytes::copy_of("rows")}}});
  const std::string stream = drained(writer);
  for (std::size_t bit = 0; bit < 8 * stream.size(); ++bit) {
    std::string damaged = stream;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << (bit % 8)));
    std::string_view input = damaged;
    CAPTURE(bit);
    CHECK_THROWS_AS(FrameReader(kib).read(input), Error);
  }
}

TEST_CASE("a packet over the limit is refused before its bytes come") {
  FrameWriter writer;
  writer.push({FrameKind::request, 1, 1, {Bytes::copy_of(std::string(2 * kib, 'x')), {}}});
  std::vector<char> opening;
  writer.write_frame(opening);
  std::string_view input(opening.data(), opening.size());
  CHECK_THROWS_WITH(FrameReader(kib).read(input), doctest::Contains("over the limit of 1.0 KiB"));
}

}  // namespace hh
