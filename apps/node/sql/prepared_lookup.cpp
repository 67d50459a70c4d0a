#include "apps/node/sql/prepared_lookup.hpp"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <charconv>

#include "apps/node/sql/pg_channel.hpp"
#include "runtime/base/text.hpp"
#include "runtime/engine/read/lookup.hpp"

namespace hh::pg {
namespace {

std::string quoted_with(const std::string& quote, const std::string& text) {
  return quote + boost::replace_all_copy(text, quote, quote + quote) + quote;
}

std::optional<std::int64_t> integer_in(const Parameter& parameter) {
  const std::string& bytes = *parameter.bytes;
  const std::size_t size = parameter.type == oid::int2 ? 2 : parameter.type == oid::int4 ? 4 : 8;
  if (parameter.is_binary) {
    if (bytes.size() != size) return std::nullopt;
    Fields in(bytes);
    return size == 2   ? in.number<std::int16_t>()
           : size == 4 ? in.number<std::int32_t>()
                       : in.number<std::int64_t>();
  }
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(bytes.data(), bytes.data() + bytes.size(), value);
  const bool is_whole = error == std::errc{} && end == bytes.data() + bytes.size();
  return is_whole ? std::optional(value) : std::nullopt;
}

// In the language of filters. Empty unless that is sure to compare as DuckDB would.
std::string constant_for(const Column& column, const Parameter& parameter) {
  if (!parameter.bytes) return "";
  const Oid type = parameter.type;
  const bool is_text =
      type == oid::unspecified || type == oid::unknown || type == oid::text || type == oid::varchar;
  const std::string& bytes = *parameter.bytes;
  switch (column.type.kind) {
    case Kind::int32:
    case Kind::int64: {
      const bool is_integer = type == oid::int2 || type == oid::int4 || type == oid::int8;
      const auto value =
          is_integer || (is_text && !parameter.is_binary) ? integer_in(parameter) : std::nullopt;
      const bool fits =
          value && (column.type.kind == Kind::int64 || std::in_range<std::int32_t>(*value));
      return fits ? std::to_string(*value) : "";
    }
    case Kind::string:
      return is_text && is_utf8(bytes) && bytes.find('\0') == std::string::npos
                 ? quoted_with("'", bytes)
                 : "";
    case Kind::date:
      if (type == oid::date && parameter.is_binary && bytes.size() == 4) {
        using namespace std::chrono;
        constexpr std::int32_t most_days = 700'000;
        const auto count = Fields(bytes).number<std::int32_t>();
        if (count > most_days || count < -most_days) return "";
        const year_month_day day{sys_days(2000y / January / 1) + days(count)};
        return fmt::format("DATE '{:04}-{:02}-{:02}'", int{day.year()}, unsigned{day.month()},
                           unsigned{day.day()});
      }
      return (is_text || type == oid::date) && !parameter.is_binary && bytes.size() == 10 &&
                     bytes[4] == '-'
                 ? "DATE " + quoted_with("'", bytes)
                 : "";
    default:
      return "";
  }
}

Batch look_up(const Api& api, const TableVersion& table, const Json& form,
              const std::vector<Parameter>& parameters) {
  const Schema& schema = table.snapshot->layout->schema;
  std::vector<std::string> tests;
  for (const Json& test : form.at("where")) {
    const Column& column = schema.column(test.at("column").get<std::string>());
    const std::string constant = constant_for(column, parameters.at(test.at("parameter")));
    if (constant.empty()) return nullptr;
    tests.push_back(quoted_with("\"", column.name) + " = " + constant);
  }
  const std::string where = fmt::to_string(fmt::join(tests, " AND "));

  Selection selection{{}, Predicate::parse(where, schema), schema};
  std::vector<int> positions;
  std::vector<std::string> names;
  const auto add = [&](const Column& column, const std::string& alias) {
    if (!selection.columns.has(column.id)) selection.columns.columns.push_back(column);
    positions.push_back(static_cast<int>(selection.columns.index_of(column.id)));
    names.push_back(alias.empty() ? column.name : alias);
  };
  for (const Json& item : form.at("select")) {
    if (item.is_null()) {
      for (const Column& column : schema.columns) add(column, "");
    } else {
      add(schema.column(item.at("column").get<std::string>()), item.at("alias"));
    }
  }
  if (std::ranges::any_of(selection.columns.columns,
                          [](const Column& each) { return is_nested(each.type); }))
    return nullptr;

  const Plan plan =
      plan_read(*table.snapshot, api.node().membership.last_known(), {selection.where});
  Batch rows;
  if (!plan.partitions.empty()) {
    const auto found = api.wait(try_lookup(api.node(), *table.snapshot, plan, selection, where));
    if (!found) return nullptr;
    rows = found->rows;
  }
  if (!rows) rows = unwrap(arrow::RecordBatch::MakeEmpty(to_arrow(selection.columns)));
  return unwrap(unwrap(rows->SelectColumns(positions))->RenameColumns(names));
}

}  // namespace

Batch try_prepared_lookup(const Api& api, const Rights& caller, const std::string& project,
                          const Json& form, const std::vector<Parameter>& parameters) {
  if (form.at("parameters") != parameters.size()) return nullptr;
  try {
    const TableName name{form.value("project", project), form.at("table")};
    return look_up(api, api.open_for(caller, name).first, form, parameters);
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace hh::pg
