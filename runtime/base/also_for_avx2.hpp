#pragma once

// Also compiles a function for AVX2 and AVX-512; the loader picks the best that the processor has.
// It picks before ThreadSanitizer has started, which that does not survive.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define HH_ALSO_FOR_AVX2 [[gnu::target_clones("arch=x86-64-v4", "avx2", "default")]]
#else
#define HH_ALSO_FOR_AVX2
#endif
