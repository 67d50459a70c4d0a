#include "runtime/engine/write/row_codec.hpp"

#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include "runtime/model/types/ipc_options.hpp"
#include "runtime/model/types/piece_stream.hpp"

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

}  // namespace hh
