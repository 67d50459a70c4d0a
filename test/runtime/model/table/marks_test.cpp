#include "runtime/model/table/marks.hpp"

#include <doctest/doctest.h>

#include "runtime/base/error.hpp"

namespace hh {
namespace {

using Rows = std::vector<std::uint32_t>;

const PartId part = PartId::parse("0123456789abcdef0123456789abcdef");

Mark mark(std::uint64_t version, const Rows& rows) {
  return {part, 0, Version{version}, RowBitmap(rows)};
}

}  // namespace

TEST_CASE("a bitmap gives a block's rows, counted from the block's start") {
  const RowBitmap rows(Rows{70'000, 9, 10, 19, 20, UINT32_MAX});
  CHECK(rows.within(10, 10) == Rows{0, 9});
  CHECK(rows.within(21, 69'979).empty());
  CHECK(rows.within(UINT32_MAX, 5) == Rows{0});
  CHECK(rows.within(std::uint64_t{UINT32_MAX} + 10, 5).empty());
}

TEST_CASE("a bitmap is stored in Roaring's portable format") {
  // The cookie, one container with the key 0 and two values, its offset, and the values.
  const std::string stored("\x3a\x30\0\0\1\0\0\0\0\0\1\0\x10\0\0\0\3\0\x09\0", 20);
  CHECK(RowBitmap(Rows{3, 9}).bytes() == stored);
  CHECK(RowBitmap::parse(stored).within(0, 10) == Rows{3, 9});
  CHECK(RowBitmap::parse(RowBitmap().bytes()).empty());
  CHECK_THROWS_AS(RowBitmap::parse(stored.substr(0, 19)), Error);
}

TEST_CASE("marks are merged for each version, and no row may be marked twice") {
  const std::vector<Mark> merged = merged_marks({mark(5, {1}), mark(4, {7}), mark(5, {2})});
  REQUIRE(merged.size() == 2);
  CHECK(merged[1].rows.within(0, 10) == Rows{1, 2});
  const MarkVersions versions(merged, part);
  CHECK(versions.of(7) == Version{4});
  CHECK(versions.of(2) == Version{5});
  CHECK(versions.of(3) == Version{});
  CHECK_THROWS_AS(merged_marks({mark(5, {1, 2}), mark(5, {2})}), Error);
}

}  // namespace hh
