// JSON values into Arrow arrays of a known type.
#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <memory>

#include "runtime/input/json/json_document.hpp"
#include "runtime/input/values/lone_values.hpp"
#include "runtime/input/values/values.hpp"

namespace hh::json {

struct Misfit {
  const Node* value = nullptr;
  std::string message;
  std::string column;                 // With the path into it, such as address.city.
  const ValueRules* rules = nullptr;  // The column's.
};

class Builder {
 public:
  // For values of any type.
  Builder(const Type& type, ValueRules rules);
  // For rows, as a struct. `rules` has an entry for each column.
  Builder(const Schema& schema, std::vector<ValueRules> rules,
          const std::map<std::string, std::size_t, std::less<>>& column_of_key);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder();

  // Appends a value even if this one does not fit; the caller then has to drop it.
  std::optional<Misfit> append(const Node& value);
  void append_null();
  std::shared_ptr<arrow::Array> finish();

 private:
  class Slot;

  std::vector<ValueRules> rules_;
  std::unique_ptr<arrow::ArrayBuilder> builder_;
  std::unique_ptr<Slot> root_;
};

// A CSV column whose fields are JSON.
class TextColumn {
 public:
  explicit TextColumn(const csv::Reading& reading)
      : builder_(reading.type, {.rule = {.strict = reading.strict}}) {}

  bool append(const csv::Field& field, const csv::Spelling& spelling);  // False if it does not fit.
  std::shared_ptr<arrow::Array> finish() { return builder_.finish(); }

 private:
  Document document_;
  Builder builder_;
};

}  // namespace hh::json
