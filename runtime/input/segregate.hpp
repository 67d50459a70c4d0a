// The segregator's work: a chunk in, rows grouped by part writer and cell out.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/base/message.hpp"
#include "runtime/model/table/layout.hpp"
#include "runtime/model/types/arrow_bridge.hpp"
#include "schema/input.capnp.h"

namespace hh {

// Sorting a chunk's rows by part writer and cell.
struct CellRun {
  CellIndex cell = 0;
  std::uint32_t rows = 0;
};

struct WriterRows {
  std::uint16_t writer = 0;
  std::vector<CellRun> runs;  // They cover `rows` in order. A cell's rows keep the input's order.
  Batch rows;                 // In the layout's schema. A slice of one batch for all writers.

  std::uint32_t row_count() const;
};

struct Segregated {
  Message<schema::ChunkReport> report;  // Bad text is reported here, not thrown.
  std::uint64_t records = 0;            // As the splitter counted them.
  std::vector<WriterRows> writers;      // None if the chunk is bad.
};

// `writer_of_bucket` has an entry for each bucket of the first key, or just one if there is no key.
// `text` comes from a Buffer, so its padding may be read. Thread-safe.
// With `first_number`, the rows get one more column, which numbers them in the input's order.
Segregated segregate(schema::ChunkFormat::Reader format, const Bytes& text, const Layout& layout,
                     std::span<const std::uint16_t> writer_of_bucket,
                     std::optional<std::int64_t> first_number = {});

// The same for rows that are in the layout's schema already.
Segregated segregate(const Batch& given, const Layout& layout,
                     std::span<const std::uint16_t> writer_of_bucket,
                     std::optional<std::int64_t> first_number = {});

}  // namespace hh
