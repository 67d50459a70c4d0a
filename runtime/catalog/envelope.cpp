#include "runtime/catalog/envelope.hpp"

#include "runtime/base/checksum.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/little_endian.hpp"

namespace hh {
namespace {

constexpr std::string_view envelope_magic = "HHMD";
constexpr std::size_t crc_offset = 20;
constexpr std::size_t message_offset = 24;

}  // namespace

Bytes seal(std::uint64_t type_id, const Bytes& message) {
  std::string envelope(envelope_magic);
  append_number(envelope, metadata_format);
  append_number(envelope, type_id);
  append_number(envelope, static_cast<std::uint32_t>(message.size()));
  append_number(envelope, crc32c(message.view(), crc32c(envelope)));
  envelope += message.view();
  return Bytes::copy_of(envelope);
}

Bytes unseal(std::uint64_t type_id, const Bytes& envelope) {
  const std::string_view view = envelope.view();
  if (view.size() < message_offset || !view.starts_with(envelope_magic) ||
      number_at<std::uint32_t>(view, 16) != view.size() - message_offset ||
      envelope_crc(envelope) !=
          crc32c(view.substr(message_offset), crc32c(view.substr(0, crc_offset)))) {
    fail(Code::corrupt, "a metadata record is damaged");
  }
  if (const auto format = number_at<std::uint32_t>(view, 4); format > metadata_format) {
    fail(Code::unsupported, "metadata has format {}, and this version reads up to {}; upgrade it",
         format, metadata_format);
  }
  if (number_at<std::uint64_t>(view, 8) != type_id) {
    fail(Code::corrupt, "a metadata record is of the wrong kind");
  }
  return envelope.slice(message_offset);
}

std::uint32_t envelope_crc(const Bytes& envelope) {
  return number_at<std::uint32_t>(envelope.view(), crc_offset);
}

}  // namespace hh
