// The segregator's work: a chunk in, rows grouped by part writer and cell out.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/base/message.hpp"
#include "runtime/input/cells.hpp"
#include "schema/input.capnp.h"

namespace hh {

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
