// ORC files name time zones. A small system has none, and Debian 13 lacks the older names, such as
// US/Pacific. The programs then use those of pytz, which pip installs beside the package.
#include <cstdlib>
#include <filesystem>

// Before main, while there is one thread and the environment can be changed.
extern "C" [[gnu::constructor]] void hh_find_time_zones() {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (fs::exists("/usr/share/zoneinfo/US/Pacific", ignored)) return;
  const auto programs = fs::read_symlink("/proc/self/exe", ignored).parent_path();
  const auto zones = programs.parent_path().parent_path() / "pytz/zoneinfo";
  if (fs::exists(zones, ignored)) setenv("TZDIR", zones.c_str(), /*replace=*/0);
}
