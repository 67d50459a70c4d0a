// Packets as frames on a byte stream. All numbers are little-endian.
//
//   frame:  "HH"  version u8  kind u8  length u32  CRC32C of kind and payload u32  payload
//
// A packet is one opening frame (a request, reply or failure) whose payload is
//
//   request id u64   method u64   body size u32   attachment size u32
//
// and then `data` frames with the body followed by the attachment. Heartbeats are empty and may
// come between any two frames.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "runtime/base/error.hpp"
#include "runtime/base/message.hpp"

namespace hh {

// A Cap'n Proto message, and bulk bytes that travel beside it without being copied into it.
struct Packet {
  Bytes body;
  std::vector<Bytes> attachment;  // In pieces; one that has crossed the network is in one.

  std::size_t attachment_size() const;
  std::size_t size() const { return body.size() + attachment_size(); }
  Bytes joined_attachment() const;
};

Packet failure_packet(const Error& error);
Error failure_from(const Packet& packet);

constexpr std::uint8_t wire_version = 1;
constexpr std::size_t max_frame_bytes = 256 * kib;

enum class FrameKind : std::uint8_t { request, reply, failure, data, heartbeat };

struct Parcel {
  FrameKind kind = FrameKind::request;
  std::uint64_t request = 0;
  std::uint64_t method = 0;  // The request struct's Cap'n Proto type id.
  Packet packet;
};

class FrameWriter {
 public:
  void push(Parcel parcel);
  void push_heartbeat();

  bool empty() const { return parcels_.empty(); }
  std::size_t queued_bytes() const { return queued_bytes_; }
  void write_frame(std::vector<char>& out);  // Appends the next one; there must be one.

 private:
  struct Queued {
    FrameKind kind;
    std::string opening;
    std::deque<Bytes> pieces;
  };

  std::deque<Queued> parcels_;
  std::size_t queued_bytes_ = 0;
};

class FrameReader {
 public:
  explicit FrameReader(std::size_t max_packet_bytes) : max_packet_bytes_(max_packet_bytes) {}
  void allow(std::size_t max_packet_bytes) { max_packet_bytes_ = max_packet_bytes; }

  // Consumes `input` up to the end of the next packet, or all of it. Throws on a malformed or
  // oversized frame, after which the stream is useless.
  std::optional<Parcel> read(std::string_view& input);

 private:
  static constexpr std::size_t header_bytes = 12;
  static constexpr std::size_t opening_bytes = 24;

  void begin_frame();
  void take_payload(std::string_view bytes);
  void open_parcel();

  std::size_t max_packet_bytes_;
  std::string header_;
  FrameKind kind_ = FrameKind::heartbeat;
  std::size_t payload_left_ = 0;
  std::uint32_t crc_ = 0;

  std::string opening_;
  std::optional<Parcel> parcel_;
  Buffer body_;
  Buffer attachment_;
  std::size_t filled_ = 0;
};

}  // namespace hh
