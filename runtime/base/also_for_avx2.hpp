#pragma once

// Compiles a function twice; the loader picks the AVX2 one where the processor has it. It
// picks before ThreadSanitizer has started, which that does not survive.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define HH_ALSO_FOR_AVX2 [[gnu::target_clones("avx2", "default")]]
#else
#define HH_ALSO_FOR_AVX2
#endif
