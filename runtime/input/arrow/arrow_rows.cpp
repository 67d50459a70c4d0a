#include "runtime/input/arrow/arrow_rows.hpp"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "runtime/base/text.hpp"
#include "runtime/model/types/arrow_ipc.hpp"

namespace hh {
namespace {

constexpr std::size_t max_batches = 4096;

bool fits(const arrow::DataType& given, Type type) {
  if (type.kind != Kind::timestamptz) return given.Equals(to_arrow(type));
  // Any zone names the same instants.
  const auto* timestamp = dynamic_cast<const arrow::TimestampType*>(&given);
  return timestamp != nullptr && timestamp->unit() == arrow::TimeUnit::MICRO &&
         !timestamp->timezone().empty();
}

void check_columns(const arrow::Schema& given, const Schema& schema) {
  if (given.num_fields() != std::ssize(schema.columns)) {
    fail(Code::invalid, "the rows have {} columns, not {}", given.num_fields(),
         schema.columns.size());
  }
  for (int i = 0; i < given.num_fields(); ++i) {
    const arrow::Field& field = *given.field(i);
    const Column& column = schema.columns[i];
    if (fold_case(field.name()) != fold_case(column.name) || !fits(*field.type(), column.type)) {
      fail(Code::invalid, "column {} of the rows must be {} of Arrow type {}, not {} of type {}",
           i + 1, in_quotes(column.name), to_arrow(column.type)->ToString(),
           in_quotes(field.name()), in_quotes(field.type()->ToString()));
    }
  }
}

void check_stream(const arrow::Status& status) {
  if (status.ok()) return;
  fail(Code::invalid, "the rows are not a whole, uncompressed Arrow IPC stream: {}",
       status.IsOutOfMemory() ? "they would have to be expanded" : in_quotes(status.message()));
}

Batch checked(const arrow::RecordBatch& rows, const std::shared_ptr<arrow::Schema>& schema) {
  check_stream(rows.Validate());
  arrow::ArrayDataVector columns;
  for (int i = 0; i < rows.num_columns(); ++i) {
    if (const arrow::Status status = rows.column(i)->ValidateFull(); !status.ok()) {
      fail(Code::invalid, "column {} has a bad value: {}", in_quotes(schema->field(i)->name()),
           in_quotes(status.message()));
    }
    columns.push_back(rows.column_data(i)->Copy());
    columns.back()->type = schema->field(i)->type();
  }
  return arrow::RecordBatch::Make(schema, rows.num_rows(), std::move(columns));
}

}  // namespace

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

Batch read_arrow_rows(const Bytes& stream, const Schema& schema) {
  // Plain rows are read in place, so this stops only compressed ones, which could be of any size.
  static arrow::CappedMemoryPool no_memory(arrow::default_memory_pool(), 0);
  auto options = ipc_read_options();
  options.memory_pool = &no_memory;
  const auto input = std::make_shared<arrow::io::BufferReader>(to_arrow(stream));
  const auto reader = arrow::ipc::RecordBatchStreamReader::Open(input, options);
  check_stream(reader.status());
  check_columns(*(*reader)->schema(), schema);

  const auto arrow_schema = to_arrow(schema);
  arrow::RecordBatchVector batches;
  for (Batch rows; check_stream((*reader)->ReadNext(&rows)), rows;) {
    if (batches.size() == max_batches) {
      fail(Code::invalid, "a request holds at most {} record batches", max_batches);
    }
    batches.push_back(checked(*rows, arrow_schema));
  }
  if (unwrap(input->Tell()) != std::ssize(stream.view())) {
    fail(Code::invalid, "bytes follow the end of the Arrow stream");
  }
  return concatenate(batches, schema);
}

}  // namespace hh
