#include "runtime/meta/catalog/annotations.hpp"

#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/message.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

constexpr std::size_t max_description_bytes = 16 * kib;
constexpr std::size_t max_tags = 64;
constexpr std::size_t max_tag_bytes = 128;
constexpr std::size_t max_json_bytes = 64 * kib;
constexpr std::size_t max_annotations_bytes = 4 * mib;

void check_size(std::size_t size, std::size_t limit, std::string_view what) {
  if (size > limit) fail(Code::invalid, "{} is over the limit of {}", what, format_size(limit));
}

void check_no_nul(const std::string& text) {
  if (text.find('\0') != std::string::npos)
    fail(Code::invalid, "{} has a NUL character", in_quotes(text));
}

}  // namespace

const Annotation& annotation_of(const Annotations& annotations, ColumnId subject) {
  static const Annotation none;
  const auto found = annotations.find(subject);
  return found == annotations.end() ? none : found->second;
}

Annotations fitted_to(Annotations annotations, const Schema& schema) {
  std::set<ColumnId> subjects{whole_table};
  for (const Column& column : schema.columns) subjects.insert(column.id);
  std::erase_if(annotations, [&](const auto& entry) {
    return !subjects.contains(entry.first) || entry.second == Annotation{};
  });
  return annotations;
}

Annotations changes_between(const Annotations& before, const Annotations& after) {
  Annotations changes;
  for (const auto* side : {&before, &after}) {
    for (const auto& [subject, unused] : *side) {
      const Annotation& wanted = annotation_of(after, subject);
      if (wanted != annotation_of(before, subject)) changes.try_emplace(subject, wanted);
    }
  }
  return changes;
}

void check_limits(const Annotation& annotation) {
  check_size(annotation.description.size(), max_description_bytes, "the description");
  check_size(annotation.data.size(), max_json_bytes, "the data");
  check_size(annotation.schema.size(), max_json_bytes, "the schema");
  if (annotation.tags.size() > max_tags)
    fail(Code::invalid, "there are more tags than the limit of {}", max_tags);
  check_no_nul(annotation.description);
  for (const std::string& tag : annotation.tags) {
    check_no_nul(tag);
    if (tag.empty()) fail(Code::invalid, "a tag is empty");
    check_size(tag.size(), max_tag_bytes, "the tag " + in_quotes(tag));
  }
}

void check_limits(const Annotations& annotations) {
  std::size_t bytes = 0;
  for (const auto& [subject, each] : annotations) {
    bytes += each.description.size() + each.data.size() + each.schema.size();
    for (const std::string& tag : each.tags) bytes += tag.size();
  }
  check_size(bytes, max_annotations_bytes, "the table's metadata");
}

void encode(const Annotations& annotations, schema::Annotations::Builder out) {
  auto entries = out.initEntries(annotations.size());
  for (unsigned i = 0; const auto& [subject, each] : annotations) {
    auto entry = entries[i++];
    entry.setColumn(raw(subject));
    entry.setDescription(each.description);
    entry.setData(each.data);
    entry.setSchema(each.schema);
    auto tags = entry.initTags(each.tags.size());
    for (unsigned k = 0; k < tags.size(); ++k) tags.set(k, each.tags[k]);
  }
}

Annotations decode(schema::Annotations::Reader in) {
  Annotations annotations;
  for (const auto entry : in.getEntries()) {
    Annotation& each = annotations[ColumnId{entry.getColumn()}];
    each = {
        text_of(entry.getDescription()), {}, text_of(entry.getData()), text_of(entry.getSchema())};
    for (const auto tag : entry.getTags()) each.tags.push_back(text_of(tag));
  }
  return annotations;
}

}  // namespace hh
