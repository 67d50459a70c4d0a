#include "runtime/meta/catalog/envelope.hpp"

#include "runtime/base/checksum.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/little_endian.hpp"

namespace hh {
namespace {

constexpr std::string_view envelope_magic = "HHMD";
constexpr std::size_t format_offset = 4;
constexpr std::size_t crc_offset = 20;

}  // namespace

Bytes seal(std::uint64_t type_id, const Bytes& message, std::uint32_t format) {
  std::string envelope(envelope_magic);
  append_number(envelope, format);
  append_number(envelope, type_id);
  append_number(envelope, static_cast<std::uint32_t>(message.size()));
  append_number(envelope, crc32c(message.view(), crc32c(envelope)));
  envelope += message.view();
  return Bytes::copy_of(envelope);
}

Bytes unseal(std::uint64_t type_id, const Bytes& envelope) {
  const std::string_view view = envelope.view();
  if (view.size() < envelope_header_bytes || !view.starts_with(envelope_magic) ||
      number_at<std::uint32_t>(view, 16) != view.size() - envelope_header_bytes ||
      envelope_crc(envelope) !=
          crc32c(view.substr(envelope_header_bytes), crc32c(view.substr(0, crc_offset)))) {
    fail(Code::corrupt, "a metadata record is damaged");
  }
  if (claims_newer_format(envelope)) {
    fail(Code::unsupported, "metadata format {} is newer than this node's {}; upgrade the node",
         envelope_format(envelope), metadata_format);
  }
  if (number_at<std::uint64_t>(view, 8) != type_id) {
    fail(Code::corrupt, "a metadata record is of the wrong kind");
  }
  return envelope.slice(envelope_header_bytes);
}

std::uint32_t envelope_crc(const Bytes& envelope) {
  return number_at<std::uint32_t>(envelope.view(), crc_offset);
}

std::uint32_t envelope_format(const Bytes& header) {
  return number_at<std::uint32_t>(header.view(), format_offset);
}

bool claims_newer_format(const Bytes& header) { return envelope_format(header) > metadata_format; }

}  // namespace hh
