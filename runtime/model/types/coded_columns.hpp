// Columns that stay as Parquet stored them: a dictionary of the distinct values, and a 16-bit code
// for each row. In Arrow's terms they are dictionary arrays. A sort moves every row several times,
// and codes are much less to move than values. No other rows are coded.
#pragma once

#include <cstddef>

#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

using ColumnData = std::shared_ptr<arrow::ArrayData>;

// `entries` are numbers, decimals or strings, and none is NULL. A NULL row has any valid code.
ColumnData coded_column(ColumnData entries, std::int64_t rows, std::shared_ptr<arrow::Buffer> codes,
                        std::shared_ptr<arrow::Buffer> validity, std::int64_t nulls);

// `schema` gives the names, and the columns their types.
Batch batch_of(const std::shared_ptr<arrow::Schema>& schema, std::int64_t rows,
               arrow::ArrayDataVector columns);

// Whether decoded_size() is near the truth for it: no entry is long.
bool has_short_entries(const arrow::ArrayData& coded);

// These two give back what is not coded as it is. Strings of over 2 GiB are `corrupt`.
ColumnData decoded(ColumnData column);
Batch decoded(const Batch& rows);

// The bytes of decoded(rows), or somewhat more.
std::size_t decoded_size(const arrow::RecordBatch& rows);

// Gives all chunks of one column the same dictionary. If some are not coded, or their values are
// too many, it decodes them all instead.
void share_dictionary(arrow::ArrayDataVector& chunks);

}  // namespace hh
