#pragma once

#include <memory>
#include <vector>

#include "runtime/model/types/arrow_bridge.hpp"

namespace arrow::compute {
class Grouper;
}

namespace hh {

// Numbers distinct rows from 0 on. Values are equal if their bits are, and NULL equals NULL. Only
// the first columns of a batch count, as many as the dictionary has.
class RowDictionary {
 public:
  static constexpr std::uint32_t absent = UINT32_MAX;

  explicit RowDictionary(Schema columns);
  ~RowDictionary();

  // Both give each row's number.
  std::vector<std::uint32_t> add(const arrow::RecordBatch& rows);
  std::vector<std::uint32_t> find(const arrow::RecordBatch& rows);
  std::uint32_t size() const;

 private:
  std::vector<std::uint32_t> numbers_of(const arrow::RecordBatch& rows, bool adds);

  const Schema columns_;
  std::unique_ptr<arrow::compute::Grouper> grouper_;
};

}  // namespace hh
