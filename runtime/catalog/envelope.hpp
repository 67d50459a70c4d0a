// What surrounds every stored Cap'n Proto message, on disk and in ZooKeeper. Little-endian:
//
//   "HHMD"  format version u32  root struct's type id u64  size u32  CRC32C u32  message
//
// The checksum covers everything but itself. The format version rises only when an older program
// would misread the message; adding a field that it may ignore needs no new version.
#pragma once

#include <capnp/generated-header-support.h>

#include "runtime/base/message.hpp"

namespace hh {

constexpr std::uint32_t metadata_format = 1;

Bytes seal(std::uint64_t type_id, const Bytes& message);
Bytes unseal(std::uint64_t type_id, const Bytes& envelope);  // Throws `corrupt` or `unsupported`.
std::uint32_t envelope_crc(const Bytes& envelope);           // Of one that is known to be sound.

template <class T, class Fill>
Bytes seal(Fill&& fill) {
  return seal(capnp::typeId<T>(), Message<T>::build(fill).bytes());
}

template <class T>
Message<T> unseal(const Bytes& envelope) {
  return Message<T>(unseal(capnp::typeId<T>(), envelope));
}

}  // namespace hh
