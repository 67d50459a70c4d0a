#include "runtime/client/python_command.hpp"

#include <filesystem>

#include "runtime/client/local_home.hpp"

namespace hh {
namespace {

// As -m does, but it also looks where Meson installed the package, which not every Python does.
constexpr const char* run_module = R"(
import glob, importlib.util, runpy, sys
try:
    prefix, module = sys.argv.pop(1), sys.argv.pop(1)
    if not importlib.util.find_spec("hippos"):
        sys.path += glob.glob(glob.escape(prefix) + "/lib*/python3*/*-packages")
    for name in ("hippos", "pyarrow", "duckdb"):
        if not importlib.util.find_spec(name):
            sys.exit(f"hh: {sys.executable} has no {name} package; install it, or set HH_PYTHON")
    runpy.run_module(module, run_name="__main__", alter_sys=True)
except KeyboardInterrupt:
    sys.exit("hh: interrupted")
)";

std::string find_python(const std::filesystem::path& programs) {
  if (auto chosen = environment_variable("HH_PYTHON"); !chosen.empty()) return chosen;
  // As when Meson's prefix is a virtual environment.
  if (const auto beside = programs / "python3"; std::filesystem::exists(beside)) return beside;
  // A wheel has them in PREFIX/lib/python3.X/site-packages/hippos/bin.
  const auto above = programs.parent_path().parent_path().parent_path();
  if (const auto own = above.parent_path().parent_path() / "bin" / above.filename();
      above.filename().string().starts_with("python3") && std::filesystem::exists(own)) {
    return own;
  }
  const bool is_in_checkout = std::filesystem::exists(above / "connectors/python/hippos") &&
                              std::filesystem::exists(above / ".venv/bin/python");
  return is_in_checkout ? above / ".venv/bin/python" : "python3";
}

}  // namespace

std::vector<std::string> python_command(const std::string& module) {
  const auto programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  // Without -P, it would import modules from the current folder.
  return {find_python(programs), "-P", "-c", run_module, programs.parent_path(), module};
}

}  // namespace hh
