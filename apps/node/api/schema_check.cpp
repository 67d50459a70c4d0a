#include "apps/node/api/schema_check.hpp"

#include <sys/resource.h>

#define VALIJSON_USE_EXCEPTIONS 1  // Or a mistake in a schema aborts the process.

#include <regex>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "apps/node/api/side_process.hpp"

namespace hh {
namespace {

constexpr rlim_t check_cpu_s = 5;
constexpr rlim_t check_memory_bytes = gib;
constexpr Duration check_patience = std::chrono::seconds(60);
constexpr std::size_t most_checks_at_once = 16;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// The library passes over what it does not know, and compiles a pattern only when it meets a text.
void check_keywords(const nlohmann::json& schema) {
  if (schema.is_array()) std::ranges::for_each(schema, check_keywords);
  if (!schema.is_object()) return;
  for (const auto& [keyword, value] : schema.items()) {
    if (is_among(keyword, {"prefixItems", "dependentRequired", "dependentSchemas",
                           "unevaluatedItems", "unevaluatedProperties", "minContains",
                           "maxContains", "$dynamicRef", "$recursiveRef"})) {
      fail(Code::invalid, "{} is not in draft 7, and would not be checked", in_quotes(keyword));
    }
    if (keyword == "$ref" && !value.get<std::string>().starts_with('#')) {
      fail(Code::invalid, "the reference {} leads outside the schema",
           in_quotes(value.get<std::string>()));
    }
    if (keyword == "pattern") std::ignore = std::regex(value.get<std::string>());
    if (is_among(keyword,
                 {"properties", "patternProperties", "definitions", "$defs", "dependencies"})) {
      std::for_each(value.begin(), value.end(), check_keywords);
    } else if (is_among(keyword, {"items", "additionalItems", "additionalProperties", "contains",
                                  "propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then",
                                  "else"})) {
      check_keywords(value);
    }
  }
}

// Empty if there is none.
std::string first_misfit(const std::string& schema_text, const std::string& data_text) {
  using Adapter = valijson::adapters::NlohmannJsonAdapter;
  const auto document = nlohmann::json::parse(schema_text);
  if (!document.is_object() && !document.is_boolean()) fail(Code::invalid, "it is not an object");
  check_keywords(document);
  valijson::Schema schema;
  valijson::SchemaParser(valijson::SchemaParser::kDraft7).populateSchema(Adapter(document), schema);
  if (data_text.empty()) return {};
  const auto data = nlohmann::json::parse(data_text);
  valijson::ValidationResults results;
  if (valijson::Validator().validate(schema, Adapter(data), &results)) return {};
  valijson::ValidationResults::Error error;
  results.popError(error);
  std::string place = "data";
  for (std::size_t i = 1; i < error.context.size(); ++i) place += error.context[i];
  return fmt::format("the data does not fit the schema, at {}: {}", in_quotes(place),
                     error.description.substr(0, 500));
}

}  // namespace

int run_schema_task(const Json& task) {
  const rlimit cpu{check_cpu_s, check_cpu_s};
  const rlimit memory{check_memory_bytes, check_memory_bytes};
  setrlimit(RLIMIT_CPU, &cpu);
  setrlimit(RLIMIT_DATA, &memory);
  try {
    SideProcess::say(first_misfit(task.at("schema"), task.at("data")));
  } catch (const std::exception& error) {
    SideProcess::say(fmt::format("the schema cannot be used: {}", error.what()));
  }
  return 0;
}

void check_against_schema(Api& api, const Annotation& annotation) {
  if (annotation.schema.empty()) return;
  const auto place = take_place(api.schema_checks, most_checks_at_once, "checks of a schema");
  SideProcess check(
      api, {{"name", "schema"}, {"schema", annotation.schema}, {"data", annotation.data}}, 0);
  const auto verdict = check.listen(check_patience);
  if (!verdict) {
    fail(Code::invalid,
         "the schema cannot be checked within the limits of {} s and {}; look for a $ref that "
         "leads to itself, or a pattern that backtracks",
         check_cpu_s, format_size(check_memory_bytes));
  }
  if (const auto misfit = verdict->get<std::string>(); !misfit.empty())
    throw Error(Code::invalid, misfit);
}

}  // namespace hh
