// From all the values at one place in JSON rows to a type that holds them exactly.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/input/format.hpp"
#include "runtime/input/json/json_document.hpp"
#include "runtime/input/names.hpp"
#include "runtime/input/note_list.hpp"

namespace hh::json {

class Evidence {
 public:
  // For the root. Stops taking new keys once it has more than a table has columns. A key that
  // `earlier`, an index of some keys(), finds is another spelling of that one.
  void add_row(const Node& row, const csv::Spelling& spelling, const NameIndex& earlier);

  const std::vector<std::string>& keys() const { return keys_; }  // As they first appear.
  const std::map<std::string, std::size_t, std::less<>>& spellings() const { return index_; }
  const Evidence& member(std::size_t key) const { return members_[key]; }

  // Values that no other type holds are kept as text, with a note about `path`.
  Type type(const std::string& path, NoteList& notes) const;

 private:
  struct Context;

  void add(const Node& value, Context& context);
  void add_members(const Node& object, std::size_t most_keys, Context& context,
                   const NameIndex* earlier = nullptr);
  void add_string(std::string_view text, const csv::Spelling& spelling);
  Type scalar_type(const std::string& path, NoteList& notes) const;

  csv::Shapes literals_ = 0;  // Of numbers and booleans.
  csv::Shapes strings_ = 0;
  bool has_special_floats_ = false;  // "NaN" or "Infinity", in quotes.
  bool has_objects_ = false;
  bool has_too_many_keys_ = false;
  std::vector<std::string> keys_;
  std::map<std::string, std::size_t, std::less<>> index_;
  std::vector<Evidence> members_;
  std::vector<Evidence> element_;  // One, if there are arrays.
  std::size_t places_ = 0;         // In the root: how many there are in all.
};

}  // namespace hh::json
