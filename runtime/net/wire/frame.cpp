#include "runtime/net/wire/frame.hpp"

#include "runtime/base/checksum.hpp"
#include "runtime/base/little_endian.hpp"
#include "runtime/base/text.hpp"
#include "schema/wire.capnp.h"

namespace hh {
namespace {

constexpr std::string_view frame_magic = "HH";

std::uint32_t seed_of(FrameKind kind) { return crc32c({reinterpret_cast<const char*>(&kind), 1}); }

void append_frame(std::vector<char>& out, FrameKind kind,
                  const std::vector<std::string_view>& payload) {
  std::uint32_t length = 0;
  std::uint32_t crc = seed_of(kind);
  for (const std::string_view piece : payload) {
    length += piece.size();
    crc = crc32c(piece, crc);
  }
  std::string header(frame_magic);
  append_number(header, wire_version);
  append_number(header, kind);
  append_number(header, length);
  append_number(header, crc);
  out.insert(out.end(), header.begin(), header.end());
  for (const std::string_view piece : payload) out.insert(out.end(), piece.begin(), piece.end());
}

std::string_view take_front(std::string_view& input, std::size_t most) {
  const std::string_view front = input.substr(0, most);
  input.remove_prefix(front.size());
  return front;
}

}  // namespace

std::size_t Packet::attachment_size() const {
  std::size_t size = 0;
  for (const Bytes& piece : attachment) size += piece.size();
  return size;
}

Bytes Packet::joined_attachment() const {
  if (attachment.size() == 1) return attachment.front();
  Buffer joined(attachment_size());
  char* next = joined.data();
  for (const Bytes& piece : attachment) next += piece.view().copy(next, piece.size());
  return std::move(joined).freeze();
}

Packet failure_packet(const Error& error) {
  const auto fill = [&](wire::Failure::Builder out) {
    out.setCode(raw(error.code()));
    out.setMessage(error.what());
  };
  return {Message<wire::Failure>::build(fill).bytes(), {}};
}

Error failure_from(const Packet& packet) {
  const Message<wire::Failure> failure(packet.body);
  return {static_cast<Code>(failure.get().getCode()), text_of(failure.get().getMessage())};
}

void FrameWriter::push(Parcel parcel) {
  Queued queued{parcel.kind, {}, {}};
  append_number(queued.opening, parcel.request);
  append_number(queued.opening, parcel.method);
  append_number(queued.opening, static_cast<std::uint32_t>(parcel.packet.body.size()));
  append_number(queued.opening, static_cast<std::uint32_t>(parcel.packet.attachment_size()));
  queued_bytes_ += parcel.packet.size();
  queued.pieces.push_back(std::move(parcel.packet.body));
  for (Bytes& piece : parcel.packet.attachment) queued.pieces.push_back(std::move(piece));
  std::erase_if(queued.pieces, [](const Bytes& piece) { return piece.empty(); });
  parcels_.push_back(std::move(queued));
}

void FrameWriter::push_heartbeat() { parcels_.push_back({FrameKind::heartbeat, {}, {}}); }

void FrameWriter::write_frame(std::vector<char>& out) {
  Queued& next = parcels_.front();
  if (next.kind != FrameKind::data) {
    append_frame(out, std::exchange(next.kind, FrameKind::data), {next.opening});
  } else {
    std::vector<std::string_view> payload;
    std::size_t room = max_frame_bytes;
    for (auto piece = next.pieces.begin(); piece != next.pieces.end() && room > 0; ++piece) {
      payload.push_back(piece->view().substr(0, room));
      room -= payload.back().size();
    }
    append_frame(out, FrameKind::data, payload);
    queued_bytes_ -= max_frame_bytes - room;
    for (const std::string_view written : payload) {
      next.pieces.front() = next.pieces.front().slice(written.size());
      if (next.pieces.front().empty()) next.pieces.pop_front();
    }
  }
  if (next.pieces.empty()) parcels_.pop_front();
}

std::optional<Parcel> FrameReader::read(std::string_view& input) {
  while (!input.empty()) {
    if (header_.size() < header_bytes) {
      header_ += take_front(input, header_bytes - header_.size());
      if (header_.size() < header_bytes) break;
      begin_frame();
    }
    take_payload(take_front(input, payload_left_));
    if (payload_left_ > 0) break;

    if (crc_ != number_at<std::uint32_t>(header_, 8)) fail(Code::corrupt, "a frame is damaged");
    header_.clear();
    if (kind_ < FrameKind::data) open_parcel();
    if (parcel_ && filled_ == body_.size() + attachment_.size()) {
      parcel_->packet = {std::move(body_).freeze(), {std::move(attachment_).freeze()}};
      return std::exchange(parcel_, std::nullopt);
    }
  }
  return std::nullopt;
}

void FrameReader::begin_frame() {
  if (!header_.starts_with(frame_magic)) fail(Code::corrupt, "the peer does not speak in frames");
  const auto version = number_at<std::uint8_t>(header_, 2);
  if (version == 0) fail(Code::corrupt, "a frame is damaged");
  if (version > wire_version) {
    // Either end may come to show this.
    fail(Code::unsupported,
         "protocol {0} is newer than protocol {1}; upgrade the program that speaks {1}", version,
         wire_version);
  }
  kind_ = number_at<FrameKind>(header_, 3);
  payload_left_ = number_at<std::uint32_t>(header_, 4);
  crc_ = seed_of(kind_);
  bool fits = false;
  if (kind_ < FrameKind::data) {
    fits = !parcel_ && payload_left_ == opening_bytes;
  } else if (kind_ == FrameKind::data) {
    fits = parcel_ && payload_left_ <= max_frame_bytes &&
           payload_left_ <= body_.size() + attachment_.size() - filled_;
  } else if (kind_ == FrameKind::heartbeat) {
    fits = payload_left_ == 0;
  }
  if (!fits) {
    fail(Code::corrupt, "unexpected frame of kind {} and {} bytes", raw(kind_), payload_left_);
  }
}

void FrameReader::take_payload(std::string_view bytes) {
  crc_ = crc32c(bytes, crc_);
  payload_left_ -= bytes.size();
  if (kind_ != FrameKind::data) {
    opening_ += bytes;
    return;
  }
  if (filled_ < body_.size()) {
    const std::string_view for_body = take_front(bytes, body_.size() - filled_);
    filled_ += for_body.copy(body_.data() + filled_, for_body.size());
  }
  if (!bytes.empty()) {
    filled_ += bytes.copy(attachment_.data() + (filled_ - body_.size()), bytes.size());
  }
}

void FrameReader::open_parcel() {
  const std::size_t body_size = number_at<std::uint32_t>(opening_, 16);
  const std::size_t attachment_size = number_at<std::uint32_t>(opening_, 20);
  if (body_size + attachment_size > max_packet_bytes_) {
    fail(Code::invalid, "a message of {} is over the limit of {}",
         format_size(body_size + attachment_size), format_size(max_packet_bytes_));
  }
  parcel_ = Parcel{
      kind_, number_at<std::uint64_t>(opening_, 0), number_at<std::uint64_t>(opening_, 8), {}};
  opening_.clear();
  body_ = Buffer(body_size);
  attachment_ = Buffer(attachment_size);
  filled_ = 0;
}

}  // namespace hh
