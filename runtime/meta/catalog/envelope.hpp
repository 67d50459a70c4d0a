// What surrounds every stored Cap'n Proto message, on disk and in ZooKeeper. Little-endian:
//
//   "HHMD"  format version u32  root struct's type id u64  size u32  CRC32C u32  message
//
// The checksum covers everything but itself. Every format keeps this header and checksum, or older
// programs would take its files for damaged ones. docs/reference/compatibility.md says when the
// version rises.
#pragma once

#include <capnp/generated-header-support.h>

#include "runtime/base/message.hpp"

namespace hh {

// A record is written as format 1 unless it has what format 2 added, which
// docs/reference/compatibility.md lists.
constexpr std::uint32_t metadata_format = 2;
constexpr std::size_t envelope_header_bytes = 24;

Bytes seal(std::uint64_t type_id, const Bytes& message, std::uint32_t format = 1);
Bytes unseal(std::uint64_t type_id, const Bytes& envelope);  // Throws `corrupt` or `unsupported`.
std::uint32_t envelope_crc(const Bytes& envelope);           // Of one that is known to be sound.
std::uint32_t envelope_format(const Bytes& header);
bool claims_newer_format(const Bytes& header);  // Damage may look so too.

template <class T, class Fill>
Bytes seal(Fill&& fill, std::uint32_t format = 1) {
  return seal(capnp::typeId<T>(), Message<T>::build(fill).bytes(), format);
}

template <class T>
Message<T> unseal(const Bytes& envelope) {
  return Message<T>(unseal(capnp::typeId<T>(), envelope));
}

}  // namespace hh
