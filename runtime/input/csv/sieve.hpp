// For --rejects: tells a CSV file's bad records from the rest, so that nodes see only good ones.
#pragma once

#include "runtime/input/csv/csv_file.hpp"
#include "runtime/input/input.hpp"

namespace hh::csv {

class Sieve {
 public:
  enum class Mesh : std::uint8_t { flaws, flaws_and_misfits };

  // Good records, or else one bad one. With their line ends.
  struct Piece {
    Bytes text;
    std::optional<Problem> problem;
  };

  Sieve(File& file, Mesh mesh) : file_(file), mesh_(mesh) {}

  // A record with broken quotes ends with the line on which they open, so that one stray quote
  // costs one row. Good records take up to `size` bytes, unless one alone has more.
  Piece next(InputPosition at, const Format& format, std::size_t size);

 private:
  static constexpr std::size_t least_window = 512;

  File& file_;
  Mesh mesh_;
  std::size_t window_ = 64 * kib;  // Small after a bad record, since what follows it is read again.
};

// The good records in about `size` bytes from `at`, which is at each bad one while `reject` has it.
Bytes sift(File& file, InputPosition& at, const Format& format, std::size_t size,
           const std::function<void(std::string_view row, const Problem&)>& reject);

}  // namespace hh::csv
