// The segregator's work: a chunk in, rows grouped by part writer and cell out.
#pragma once

#include <cstdint>
#include <functional>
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
  Batch rows;                 // In the layout's schema. Shares no memory with other writers' rows.

  std::uint32_t row_count() const;
};

// `values_of` gives a key's values, by its index in the schema.
std::vector<CellIndex> find_cells(
    const Layout& layout, std::size_t rows,
    const std::function<std::shared_ptr<arrow::Array>(std::size_t)>& values_of);

// A counting sort by writer, then cell. Fills in the writers' runs and returns the rows in order.
std::vector<std::uint32_t> sort_rows(const std::vector<CellIndex>& cells, std::uint32_t cell_count,
                                     std::span<const std::uint16_t> writer_of_bucket,
                                     std::vector<WriterRows>& writers);

struct Segregated {
  Message<schema::ChunkReport> report;  // Bad text is reported here, not thrown.
  std::uint64_t records = 0;            // As the splitter counted them.
  std::vector<WriterRows> writers;      // None if the chunk is bad.
};

// `writer_of_bucket` has an entry for each bucket of the first key, or just one if there is no key.
// `text` comes from a Buffer, so its padding may be read. Thread-safe.
Segregated segregate(schema::ChunkFormat::Reader format, const Bytes& text, const Layout& layout,
                     std::span<const std::uint16_t> writer_of_bucket);

// The same for rows that are in the layout's schema already.
Segregated segregate(const Batch& rows, const Layout& layout,
                     std::span<const std::uint16_t> writer_of_bucket);

}  // namespace hh
