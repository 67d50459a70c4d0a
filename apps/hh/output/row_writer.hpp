// The formats of `hh scan`; docs/reference/types.md gives their rules.
#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <string_view>

namespace hh::cli {

// A writer that is destroyed before finish() does not end its output as if it were complete.
class RowWriter {
 public:
  using Sink = std::function<void(std::string_view)>;
  using Schema = std::shared_ptr<arrow::Schema>;
  struct Target {
    Sink sink;
    bool is_terminal = false;  // Control characters are then escaped.
  };

  virtual ~RowWriter() = default;
  virtual void write(const arrow::RecordBatch& batch) = 0;
  virtual void finish() = 0;
};

std::unique_ptr<RowWriter> table_writer(const RowWriter::Schema& schema, RowWriter::Target target);
std::unique_ptr<RowWriter> csv_writer(const RowWriter::Schema& schema, RowWriter::Target target);
std::unique_ptr<RowWriter> spreadsheet_writer(const RowWriter::Schema& schema,
                                              RowWriter::Target target);
std::unique_ptr<RowWriter> jsonl_writer(const RowWriter::Schema& schema, RowWriter::Target target);
std::unique_ptr<RowWriter> parquet_writer(const RowWriter::Schema& schema,
                                          RowWriter::Target target);
std::unique_ptr<RowWriter> arrow_writer(const RowWriter::Schema& schema, RowWriter::Target target);

}  // namespace hh::cli
