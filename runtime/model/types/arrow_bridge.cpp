#include "runtime/model/types/arrow_bridge.hpp"

#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <deque>
#include <mutex>

namespace hh {
namespace {

class SharedBuffer final : public arrow::Buffer {
 public:
  explicit SharedBuffer(Bytes bytes) : arrow::Buffer(bytes.view()), bytes_(std::move(bytes)) {}

 private:
  Bytes bytes_;
};

arrow::FieldVector arrow_fields(Type type) {
  arrow::FieldVector fields;
  for (const NestedField& field : type.fields()) {
    fields.push_back(arrow::field(field.name, to_arrow(field.type)));
  }
  return fields;
}

}  // namespace

void check(const arrow::Status& status, Code code) {
  if (!status.ok()) throw Error(status.IsOutOfMemory() ? Code::busy : code, status.message());
}

std::shared_ptr<arrow::DataType> to_arrow(Type type) {
  switch (type.kind) {
    case Kind::boolean:
      return arrow::boolean();
    case Kind::int32:
      return arrow::int32();
    case Kind::int64:
      return arrow::int64();
    case Kind::float32:
      return arrow::float32();
    case Kind::float64:
      return arrow::float64();
    case Kind::decimal:
      return arrow::decimal128(type.precision, type.scale);
    case Kind::date:
      return arrow::date32();
    case Kind::timestamp:
      return arrow::timestamp(arrow::TimeUnit::MICRO);
    case Kind::timestamptz:
      return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
    case Kind::string:
      return arrow::utf8();
    case Kind::binary:
      return arrow::binary();
    case Kind::time:
      return arrow::time64(arrow::TimeUnit::MICRO);
    case Kind::list:
      return arrow::list(arrow_fields(type)[0]);
    case Kind::structure:
      return arrow::struct_(arrow_fields(type));
    case Kind::map:
      return arrow::map(to_arrow(type.fields()[0].type), to_arrow(type.fields()[1].type));
  }
  fail(Code::internal, "a type has no Arrow form");
}

// Every block that is read or written needs one, and it is slow to make and to free.
std::shared_ptr<arrow::Schema> to_arrow(const Schema& schema) {
  constexpr std::size_t most_kept = 16;
  static std::mutex mutex;
  // Never freed, since threads may still read while the process exits.
  static auto& recent = *new std::deque<std::pair<Schema, std::shared_ptr<arrow::Schema>>>;
  const std::lock_guard lock(mutex);
  for (const auto& [ours, arrows] : recent) {
    if (ours == schema) return arrows;
  }
  arrow::FieldVector fields;
  for (const Column& column : schema.columns) {
    fields.push_back(arrow::field(
        column.name, to_arrow(column.type), true,
        arrow::key_value_metadata({"PARQUET:field_id"}, {std::to_string(raw(column.id))})));
  }
  if (recent.size() == most_kept) recent.pop_back();
  return recent.emplace_front(schema, arrow::schema(std::move(fields))).second;
}

std::shared_ptr<arrow::Buffer> to_arrow(Bytes bytes) {
  return std::make_shared<SharedBuffer>(std::move(bytes));
}

Bytes from_arrow(std::shared_ptr<arrow::Buffer> buffer) {
  const std::string_view view(*buffer);
  return {std::move(buffer), view};
}

}  // namespace hh
