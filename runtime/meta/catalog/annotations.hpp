// What users have said about a table and its columns, which the docs call metadata.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/model/types/schema.hpp"
#include "schema/catalog.capnp.h"

namespace hh {

struct Annotation {
  std::string description;
  std::vector<std::string> tags;
  std::string data;    // JSON, or empty.
  std::string schema;  // The same.

  bool operator==(const Annotation&) const = default;
};

constexpr ColumnId whole_table{0};

// A table's have no empty annotation, and none of a column that the table lacks.
using Annotations = std::map<ColumnId, Annotation>;
using AnnotationsRef = std::shared_ptr<const Annotations>;

const Annotation& annotation_of(const Annotations& annotations, ColumnId subject);
Annotations fitted_to(Annotations annotations, const Schema& schema);
// As a manifest has them: an empty one stands for a removal.
Annotations changes_between(const Annotations& before, const Annotations& after);

// These throw `invalid` past a limit.
void check_limits(const Annotation& annotation);
void check_limits(const Annotations& annotations);

void encode(const Annotations& annotations, schema::Annotations::Builder out);
Annotations decode(schema::Annotations::Reader in);

}  // namespace hh
