// Cap'n Proto 0.9 counts on reversed == candidates, which clang withholds since P2468.
#pragma once

#include <kj/string.h>

#if defined(__cpp_impl_three_way_comparison)
namespace kj {
inline bool operator==(const char* a, const StringPtr& b) { return b.operator==(StringPtr(a)); }
inline bool operator!=(const char* a, const StringPtr& b) { return !(a == b); }
}  // namespace kj
#endif
