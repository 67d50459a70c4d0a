// The publisher's side of reading files: what is in them, and chunks that end at record ends.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "hippos/input_options.hpp"
#include "runtime/base/message.hpp"
#include "runtime/input/target.hpp"
#include "runtime/model/types/arrow_bridge.hpp"
#include "schema/input.capnp.h"

namespace hh {

constexpr std::size_t max_chunk_bytes = 128 * mib;

// A record boundary in the input. What `offset` and `line` count is up to the reader.
struct InputPosition {
  std::size_t file = 0;
  std::uint64_t offset = 0;
  std::uint64_t line = 0;
  std::size_t reader = 0;  // There is one for each family of formats, and `file` is among its own.

  auto operator<=>(const InputPosition& other) const {
    return std::tie(reader, file, offset) <=> std::tie(other.reader, other.file, other.offset);
  }
};

struct Chunk {
  InputPosition start;
  std::uint64_t input_bytes = 0;  // Its share of Input::total_bytes().
  Message<schema::ChunkFormat> format;
  Bytes text;  // Or an Arrow stream.
};

void validate_options(const InputOptions& options);  // Throws `invalid`.

// Blocks on files, so it runs on a worker. Not thread-safe: one call at a time.
class Input {
 public:
  // `paths` are files, folders, globs or "-". The input is matched to the target's table; with
  // none, a schema is inferred from a sample, with column ids from 1.
  static std::unique_ptr<Input> open(const std::vector<std::string>& paths,
                                     const InputOptions& options, const Target& target);
  virtual ~Input() = default;

  // Starts again for a table that someone else has just created or altered.
  virtual void match(const Target& target) = 0;

  virtual const Schema& schema() const = 0;
  virtual Batch sample() = 0;  // Rows from all over the input, in schema().
  virtual std::uint64_t total_bytes() const = 0;

  virtual std::optional<Chunk> next() = 0;
  virtual InputPosition position() const = 0;     // Where next() continues.
  virtual void seek(InputPosition position) = 0;  // To an earlier position(); {} is the start.

  // Takes the segregator's report on the chunk from `start`, in any order, and perhaps twice.
  // Throws `invalid` with the file, line and column if the chunk is bad. Returns false if a guess
  // proved wrong: all rows so far are void, and revise() must follow.
  virtual bool accept(InputPosition start, const Message<schema::ChunkReport>& report) = 0;
  // After the last report: false if the whole input calls for other guesses, as for accept().
  virtual bool confirm() = 0;
  // Corrects the guesses and schema(), and goes back to the start.
  virtual void revise() = 0;

  // Identifies the input's bytes and the options that give them meaning, whatever the chunk size
  // and the files' names. Reads whatever next() has not.
  virtual std::string digest() = 0;
  virtual std::vector<std::string> formats() const = 0;  // Such as "CSV (gzip)", each once.

  // With --rejects: each counts once, however often it was read.
  virtual std::uint64_t rejected_rows() const = 0;
  virtual void save_rejects() = 0;

  virtual Notation notation() const = 0;  // What the rows so far, and the options, have shown.
  virtual std::vector<std::string> notes() const = 0;  // What was guessed, for the user.
};

}  // namespace hh
