// Runs the fuzz targets without libFuzzer, on the inputs that it has found.
#include "test/fuzz/targets.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <doctest/doctest.h>

#include <map>
#include <memory>

namespace hh::fuzz {
namespace {

std::map<std::string, std::string> corpus_of(const Target& target) {
  const std::string path = HH_CORPORA "/" + std::string(target.name) + ".tar.xz";
  const std::unique_ptr<archive, int (*)(archive*)> tar(archive_read_new(), archive_read_free);
  archive_read_support_filter_xz(tar.get());
  archive_read_support_format_tar(tar.get());
  REQUIRE(archive_read_open_filename(tar.get(), path.c_str(), 4096) == ARCHIVE_OK);
  std::map<std::string, std::string> inputs;
  for (archive_entry* entry = nullptr; archive_read_next_header(tar.get(), &entry) == ARCHIVE_OK;) {
    std::string& input = inputs[archive_entry_pathname(entry)];
    input.resize(archive_entry_size(entry));
    REQUIRE(archive_read_data(tar.get(), input.data(), input.size()) == std::ssize(input));
  }
  REQUIRE(archive_errno(tar.get()) == 0);
  return inputs;
}

}  // namespace

TEST_CASE("each parser takes its first sample, and takes or refuses each input of its corpus") {
  for (const Target& target : targets()) {
    INFO(std::string(target.name));
    CHECK(target.accepts(target.samples().front()));
    std::map<bool, int> outcomes;
    for (const auto& input : corpus_of(target)) {
      INFO(input.first);
      ++outcomes[target.accepts(input.second)];
    }
    CHECK(outcomes[true] > 0);
    CHECK(outcomes[false] > 0);
  }
}

}  // namespace hh::fuzz
