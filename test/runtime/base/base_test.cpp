#include <doctest/doctest.h>

#include "runtime/base/checksum.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/ids.hpp"
#include "runtime/base/text.hpp"

namespace hh {

TEST_CASE("crc32c gives the standard check value, whole or in pieces") {
  CHECK(crc32c("123456789") == 0xe3069283);
  CHECK(crc32c("6789", crc32c("12345")) == 0xe3069283);
}

TEST_CASE("ids survive text, and other text is refused") {
  const PartId id{1, 0xfedcba9876543210};
  CHECK(id.hex() == "0000000000000001fedcba9876543210");
  CHECK(PartId::parse(id.hex()) == id);
  CHECK_THROWS_AS(PartId::parse("../../../../../../../../../etc/x"), Error);
}

TEST_CASE("quoted text cannot drive a terminal or break JSON") {
  CHECK(in_quotes("a\x1b[0m\xff\xc3\xa9") == "'a\\x1b[0m\\xff\xc3\xa9'");
  CHECK(in_quotes(std::string(1000, 'x')).size() < 210);
}

TEST_CASE("counts and sizes read well") {
  CHECK(format_count(999) == "999");
  CHECK(format_count(1234567) == "1,234,567");
  CHECK(format_size(1536) == "1.5 KiB");
}

}  // namespace hh
