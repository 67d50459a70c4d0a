// Records that are a JSON object each: a row, or one of Debezium's change events.
#include <arrow/array/array_nested.h>
#include <arrow/record_batch.h>

#include "runtime/base/text.hpp"
#include "runtime/input/csv/examine.hpp"
#include "runtime/input/json/json_builder.hpp"
#include "runtime/input/messages.hpp"
#include "runtime/input/records/json_fields.hpp"
#include "runtime/model/types/take_rows.hpp"

namespace hh::json {
namespace {

using Wanted = RecordFields::Wanted;

class JsonEvents final : public FormatReader {
 public:
  JsonEvents(const RecordTarget& target, bool debezium)
      : target_(target),
        debezium_(debezium),
        fields_(target, debezium),
        builder_(target.layout.schema, target.rules, columns_by_name()) {
    if (debezium && target.layout.primary_key.empty()) {
      fail(Code::invalid,
           "Debezium's events need a table with a primary key; `hh publish --overwrite "
           "--primary-key` gives it one");
    }
  }

  void read(std::span<const StreamRecord> records, ParsedRecords& out) override {
    // A missing key takes room too, so wide tables get fewer rows at a time.
    constexpr std::size_t most_values = 500'000;
    const std::size_t most = most_values / target_.rules.size();
    for (std::size_t first = 0; first < records.size(); first += most)
      read_piece(records.subspan(first, std::min(most, records.size() - first)), out);
  }

 private:
  struct Event {
    Described row;  // With no value, there is nothing to do.
    Wanted wanted = Wanted::row;
  };
  // Of a row in the builder.
  struct Appended {
    const StreamRecord* record;
    Wanted wanted;
    std::optional<std::string> misfit;
  };

  std::map<std::string, std::size_t, std::less<>> columns_by_name() const {
    std::map<std::string, std::size_t, std::less<>> columns;
    for (const Column& column : target_.layout.schema.columns)
      columns.emplace(column.name, columns.size());
    return columns;
  }

  void read_piece(std::span<const StreamRecord> records, ParsedRecords& out) {
    std::vector<Appended> appended;
    for (const StreamRecord& record : records) {
      try {
        const Event event = record.value ? event_in(*record.value) : tombstone(record);
        if (event.row.value == nullptr) continue;
        const auto misfit = builder_.append(fields_.row_of(event.row, event.wanted));
        appended.push_back({&record, event.wanted});
        if (!misfit) continue;
        appended.back().misfit =
            fmt::format("column {}: {}", in_quotes(misfit->column), misfit->message);
      } catch (const Error& error) {
        if (error.code() != Code::invalid) throw;
        out.reject(record, error.what());
      }
    }
    keep_good_rows(appended, out);
  }

  void keep_good_rows(std::span<Appended> appended, ParsedRecords& out) {
    const Batch all =
        arrow::RecordBatch::Make(to_arrow(target_.layout.schema), std::ssize(appended),
                                 builder_.finish()->data()->child_data);
    std::vector<std::uint32_t> good;
    std::vector<std::uint32_t> deletes;
    for (std::uint32_t row = 0; row < appended.size(); ++row) {
      auto& [record, wanted, misfit] = appended[row];
      if (!misfit) misfit = target_.null_in_key(*all, row);
      if (!misfit && wanted == Wanted::primary_key) deletes.push_back(good.size());
      if (!misfit) good.push_back(row);
      // Debezium has sent the delete itself just before.
      if (misfit && (record->value || !debezium_)) out.reject(*record, std::move(*misfit));
    }
    out.add({good.size() == appended.size() ? all : take_rows(all, good), std::move(deletes)});
  }

  // It deletes the row that its key names. After the brokers' compaction, it may be all that is
  // left of a delete.
  Event tombstone(const StreamRecord& record) {
    if (record.key && !target_.layout.primary_key.empty() && !document_.parse(*record.key)) {
      const Described key = Described::in(document_.root(), target_.layout.schema);
      if (key.is_object()) return {key, Wanted::primary_key};
    }
    if (debezium_) return {};
    fail(Code::invalid,
         "the record has no value. To delete a row, its key must be a JSON object with the table's "
         "primary key");
  }

  Event event_in(std::string_view value) {
    if (value.size() > csv::max_record_bytes)
      throw Error(Code::invalid, csv::long_record_message());
    if (!csv::is_valid_utf8(value)) fail(Code::invalid, "the record is not UTF-8 text");
    if (const auto fault = document_.parse(without_byte_order_mark(value)))
      throw Error(Code::invalid, fault->message);
    const Described object = Described::in(document_.root(), target_.layout.schema);
    if (!object.is_object())
      fail(Code::invalid, R"(it is not an object; write a row as {{"name": value}})");
    if (!debezium_) return {object};

    const std::string_view operation = text_of_member(object.value, "op");
    if (operation == "t")
      fail(Code::invalid, "the source's table was truncated, which an ingest does not repeat");
    if (operation != "c" && operation != "r" && operation != "u" && operation != "d")
      fail(Code::invalid, "it is not one of Debezium's events: its 'op' is not c, r, u or d");
    const char* side = operation == "d" ? "before" : "after";
    const Described row = object.member(side);
    if (!row.is_object()) fail(Code::invalid, "the event's '{}' is not a row", side);
    return {row, operation == "d" ? Wanted::primary_key : Wanted::row};
  }

  const RecordTarget& target_;
  const bool debezium_;
  Document document_;
  RecordFields fields_;
  Builder builder_;
};

}  // namespace
}  // namespace hh::json

namespace hh {

std::unique_ptr<FormatReader> make_json_events(const RecordTarget& target, bool debezium) {
  return std::make_unique<json::JsonEvents>(target, debezium);
}

// A table with the envelope's own columns is meant to keep the events as they are.
bool is_debezium_event(std::string_view value, const Schema& table) {
  json::Document document;
  if (document.parse(value) || (table.find("op") && table.find("after"))) return false;
  const json::Node* event = json::Described::in(document.root(), table).value;
  return json::member_of(event, "op") != nullptr && (json::member_of(event, "after") != nullptr ||
                                                     json::member_of(event, "before") != nullptr);
}

}  // namespace hh
