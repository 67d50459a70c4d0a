// Debian's libarchive and Expat call this, which glibc has only since 2.36.
#include <sys/random.h>

#include <cerrno>
#include <cstdlib>

extern "C" void arc4random_buf(void* buffer, size_t size) noexcept {
  for (size_t filled = 0; filled < size;) {
    const ssize_t more = getrandom(static_cast<char*>(buffer) + filled, size - filled, 0);
    if (more < 0 && errno != EINTR) std::abort();  // As glibc's does.
    if (more > 0) filled += more;
  }
}
