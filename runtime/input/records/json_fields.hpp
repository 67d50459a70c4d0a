// A record's JSON object as a row that json::Builder takes.
//
// Kafka Connect, and so Debezium, writes dates and times as counts since 1970, and decimals and
// bytes in Base64. The schema that it sends along says which is which. This turns them into text.
#pragma once

#include <deque>

#include "runtime/input/json/json_document.hpp"
#include "runtime/input/names.hpp"
#include "runtime/input/records/record_reader.hpp"

namespace hh::json {

const Node* member_of(const Node* object, std::string_view key);  // Null if there is none.
std::string_view text_of_member(const Node* object, std::string_view key);

// A value, and the Connect schema that describes it, if there is one.
struct Described {
  const Node* value = nullptr;
  const Node* schema = nullptr;

  // Takes {"schema": ..., "payload": ...} apart, unless the table has such columns.
  static Described in(const Node& root, const Schema& table);
  Described member(std::string_view key) const;
  bool is_object() const { return value != nullptr && value->form == Node::Form::object; }
};

class RecordFields {
 public:
  enum class Wanted : std::uint8_t { row, primary_key };

  RecordFields(const RecordTarget& target, bool debezium);

  // An object whose keys are the table's names of its columns. It lasts until the next call. Throws
  // `invalid` with the cause if the record cannot be a row.
  const Node& row_of(Described object, Wanted wanted);

 private:
  std::optional<std::size_t> column_of(std::string_view key, std::size_t place);
  void add(Described field, std::string_view key, const Type& type);
  std::optional<std::string> as_text(Described field, const Type& type) const;

  const RecordTarget& target_;
  const bool debezium_;
  const NameIndex index_;
  // Records mostly have the same keys in the same order.
  std::vector<std::pair<std::string, std::optional<std::size_t>>> last_keys_;
  std::vector<Node> nodes_;
  std::deque<std::string> texts_;
};

}  // namespace hh::json
