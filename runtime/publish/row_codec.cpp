#include "runtime/publish/row_codec.hpp"

#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include "runtime/types/piece_stream.hpp"

namespace hh {

std::vector<Bytes> encode_rows(const arrow::RecordBatch& rows) {
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  options.use_threads = false;
  PieceStream stream;
  check(arrow::ipc::SerializeRecordBatch(rows, options, &stream));
  return stream.take();
}

Batch decode_rows(const std::shared_ptr<arrow::Schema>& schema, const Bytes& bytes) {
  auto options = arrow::ipc::IpcReadOptions::Defaults();
  options.use_threads = false;
  const arrow::ipc::DictionaryMemo no_dictionaries;
  arrow::io::BufferReader reader(to_arrow(bytes));
  Batch rows = unwrap(arrow::ipc::ReadRecordBatch(schema, &no_dictionaries, options, &reader),
                      Code::corrupt);
  check(rows->Validate(), Code::corrupt);
  return rows;
}

}  // namespace hh
