#include "runtime/input/arrow/arrow_chunk.hpp"

#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include "runtime/model/types/ipc_options.hpp"

namespace hh {

Chunk arrow_chunk(InputPosition start, std::uint64_t input_bytes,
                  const arrow::RecordBatchVector& batches, const Schema& schema) {
  const auto stream = unwrap(arrow::io::BufferOutputStream::Create());
  const auto writer =
      unwrap(arrow::ipc::MakeStreamWriter(stream, to_arrow(schema), ipc_write_options()));
  for (const Batch& rows : batches) check(writer->WriteRecordBatch(*rows));
  check(writer->Close());
  return {start, input_bytes,
          Message<schema::ChunkFormat>::build([](auto format) { format.setArrow(); }),
          from_arrow(unwrap(stream->Finish()))};
}

Batch concatenate(const arrow::RecordBatchVector& batches, const Schema& schema) {
  if (batches.empty()) return unwrap(arrow::RecordBatch::MakeEmpty(to_arrow(schema)));
  return batches.size() == 1 ? batches.front() : unwrap(arrow::ConcatenateRecordBatches(batches));
}

std::size_t size_in_chunk(const arrow::RecordBatch& rows) {
  std::int64_t size = 0;
  check(arrow::ipc::GetRecordBatchSize(rows, ipc_write_options(), &size));
  return static_cast<std::size_t>(size);
}

}  // namespace hh
