// What Input asks of each family of formats: CSV, JSON, and Parquet with Arrow.
#pragma once

#include <functional>

#include "runtime/input/input.hpp"
#include "runtime/input/source/input_file.hpp"

namespace hh {

// Takes a row that cannot be read: where it starts, its text, and the error that it would be.
using Reject =
    std::function<void(InputPosition start, std::string_view row, const std::string& reason)>;

// The methods mean what Input's do. Only CSV goes by guesses that a report can overturn. read() and
// accept() may throw Outgrown, except for a row that `reject` can take.
class Reader {
 public:
  virtual ~Reader() = default;

  virtual void match(const Target& target) = 0;  // Comes before any other call.
  virtual const Schema& schema() const = 0;
  virtual Batch sample() = 0;
  virtual std::uint64_t total_bytes() const = 0;
  virtual std::vector<std::string> notes() const = 0;

  // The chunk from `at`, which moves to its end. Nothing after the last, or if revise() is due.
  virtual std::optional<Chunk> read(InputPosition& at, const Reject& reject) = 0;

  virtual bool accept(InputPosition /*start*/, schema::ChunkReport::Reader /*report*/) {
    return true;
  }
  virtual Notation notation() const { return {}; }
  virtual bool awaits_revision() const { return false; }
  virtual bool confirm() { return true; }
  virtual void revise() {}
};

using InputFiles = std::vector<InputFile*>;

inline std::uint64_t size_of(const InputFiles& files) {
  std::uint64_t total = 0;
  for (const InputFile* file : files) total += file->source.size();
  return total;
}

// The files and the options must outlive the reader.
std::unique_ptr<Reader> make_csv_reader(const InputFiles& files, const InputOptions& options);
std::unique_ptr<Reader> make_json_reader(const InputFiles& files, const InputOptions& options);
std::unique_ptr<Reader> make_columnar_reader(const InputFiles& files, const InputOptions& options);

}  // namespace hh
