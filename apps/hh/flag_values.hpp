// The syntax of flags' values. A mistake is thrown as UsageError.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hh::cli {

// Ends the program with status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A flag and the text that the user gave it.
struct FlagValue {
  std::string_view flag;
  std::string_view text;

  // Decimal only: CLI11 would read 010 as 8, and -1 as the largest number.
  std::uint64_t number(std::uint64_t least, std::uint64_t most) const;
  std::uint64_t size() const;  // "65536", "64k", "2MiB"; units are powers of 1,024.
  bool is_on() const;          // "on" or "off".
  char character() const;      // Also "tab" and "\t".

  std::string file_content() const;  // Of the file that it names.

  // Split at commas. A name in double quotes may hold commas, and "" for a quote.
  std::vector<std::string> names() const;
  // NAME=VALUE,... A comma inside a type, as in decimal(15,2) or map<string,date>, does not split.
  std::vector<std::pair<std::string, std::string>> pairs() const;

  [[noreturn]] void refuse(std::string_view wanted) const;
};

// Lengths of time as users write them: 90s, 30m, 12h, 7d, 2w, and 0.
std::uint64_t seconds_in(FlagValue value);
std::string format_duration(std::uint64_t seconds);

}  // namespace hh::cli
