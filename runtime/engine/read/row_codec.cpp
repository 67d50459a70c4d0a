#include "runtime/engine/read/row_codec.hpp"

#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include "runtime/base/checksum.hpp"
#include "runtime/model/types/arrow_ipc.hpp"
#include "runtime/net/wire/frame.hpp"

namespace hh {

std::vector<Bytes> encode_rows(const arrow::RecordBatch& rows) {
  const auto options = ipc_write_options();
  PieceStream stream;
  check(arrow::ipc::SerializeRecordBatch(rows, options, &stream));
  return stream.take();
}

Batch decode_rows(const std::shared_ptr<arrow::Schema>& schema, const Bytes& bytes) {
  const auto options = ipc_read_options();
  const arrow::ipc::DictionaryMemo no_dictionaries;
  arrow::io::BufferReader reader(to_arrow(bytes));
  Batch rows = unwrap(arrow::ipc::ReadRecordBatch(schema, &no_dictionaries, options, &reader),
                      Code::corrupt);
  check(rows->Validate(), Code::corrupt);
  return rows;
}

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
