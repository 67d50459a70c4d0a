// Keeps the fuzz targets working without libFuzzer, on their samples and small changes to them.
#include "test/fuzz/targets.hpp"

#include <doctest/doctest.h>

#include <random>

namespace hh::fuzz {

TEST_CASE("each parser takes its first sample, and takes or refuses any change to a sample") {
  std::mt19937 chance(1);
  for (const Target& target : targets()) {
    INFO(std::string(target.name));
    const std::vector<std::string> samples = target.samples();
    CHECK(target.accepts(samples.front()));
    int refused = 0;
    for (int round = 0; round < 500; ++round) {
      std::string input = samples[chance() % samples.size()];
      input[chance() % input.size()] = static_cast<char>(chance());
      if (round % 4 == 0) input.resize(chance() % input.size());
      refused += target.accepts(input) ? 0 : 1;
    }
    CHECK(refused > 0);
  }
}

}  // namespace hh::fuzz
