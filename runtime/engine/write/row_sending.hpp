// The step after parsing: rows go to the part writers of their attempt.
#pragma once

#include "runtime/engine/write/attempt.hpp"
#include "runtime/input/segregate.hpp"
#include "runtime/net/wire/peers.hpp"

namespace hh {

// So little may well be a whole append. It is left uncut, and written by one node as one part.
constexpr std::size_t most_uncut_bytes = mib;

// How an attempt's rows are cut up, and who gets them. Thread-safe.
class RowSender {
 public:
  // `uncut_writer` gets them all, unless it is null.
  RowSender(Peers& peers, const Attempt& attempt, const Member* uncut_writer);

  // For segregate().
  const Layout& grid() const { return uncut_writer_ != nullptr ? uncut_ : attempt_.grid; }
  std::span<const std::uint16_t> writer_of_bucket() const;

  // Ready once the writers have taken them.
  std::vector<Future<Answer<wire::Rows>>> send(const Segregated& rows) const;

 private:
  Peers& peers_;
  const Attempt& attempt_;
  const Member* uncut_writer_;
  Layout uncut_;
};

}  // namespace hh
