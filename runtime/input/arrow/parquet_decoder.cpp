// Reads users' Parquet files, a row group at a time.
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include <algorithm>
#include <cstdlib>

#include "runtime/input/arrow/batch_decoder.hpp"

namespace hh {
namespace {

struct Int96Survey {
  bool finer_than_micros = false;
  bool beyond_nanos = false;  // Outside the years 1677 to 2262.

  void add(parquet::ColumnReader& column) {
    constexpr std::int64_t size = 4096;
    constexpr std::int64_t days_in_nanos = 106'750;
    std::vector<std::int16_t> levels(size);
    std::vector<std::int16_t> repeats(size);
    std::vector<parquet::Int96> values(size);
    auto& reader = static_cast<parquet::Int96Reader&>(column);
    for (std::int64_t count = 0;
         reader.ReadBatch(size, levels.data(), repeats.data(), values.data(), &count) > 0;) {
      for (std::int64_t i = 0; i < count; ++i) {
        const auto decoded = parquet::DecodeInt96Timestamp(values[i]);
        finer_than_micros |= decoded.nanoseconds % 1000 != 0;
        beyond_nanos |=
            std::abs(static_cast<std::int64_t>(decoded.days_since_epoch)) > days_in_nanos;
      }
    }
  }
};

// Arrow would silently wrap Spark's far dates as nanoseconds, or cut Impala's as microseconds.
arrow::TimeUnit::type int96_unit(parquet::ParquetFileReader& file, const Source& source) {
  const parquet::FileMetaData& metadata = *file.metadata();
  Int96Survey survey;
  for (int column = 0; column < metadata.num_columns(); ++column) {
    if (metadata.schema()->Column(column)->physical_type() != parquet::Type::INT96) continue;
    for (int group = 0; group < metadata.num_row_groups(); ++group) {
      survey.add(*file.RowGroup(group)->Column(column));
    }
  }
  if (survey.finer_than_micros && survey.beyond_nanos) {
    fail(Code::invalid,
         "{} has INT96 timestamps with nanoseconds, and some outside the years 1678 to 2261; write "
         "them as microseconds or text",
         source.name());
  }
  return survey.finer_than_micros ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO;
}

// Spark writes only instants as INT96. `leaf` counts the file's columns, which are depth first.
std::shared_ptr<arrow::Field> with_zoned_int96(const std::shared_ptr<arrow::Field>& field,
                                               const parquet::SchemaDescriptor& stored, int& leaf) {
  const arrow::DataType& type = *field->type();
  if (type.num_fields() == 0) {
    const bool int96 = stored.Column(leaf++)->physical_type() == parquet::Type::INT96;
    const auto* moment = dynamic_cast<const arrow::TimestampType*>(&type);
    return int96 && moment != nullptr ? field->WithType(arrow::timestamp(moment->unit(), "UTC"))
                                      : field;
  }
  arrow::FieldVector inner;
  for (const auto& each : type.fields()) inner.push_back(with_zoned_int96(each, stored, leaf));
  if (type.id() == arrow::Type::STRUCT) return field->WithType(arrow::struct_(inner));
  if (type.id() == arrow::Type::MAP)
    return field->WithType(unwrap_data(arrow::MapType::Make(inner[0])));
  return field->WithType(arrow::list(inner[0]));
}

// The footer tells it in the way that Spark's own reader goes by.
OldCalendar spark_calendar(const arrow::KeyValueMetadata& footer, bool has_int96) {
  const std::string version = footer.Get("org.apache.spark.version").ValueOr("");
  const std::string zone = footer.Get("org.apache.spark.timeZone").ValueOr("");
  const long major = std::strtol(version.c_str(), nullptr, 10);
  const bool dates = major < 3 || footer.Contains("org.apache.spark.legacyDateTime");
  const bool int96 =
      major < 3 || version.starts_with("3.0.") || footer.Contains("org.apache.spark.legacyINT96");
  return {dates, has_int96 ? int96 : dates,
          zone == "UTC" || zone == "Etc/UTC" || zone == "GMT" || zone == "Z"};
}

class ParquetDecoder final : public BatchDecoder {
 public:
  explicit ParquetDecoder(Source& source) {
    parquet::ReaderProperties pages(MemoryAllowance::pool());
    pages.enable_buffered_stream();  // Or a whole row group is held at once.
    pages.set_buffer_size(256 * kib);
    pages.set_page_checksum_verification(true);
    auto file = parquet::ParquetFileReader::Open(std::make_shared<SourceStream>(source), pages);
    metadata_ = file->metadata();
    parquet::ArrowReaderProperties columns(false);
    columns.set_pre_buffer(false);
    columns.set_arrow_extensions_enabled(true);  // Or a UUID is just bytes.
    columns.set_binary_type(arrow::Type::LARGE_BINARY);
    columns.set_coerce_int96_timestamp_unit(int96_unit(*file, source));
    reader_ = unwrap_data(
        parquet::arrow::FileReader::Make(MemoryAllowance::pool(), std::move(file), columns));
    check_data(reader_->GetSchema(&schema));
    follow_spark();
    for (int group = 0; group < metadata_->num_row_groups(); ++group) {
      page_bytes =
          std::max<std::int64_t>(page_bytes, metadata_->RowGroup(group)->total_byte_size());
    }
    for (int group = 0; group + 1 < metadata_->num_row_groups(); ++group) {
      entry_rows.push_back(entry_rows.back() + metadata_->RowGroup(group)->num_rows());
    }
  }

  void start_at(std::size_t entry) override {
    batches_.reset();
    next_group_ = static_cast<int>(entry);
  }

  Batch next() override {
    for (;; open_group()) {
      if (batches_) {
        Batch rows = unwrap_data(batches_->Next());
        rows_left_ -= rows ? rows->num_rows() : 0;
        if (rows) return check_data(rows->Validate()), rows;
        if (rows_left_ != 0)
          throw std::runtime_error("a row group has not the rows that it states");
      }
      if (next_group_ >= metadata_->num_row_groups()) return nullptr;
    }
  }

  double share_before(std::uint64_t row) const override {
    return static_cast<double>(row) / std::max(static_cast<double>(metadata_->num_rows()), 1.0);
  }

 private:
  void follow_spark() {
    const auto& footer = metadata_->key_value_metadata();
    if (!footer || !(footer->Contains("org.apache.spark.version") ||
                     footer->Contains("org.apache.spark.sql.parquet.row.metadata"))) {
      return;
    }
    const parquet::SchemaDescriptor& stored = *metadata_->schema();
    bool has_int96 = false;
    for (int i = 0; i < stored.num_columns(); ++i) {
      has_int96 |= stored.Column(i)->physical_type() == parquet::Type::INT96;
    }
    calendar = spark_calendar(*footer, has_int96);
    arrow::FieldVector fields = schema->fields();
    int leaf = 0;
    for (auto& field : fields) field = with_zoned_int96(field, stored, leaf);
    schema = arrow::schema(std::move(fields));
  }

  void open_group() {
    const auto group = metadata_->RowGroup(next_group_);
    rows_left_ = group->num_rows();
    const std::int64_t row_bytes = group->total_byte_size() / std::max<std::int64_t>(rows_left_, 1);
    reader_->set_batch_size(std::clamp<std::int64_t>(
        std::int64_t{4 * mib} / std::max<std::int64_t>({row_bytes, 8L * group->num_columns(), 1}),
        1, most_batch_rows));
    batches_ = unwrap_data(reader_->GetRecordBatchReader({next_group_++}));
  }

  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  int next_group_ = 0;
  std::int64_t rows_left_ = 0;
};

}  // namespace

std::unique_ptr<BatchDecoder> make_parquet_decoder(Source& source) {
  return std::make_unique<ParquetDecoder>(source);
}

}  // namespace hh
