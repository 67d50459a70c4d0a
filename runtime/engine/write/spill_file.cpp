#include "runtime/engine/write/spill_file.hpp"

#include <arrow/record_batch.h>

#include "runtime/base/checksum.hpp"
#include "runtime/engine/write/row_codec.hpp"
#include "runtime/net/wire/packet.hpp"

namespace hh {

SpilledRows SpillFile::append(const arrow::RecordBatch& rows) {
  const Bytes bytes = Packet{{}, encode_rows(rows)}.joined_attachment();
  const ByteRange range{size, bytes.size()};
  file->write(range.offset, bytes.view());
  size = range.end();
  return {file, range, crc32c(bytes.view()), static_cast<std::size_t>(rows.num_rows())};
}

Batch SpilledRows::load(const std::shared_ptr<arrow::Schema>& schema) const {
  const Bytes bytes = file->read(range);
  if (crc32c(bytes.view()) != crc) fail(Code::io, "the disk damaged rows spilled to it");
  return decode_rows(schema, bytes);
}

}  // namespace hh
