#include "runtime/input/records/json_fields.hpp"

#include <arrow/util/base64.h>
#include <arrow/util/decimal.h>

#include <charconv>
#include <chrono>

#include "runtime/base/text.hpp"
#include "runtime/model/types/column_text.hpp"

namespace hh::json {
namespace {

// Debezium puts this where PostgreSQL has not logged a large value that did not change.
constexpr std::string_view unavailable_value = "__debezium_unavailable_value";
constexpr std::int64_t seconds_per_day = 86'400;

enum class Counted : std::uint8_t { days, moment, time_of_day };
struct Count {
  Counted what;
  std::int64_t per_second = 1;
};

// By the last part of the name, which Debezium's types and Connect's own share.
std::optional<Count> count_named(std::string_view name) {
  using enum Counted;
  static const std::map<std::string_view, Count> counts{{"Date", {days}},
                                                        {"Timestamp", {moment, 1000}},
                                                        {"MicroTimestamp", {moment, 1'000'000}},
                                                        {"NanoTimestamp", {moment, 1'000'000'000}},
                                                        {"Time", {time_of_day, 1000}},
                                                        {"MicroTime", {time_of_day, 1'000'000}},
                                                        {"NanoTime", {time_of_day, 1'000'000'000}}};
  const auto found = counts.find(name.substr(name.rfind('.') + 1));
  return found == counts.end() ? std::nullopt : std::optional(found->second);
}

std::int64_t whole_number(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end())
    fail(Code::invalid, "{} is not a whole number of 64 bits", in_quotes(text));
  return number;
}

// Rounds down, also below zero.
std::pair<std::int64_t, std::int64_t> divided(std::int64_t number, std::int64_t by) {
  const std::int64_t below = number % by < 0 ? 1 : 0;
  return {number / by - below, number % by + below * by};
}

std::string date_text(std::int64_t days) {
  constexpr std::int64_t first = -719'162;
  constexpr std::int64_t last = 2'932'896;
  if (days < first || days > last)
    fail(Code::invalid, "it is outside the years 1 to 9999; is its unit right?");
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

std::string counted_text(std::string_view number, Count count, const Type& type) {
  if (count.what == Counted::days) return date_text(whole_number(number));
  // A count may have a fraction, as Python's time.time() has.
  arrow::Decimal128 exact;
  std::int32_t scale = 0;
  check(arrow::Decimal128::FromString(number, &exact, nullptr, &scale), Code::invalid);
  constexpr int most_scale = 18;
  const auto small = exact.ToInteger<std::int64_t>();
  if (!small.ok() || scale < 0 || scale > most_scale)
    fail(Code::invalid, "{} has too many digits for a time", in_quotes(number));
  Int128 ticks = count.per_second;
  for (int i = 0; i < scale; ++i) ticks *= 10;
  const Int128 scaled = Int128{*small} * 1'000'000;
  const Int128 all =
      std::clamp<Int128>(scaled / ticks - (scaled % ticks < 0 ? 1 : 0), INT64_MIN, INT64_MAX);
  const auto [seconds, micros] = divided(static_cast<std::int64_t>(all), 1'000'000);
  const auto [days, second] = divided(seconds, seconds_per_day);
  std::string time =
      fmt::format("{:02}:{:02}:{:02}.{:06}", second / 3600, second / 60 % 60, second % 60, micros);
  if (count.what == Counted::moment)
    return date_text(days) + 'T' + time + (type.kind == Kind::timestamptz ? "Z" : "");
  if (days != 0) fail(Code::invalid, "{} is not within one day", in_quotes(number));
  return time;
}

// Arrow's decoder stops without a word at the first character that it does not know.
std::string from_base64(std::string_view text) {
  std::string bytes = arrow::util::base64_decode(text);
  if (arrow::util::base64_encode(bytes) != text)
    fail(Code::invalid, "{} is not Base64", in_quotes(text));
  return bytes;
}

std::string decimal_text(std::string_view base64, std::string_view scale) {
  const std::string bytes = from_base64(base64);
  const auto value = arrow::Decimal128::FromBigEndian(
      reinterpret_cast<const std::uint8_t*>(bytes.data()), static_cast<std::int32_t>(bytes.size()));
  const std::int64_t places = whole_number(scale);
  if (!value.ok() || places > max_decimal_precision || places < -max_decimal_precision)
    fail(Code::invalid, "the number has over {} digits", max_decimal_precision);
  // Arrow would write a small number with an exponent.
  std::string digits = arrow::Decimal128(arrow::Decimal128::Abs(*value)).ToIntegerString();
  digits.append(std::max<std::int64_t>(-places, 0), '0');
  digits.insert(0, std::max<std::int64_t>(places + 1 - std::ssize(digits), 0), '0');
  if (places > 0) digits.insert(digits.size() - places, ".");
  return (value->IsNegative() ? "-" : "") + digits;
}

const Type& type_inside(const Type& outer, std::string_view key) {
  static const Type unknown;
  if (!is_nested(outer)) return unknown;
  if (outer.kind != Kind::structure) return outer.fields().back().type;
  const auto found = std::ranges::find(outer.fields(), key, &NestedField::name);
  return found == outer.fields().end() ? unknown : found->type;
}

std::vector<std::string> names_in(const Schema& schema) {
  std::vector<std::string> names(schema.columns.size());
  std::ranges::transform(schema.columns, names.begin(), &Column::name);
  return names;
}

}  // namespace

const Node* member_of(const Node* object, std::string_view key) {
  if (object == nullptr || object->form != Node::Form::object) return nullptr;
  for (const Node* member = object + 1; member != object + object->nodes; member += member->nodes) {
    if (member->key == key) return member;
  }
  return nullptr;
}

std::string_view text_of_member(const Node* object, std::string_view key) {
  const Node* member = member_of(object, key);
  return member == nullptr ? "" : member->text;
}

Described Described::in(const Node& root, const Schema& table) {
  const Node* schema = member_of(&root, "schema");
  const Node* payload = schema == nullptr ? nullptr : member_of(&root, "payload");
  const bool wraps = payload != nullptr && root.nodes == 1 + schema->nodes + payload->nodes &&
                     !(table.find("schema") && table.find("payload"));
  return wraps ? Described{payload, schema} : Described{&root};
}

Described Described::member(std::string_view key) const {
  Described found{member_of(value, key)};
  if (const Node* fields = member_of(schema, "fields")) {
    fields->for_each_member([&](const Node& field) {
      if (text_of_member(&field, "field") == key) found.schema = &field;
    });
  }
  return found;
}

RecordFields::RecordFields(const RecordTarget& target, bool debezium)
    : target_(target), debezium_(debezium), index_(names_in(target.layout.schema)) {}

std::optional<std::size_t> RecordFields::column_of(std::string_view key, std::size_t place) {
  if (place >= max_columns) return index_.find(key);
  if (place == last_keys_.size()) last_keys_.emplace_back(key, index_.find(key));
  if (last_keys_[place].first != key) last_keys_[place] = {std::string(key), index_.find(key)};
  return last_keys_[place].second;
}

const Node& RecordFields::row_of(Described object, Wanted wanted) {
  const Layout& layout = target_.layout;
  nodes_.assign(1, *object.value);
  texts_.clear();
  std::size_t place = 0;
  object.value->for_each_member([&](const Node& member) {
    const auto index = column_of(member.key, place++);
    if (!index && wanted == Wanted::row && !target_.options.ignore_unknown) {
      fail(Code::invalid,
           "the table has no column {}; `hh alter --add` adds one, and an ingest with "
           "--ignore-unknown leaves such keys out",
           in_quotes(member.key));
    }
    if (!index) return;
    const Column& column = layout.schema.columns[*index];
    if (wanted == Wanted::primary_key && std::ranges::count(layout.primary_key, column.id) == 0)
      return;
    try {
      const Node* schema = object.schema == nullptr ? nullptr : object.member(member.key).schema;
      add({&member, schema}, column.name, column.type);
    } catch (const Error& error) {
      throw error.within("column " + in_quotes(column.name));
    }
  });
  if (nodes_.size() == 1 && wanted == Wanted::row)
    fail(Code::invalid, "the record has none of the table's columns");
  nodes_.front().nodes = static_cast<std::uint32_t>(nodes_.size());
  return nodes_.front();
}

void RecordFields::add(Described field, std::string_view key, const Type& type) {
  const std::size_t place = nodes_.size();
  nodes_.push_back(*field.value);
  nodes_.back().key = key;
  if (auto text = as_text(field, type)) {
    const std::string& kept = texts_.emplace_back(std::move(*text));
    const auto form = is_number(type) ? Node::Form::number : Node::Form::string;
    nodes_.back() = {form, 1, key, kept, kept};
    return;
  }
  const bool is_list = field.value->form == Node::Form::array;
  field.value->for_each_member([&](const Node& member) {
    const Node* schema =
        is_list ? member_of(field.schema, "items") : member_of(field.schema, "values");
    if (!is_list && schema == nullptr && field.schema != nullptr)
      schema = field.member(member.key).schema;
    add({&member, schema}, member.key, type_inside(type, member.key));
  });
  nodes_[place].nodes = static_cast<std::uint32_t>(nodes_.size() - place);
}

std::optional<std::string> RecordFields::as_text(Described field, const Type& type) const {
  const Node& value = *field.value;
  const std::string_view name = text_of_member(field.schema, "name");
  if (field.is_object() && name.ends_with(".VariableScaleDecimal"))
    return decimal_text(text_of_member(&value, "value"), text_of_member(&value, "scale"));

  if (value.form == Node::Form::string) {
    if (name.ends_with(".Decimal"))
      return decimal_text(value.text,
                          text_of_member(member_of(field.schema, "parameters"), "scale"));
    const bool is_base64 =
        field.schema == nullptr ? debezium_ : text_of_member(field.schema, "type") == "bytes";
    std::optional<std::string> bytes;
    if (is_base64 && type.kind == Kind::binary) bytes = from_base64(value.text);
    if (debezium_ && (bytes ? *bytes : value.text) == unavailable_value) {
      fail(Code::invalid,
           "the event lacks its value, which did not change; set REPLICA IDENTITY FULL at the "
           "source");
    }
    return bytes ? std::optional(binary_text(*bytes)) : std::nullopt;
  }

  const bool wants_time = is_moment(type) || type.kind == Kind::time;
  if (value.form != Node::Form::number || (!wants_time && type.kind != Kind::string))
    return std::nullopt;
  if (const auto count = name.empty() ? std::nullopt : count_named(name))
    return counted_text(value.text, *count, type);
  if (!wants_time) return std::nullopt;
  if (debezium_ && type.kind == Kind::date) return date_text(whole_number(value.text));
  if (const std::int64_t ticks = target_.options.ticks_per_second; ticks != 0)
    return counted_text(value.text,
                        {is_moment(type) ? Counted::moment : Counted::time_of_day, ticks}, type);
  if (!target_.options.date_format.empty()) return std::nullopt;
  fail(Code::invalid, "{} is a number; an ingest with --time-unit reads it as a time",
       in_quotes(value.text));
}

}  // namespace hh::json
