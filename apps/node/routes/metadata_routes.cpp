// Tables' descriptions, tags and data, and searching them.
#include <algorithm>

#include "apps/node/api/schema_check.hpp"
#include "apps/node/routes/routes.hpp"
#include "runtime/meta/search/search.hpp"
#include "runtime/net/http/exact_numbers.hpp"

namespace hh {
namespace {

constexpr int most_tries_to_annotate = 5;

Json parsed_or_null(const std::string& json) { return json.empty() ? Json() : Json::parse(json); }

Json describe_annotation(Json subject, const Annotation& annotation) {
  subject.update({{"description", annotation.description}, {"tags", annotation.tags}});
  subject["data"] = parsed_or_null(annotation.data);
  subject["schema"] = parsed_or_null(annotation.schema);
  return subject;
}

Annotation amended(Annotation annotation, const RequestFields& fields) {
  if (fields.flag("clear")) annotation = {};
  annotation.description = fields.text("description").value_or(annotation.description);
  annotation.tags = fields.texts("tags").value_or(annotation.tags);
  if (fields.has("data")) annotation.data = fields.json_text("data");
  if (fields.has("schema")) annotation.schema = fields.json_text("schema");
  check_limits(annotation);
  return annotation;
}

void add_words(const Json& data, std::string& text) {
  if (data.is_primitive()) {
    if (!data.is_null()) text += (data.is_string() ? data.get<std::string>() : data.dump()) + " ";
    return;
  }
  for (const auto& member : data.items()) {
    if (data.is_object()) text += member.key() + ": ";
    add_words(member.value(), text);
  }
}

void add_names(const std::string& name, const Type& type, std::string& text) {
  text += name + " ";
  if (!is_nested(type)) return;
  for (const NestedField& field : type.fields())
    add_names(type.kind == Kind::structure ? field.name : "", field.type, text);
}

Json get_metadata(Exchange& x) { return describe_annotations(x.table); }

Json set_metadata(Exchange& x) {
  http::check_exact_numbers(x.request.body);
  for (int tries = 1;; ++tries) {
    const TableVersion table = x.api.table_version(x.table_name());
    const auto column = x.fields().text("column");
    Annotate change{table.snapshot->commit.table,
                    column ? table.snapshot->layout->schema.column(*column).id : whole_table};
    change.before = annotation_of(*table.annotations(), change.subject);
    change.after = amended(change.before, x.fields());
    if (change.after.data != change.before.data || change.after.schema != change.before.schema)
      check_against_schema(x.api, change.after);
    try {
      const Version made{change_table(x, change).at("version").get<std::uint64_t>()};
      const HistoryRef history = x.api.wait(x.api.node().histories.load(change.table, made));
      return describe_annotations({history, history->outline(made)});
    } catch (const Error& error) {
      if (error.code() != Code::conflict || x.write_terms().if_version ||
          tries == most_tries_to_annotate)
        throw;
    }
  }
}

Json search_tables(Exchange& x) {
  return search_among(x.api, readable_tables(x, false), x.parameter("q").value_or(""));
}

}  // namespace

Json describe_annotations(const TableVersion& table) {
  const Commit& commit = table.snapshot->commit;
  const AnnotationsRef annotations = table.annotations();
  Json described =
      describe_annotation({{"table", commit.name.full()}, {"version", raw(commit.version)}},
                          annotation_of(*annotations, whole_table));
  for (const Column& column : table.snapshot->layout->schema.columns) {
    described["columns"].push_back(
        describe_annotation({{"name", column.name}}, annotation_of(*annotations, column.id)));
  }
  return described;
}

Json search_among(const Api& api, std::vector<std::pair<Commit, Json>> tables,
                  const std::optional<std::string>& words) {
  std::vector<SearchDocument> documents;
  std::vector<Json> entries;
  for (auto& [commit, entry] : tables) {
    const HistoryRef history = api.wait(api.node().histories.load(commit.table, commit.version));
    const Version version = std::max(commit.version, history->first());
    SearchDocument& document = documents.emplace_back(SearchDocument{commit.name.full()});
    const auto layout = history->layout(version);
    for (const Column& column : layout->schema.columns)
      add_names(column.name, column.type, document.columns);
    const AnnotationsRef annotations = history->annotations(version);
    for (const auto& [subject, annotation] : *annotations) {
      document.descriptions += annotation.description + " ";
      for (const std::string& tag : annotation.tags) document.tags += tag + " ";
      add_words(parsed_or_null(annotation.data), document.data);
    }
    const Annotation& own = annotation_of(*annotations, whole_table);
    entry.update({{"description", own.description}, {"tags", own.tags}, {"excerpt", ""}});
    entries.push_back(std::move(entry));
  }
  if (!words) return entries;
  Json found = Json::array();
  for (const SearchHit& hit : search(documents, *words)) {
    found.push_back(std::move(entries.at(hit.document)));
    found.back()["excerpt"] = hit.excerpt;
  }
  return found;
}

Handlers metadata_handlers() {
  return {
      {"search", as_json<search_tables>},
      {"getMetadata", as_json<get_metadata>},
      {"setMetadata", as_json<set_metadata>},
  };
}

}  // namespace hh
