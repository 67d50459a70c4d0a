// libFuzzer's entry points. HH_FUZZ_TARGET names the target, and the last argument its corpus.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <tuple>

#include "test/fuzz/targets.hpp"

namespace {

const hh::fuzz::Target* target = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const char* name = std::getenv("HH_FUZZ_TARGET");
  const auto& targets = hh::fuzz::targets();
  const auto found =
      std::ranges::find(targets, name != nullptr ? name : "", &hh::fuzz::Target::name);
  if (found == targets.end()) {
    std::ignore = std::fputs("set HH_FUZZ_TARGET to a target in targets.cpp\n", stderr);
    std::exit(2);
  }
  target = &*found;
  int number = 0;
  for (const std::string& sample : target->samples()) {
    std::ofstream(std::string((*argv)[*argc - 1]) + "/sample" + std::to_string(++number)) << sample;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  target->accepts({reinterpret_cast<const char*>(data), size});
  return 0;
}
