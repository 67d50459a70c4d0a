// Which of a file's columns is which of the table's, and what is known of their types.
#pragma once

#include <span>

#include "runtime/input/format.hpp"
#include "runtime/input/names.hpp"
#include "runtime/input/reader.hpp"

namespace hh {

// The columns of the input: the table's, and then any new ones of the first file.
class ColumnMatcher {
 public:
  ColumnMatcher(const Target& target, const std::string& first_file);

  // In an overwrite the first call replaces the table's columns, unless `given` could be appended.
  void add_new(const std::vector<std::string>& given);

  const std::vector<std::string>& names() const { return names_; }
  const NameIndex& index() const { return index_; }
  const std::string& owner() const { return owner_; }  // For messages: whose columns these are.

  bool may_lack(std::size_t column) const { return column < may_lack_.size() && may_lack_[column]; }

  static constexpr std::uint16_t absent = csv::absent_field;
  // As fields_of(), but any column may be `absent`.
  std::vector<std::uint16_t> present_fields(const std::vector<std::string>& given) const;

  // For each column, its place in `given`, or `absent` if the table got it later. Throws `invalid`
  // if one is unknown, missing or repeated.
  std::vector<std::uint16_t> fields_of(const std::vector<std::string>& given) const;

 private:
  bool could_append(const std::vector<std::string>& given) const;

  std::vector<std::string> names_;
  std::vector<bool> may_lack_;
  NameIndex index_{{}};
  std::string owner_;
  std::string first_file_;
  bool may_suggest_adding_;
  bool may_replace_;
};

// What a JSON, Parquet or Arrow file's columns are called, given --columns. Checks the limits.
std::vector<std::string> given_names(const std::vector<std::string>& written,
                                     const InputOptions& options);

enum class InputTypes : std::uint8_t { inferred, declared };

std::vector<ColumnRule> column_rules(const std::vector<std::string>& names,
                                     const InputOptions& options, const Target& target,
                                     InputTypes types = InputTypes::inferred);

bool has_same_columns(const std::vector<std::string>& names, const Target& target);

// `type` with the fields that only `given` has, at the ends of its structs.
Type with_new_fields(const Type& type, const Type& given);
// Whether --add-columns may do that to a column with this rule.
bool takes_new_fields(const ColumnRule& rule, const Target& target);

// Columns that the table lacks get ids of their own.
Schema schema_for(const Target& target, const std::vector<std::string>& names,
                  const std::vector<Type>& types);

std::vector<std::string> rename_notes(const std::vector<std::string>& written,
                                      const std::vector<std::string>& given);
std::string absence_note(std::size_t lacking, std::size_t files);  // About one column.
// None if every type was given.
std::vector<std::string> inferred_types_note(const Schema& schema,
                                             std::span<const ColumnRule> rules);

}  // namespace hh
