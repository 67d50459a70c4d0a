// Reads users' ORC files, a stripe at a time.
#include <arrow/adapters/orc/adapter.h>
#include <arrow/array/data.h>

#include <algorithm>

#include "runtime/base/text.hpp"
#include "runtime/input/arrow/batch_decoder.hpp"

namespace hh {
namespace {

template <class Count, class Test>
bool has_count(const arrow::ArrayData& values, arrow::Type::type type, Test test) {
  if (values.type->id() != type) {
    return std::ranges::any_of(
        values.child_data, [&](const auto& child) { return has_count<Count>(*child, type, test); });
  }
  for (std::int64_t i = 0; i < values.length; ++i) {
    if (values.IsValid(i) && test(values.GetValues<Count>(1)[i])) return true;
  }
  return false;
}

class OrcDecoder final : public BatchDecoder {
 public:
  explicit OrcDecoder(Source& source)
      : source_(source),
        reader_(unwrap_data(arrow::adapters::orc::ORCFileReader::Open(
            std::make_shared<SourceStream>(source), MemoryAllowance::pool()))) {
    schema = unwrap_data(reader_->ReadSchema());
    for (std::int64_t stripe = 1; stripe < reader_->NumberOfStripes(); ++stripe) {
      entry_rows.push_back(reader_->GetStripeInformation(stripe).first_row_id);
    }
  }

  void start_at(std::size_t entry) override {
    batches_.reset();
    next_stripe_ = entry;
  }

  Batch next() override {
    for (;;) {
      if (const Batch rows = batches_ ? unwrap_data(batches_->Next()) : nullptr) {
        check_data(rows->Validate());
        for (int i = 0; i < rows->num_columns(); ++i) check_times(*rows, i);
        return rows;
      }
      if (next_stripe_ == entry_rows.size() ||
          std::cmp_greater_equal(entry_rows[next_stripe_], reader_->NumberOfRows())) {
        return nullptr;
      }
      check_data(reader_->Seek(static_cast<std::int64_t>(entry_rows[next_stripe_++])));
      batches_ =
          unwrap_data(reader_->NextStripeReader(std::min<std::int64_t>(most_batch_rows, 1024)));
    }
  }

  double share_before(std::uint64_t row) const override {
    return static_cast<double>(row) / std::max(static_cast<double>(reader_->NumberOfRows()), 1.0);
  }

 private:
  void check_times(const arrow::RecordBatch& rows, int column) const {
    const auto refuse = [&](std::string_view cause) {
      fail(Code::invalid, "{}, column {}: {}; write the file as Parquet", source_.name(),
           in_quotes(rows.column_name(column)), cause);
    };
    const arrow::ArrayData& values = *rows.column_data(column);
    // Arrow counts nanoseconds and lets them overflow, which leaves no whole microsecond.
    if (has_count<std::int64_t>(values, arrow::Type::TIMESTAMP,
                                [](std::int64_t nanos) { return nanos % 1000 != 0; })) {
      refuse("an ORC timestamp must be whole microseconds in the years 1678 to 2261");
    }
    // Java's writer may use either calendar, and Arrow does not tell which the footer names.
    if (reader_->GetWriterId() == arrow::adapters::orc::WriterId::kOrcJava &&
        has_count<std::int32_t>(values, arrow::Type::DATE32,
                                [](std::int32_t day) { return day < first_gregorian_day; })) {
      refuse("a date before 1582-10-15 may be in the Julian or the Gregorian calendar");
    }
  }

  Source& source_;
  std::unique_ptr<arrow::adapters::orc::ORCFileReader> reader_;
  std::shared_ptr<arrow::RecordBatchReader> batches_;
  std::size_t next_stripe_ = 0;
};

}  // namespace

std::unique_ptr<BatchDecoder> make_orc_decoder(Source& source) {
  return std::make_unique<OrcDecoder>(source);
}

}  // namespace hh
