#include "runtime/async/allowance.hpp"

#include "runtime/base/bytes.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {

Allowance::Claim Allowance::claim(std::size_t bytes) const {
  constexpr std::size_t small_bytes = 64 * kib;
  if (bytes <= small_bytes) return {};
  const std::size_t before = used_->fetch_add(bytes);
  Claim claim(nullptr, [used = used_, bytes](void*) { *used -= bytes; });
  if (before > 0 && before + bytes > limit_) {
    fail(Code::busy,
         "the node is busy: rows from other clients fill its receive-buffer of {}; try again later",
         format_size(limit_));
  }
  return claim;
}

}  // namespace hh
