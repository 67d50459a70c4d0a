#include "runtime/input/arrow/old_calendar.hpp"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "runtime/base/text.hpp"

namespace hh {
namespace {

constexpr std::int64_t first_day_of_1900 = -25'567;

std::int64_t floor_divide(std::int64_t a, std::int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

// How many days to add to keep a Julian date's year, month and day. Years start in March here, so
// that a leap day is last; one that only the Julian calendar has becomes 1 March, as in Spark.
std::int64_t julian_shift(std::int64_t day) {
  if (day >= first_gregorian_day) return 0;
  constexpr std::int64_t julian_march_of_year_0 = -719'470;
  const std::int64_t year = floor_divide(4 * (day - julian_march_of_year_0) + 3, 1461);
  return 2 - floor_divide(year, 100) + floor_divide(year, 400);
}

template <class Count>
std::shared_ptr<arrow::ArrayData> shifted(const arrow::ArrayData& values, std::int64_t per_day,
                                          bool recoverable) {
  const auto* given = values.GetValues<Count>(1, 0);
  std::vector<Count> counts(given, given + values.offset + values.length);
  for (std::int64_t i = 0; i < values.length; ++i) {
    if (values.IsNull(i)) continue;
    Count& count = counts[values.offset + i];
    const std::int64_t day = floor_divide(count, per_day);
    if (day < first_day_of_1900 && !recoverable) {
      fail(
          Code::invalid,
          "a timestamp before 1900 is in Spark's legacy calendar, where it depends on the writer's "
          "time zone; write the file again with spark.sql.parquet.datetimeRebaseModeInWrite and "
          "int96RebaseModeInWrite set to CORRECTED");
    }
    if (__builtin_add_overflow(count, julian_shift(day) * per_day, &count)) {
      fail(Code::invalid, "a date is out of range");
    }
  }
  auto result = values.Copy();
  result->buffers[1] = arrow::Buffer::FromVector(std::move(counts));
  return result;
}

std::shared_ptr<arrow::ArrayData> rebased(const std::shared_ptr<arrow::ArrayData>& values,
                                          const arrow::DataType& meant, OldCalendar calendar) {
  if (meant.id() == arrow::Type::DATE32 && calendar.dates) {
    return shifted<std::int32_t>(*values, 1, true);
  }
  const auto* moment = dynamic_cast<const arrow::TimestampType*>(&meant);
  if (moment != nullptr && !moment->timezone().empty() && calendar.instants) {
    std::int64_t per_day = 86'400;
    for (int unit = arrow::TimeUnit::SECOND; unit < moment->unit(); ++unit) per_day *= 1000;
    return shifted<std::int64_t>(*values, per_day, calendar.in_utc);
  }
  auto result = values->Copy();
  for (int i = 0; i < meant.num_fields(); ++i) {
    result->child_data[i] = rebased(values->child_data[i], *meant.field(i)->type(), calendar);
  }
  return result;
}

}  // namespace

Batch in_todays_calendar(const Batch& rows, const arrow::Schema& meant, OldCalendar calendar) {
  if (!calendar.dates && !calendar.instants) return rows;
  arrow::ArrayDataVector columns;
  for (int i = 0; i < rows->num_columns(); ++i) {
    try {
      columns.push_back(rebased(rows->column_data(i), *meant.field(i)->type(), calendar));
    } catch (const Error& error) {
      throw error.within("column " + in_quotes(meant.field(i)->name()));
    }
  }
  return arrow::RecordBatch::Make(rows->schema(), rows->num_rows(), std::move(columns));
}

}  // namespace hh
