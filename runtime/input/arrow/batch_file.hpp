// A Parquet, ORC or Arrow file's record batches, in the file's own types.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <vector>

#include "runtime/input/source/input_file.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

class BatchDecoder;

// All methods throw with the file's name: `invalid` if it is damaged or cut short, and `busy` if
// memory runs out.
class BatchFile {
 public:
  explicit BatchFile(InputFile& file);
  BatchFile(const BatchFile&) = delete;
  BatchFile& operator=(const BatchFile&) = delete;
  ~BatchFile();

  const arrow::Schema& schema() const;
  // The rows that seek() reaches without reading those before. The first is 0.
  std::vector<std::uint64_t> entry_rows() const;

  std::uint64_t row() const { return row_; }
  void seek(std::uint64_t row);
  // Up to `most_rows` from row(), which stays. Null at the end.
  Batch peek(std::int64_t most_rows);
  void skip(std::int64_t rows);  // Of those that peek() gave.

  std::uint64_t bytes_done() const;  // Roughly, before row().

 private:
  void start_before(std::uint64_t row);
  bool fill();
  Batch decode_more();
  void make_room();

  Source& source_;
  std::unique_ptr<BatchDecoder> decoder_;
  std::uint64_t row_ = 0;
  std::uint64_t decoded_rows_ = 0;            // Where the decoder is, which may be before row().
  std::uint64_t allowance_bytes_ = 32 * mib;  // For decoding one batch.
  std::uint64_t crowded_row_ = 0;             // The last at which a batch was over the allowance.
  bool must_restart_ = false;
  Batch rest_;  // Of the last batch that was decoded, from row().
};

}  // namespace hh
