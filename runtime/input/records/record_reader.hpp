// Turns a stream's records into a table's rows. Unlike a file, a stream cannot be sampled or read
// again, so the table's types hold, and each record is either one row or a reject.
#pragma once

#include <span>

#include "runtime/input/values/lone_values.hpp"
#include "runtime/model/table/layout.hpp"
#include "runtime/model/table/notation.hpp"
#include "runtime/model/table/stream.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

struct RejectedRecord {
  std::int32_t partition = 0;
  std::int64_t offset = 0;
  std::int64_t time_ms = 0;
  std::optional<std::string> key;
  std::optional<std::string> value;
  std::string cause;
};

// In the records' order.
struct ParsedRecords {
  struct Piece {
    Batch rows;
    std::vector<std::uint32_t> deletes;  // The rows that only give a primary key to remove.
  };

  std::vector<Piece> pieces;
  std::vector<RejectedRecord> rejected;
  std::uint64_t records = 0;
  std::size_t bytes = 0;  // In memory.

  void add(Piece piece);
  void reject(const StreamRecord& record, std::string cause);
};

// What every format needs to know.
struct RecordTarget {
  // Throws `invalid` for a wrong option.
  RecordTarget(const std::string& table, Layout layout, Notation notation, RecordOptions options);

  // Why a row cannot be stored, if its primary key has a NULL.
  std::optional<std::string> null_in_key(const arrow::RecordBatch& rows, std::int64_t row) const;

  Layout layout;
  RecordOptions options;
  std::vector<ValueRules> rules;    // For each column.
  std::optional<bool> month_first;  // As the options say, or else as the table remembers.
};

class FormatReader {
 public:
  virtual ~FormatReader() = default;
  virtual void read(std::span<const StreamRecord> records, ParsedRecords& out) = 0;
};

// The target must outlive them. They throw `invalid` if the table is unfit for the format.
std::unique_ptr<FormatReader> make_csv_records(const RecordTarget& target);
std::unique_ptr<FormatReader> make_json_events(const RecordTarget& target, bool debezium);
bool is_debezium_event(std::string_view value, const Schema& table);

std::string_view without_byte_order_mark(std::string_view value);

// One call at a time.
class RecordReader {
 public:
  explicit RecordReader(RecordTarget target);

  void read(std::span<const StreamRecord> records, ParsedRecords& out);
  RecordFormat format() const { return format_; }

 private:
  RecordFormat likely_format(const StreamRecord& record) const;
  FormatReader& reader_of(RecordFormat format);

  const RecordTarget target_;
  RecordFormat format_;
  std::map<RecordFormat, std::unique_ptr<FormatReader>> readers_;
};

}  // namespace hh
