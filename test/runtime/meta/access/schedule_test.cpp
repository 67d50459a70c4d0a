#include "runtime/meta/access/schedule.hpp"

#include <doctest/doctest.h>

#include <string>

#include "runtime/model/types/times.hpp"

namespace hh {
namespace {

// From Friday 1 January 2027, unless another time is given.
std::string next_of(const char* schedule, const char* after = "2027-01-01T03:10:44.500") {
  return format_time(next_time_of(schedule, parse_time(after))).substr(0, 19);
}

}  // namespace

TEST_CASE("a schedule gives its next time") {
  CHECK(next_of("* * * * *") == "2027-01-01T03:11:00");
  CHECK(next_of("* * * * * *") == "2027-01-01T03:10:45");
  CHECK(next_of("*/15 * * * *") == "2027-01-01T03:15:00");
  CHECK(next_of("5/20 * * * *") == "2027-01-01T03:25:00");
  CHECK(next_of(" 30  2 * * * ") == "2027-01-02T02:30:00");
  CHECK(next_of("0 1,3-9/4 * * *") == "2027-01-01T07:00:00");
  CHECK(next_of("30 2 * * MON-fri") == "2027-01-04T02:30:00");
  CHECK(next_of("0 0 * * 7") == "2027-01-03T00:00:00");
  CHECK(next_of("0 0 * * sat-sun", "2027-01-02T01:00:00") == "2027-01-03T00:00:00");
  CHECK(next_of("0 0 31 feb,apr,may *") == "2027-05-31T00:00:00");
  CHECK(next_of("0 0 29 2 *") == "2028-02-29T00:00:00");
  CHECK(next_of("@monthly") == "2027-02-01T00:00:00");
}

TEST_CASE("a time that has just come does not come again") {
  CHECK(next_of("@hourly", "2027-12-31T23:00:00") == "2028-01-01T00:00:00");
}

TEST_CASE("with both a day and a weekday either is enough, as in cron") {
  CHECK(next_of("0 0 13 * tue") == "2027-01-05T00:00:00");
  CHECK(next_of("0 0 2 * tue") == "2027-01-02T00:00:00");
  CHECK(next_of("0 0 */2 * wed") == "2027-01-13T00:00:00");
}

TEST_CASE("what is no schedule is refused with its cause") {
  for (const auto& [schedule, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"", "is not a schedule"},
           {"* * * *", "is not a schedule"},
           {"@reboot", "is not a schedule"},
           {"60 * * * *", "for a minute, which is 0 to 59"},
           {"* * 0 * *", "for a day"},
           {"* * * anf *", "for a month"},
           {"1,,2 * * * *", "for a minute"},
           {"*/0 * * * *", "for a step"},
           {"9-1 * * * *", "goes down"},
           {"0 0 30 2 *", "never comes"}}) {
    CHECK_THROWS_WITH(next_of(schedule), doctest::Contains(cause));
  }
}

}  // namespace hh
