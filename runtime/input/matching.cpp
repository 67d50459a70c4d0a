#include "runtime/input/matching.hpp"

#include <algorithm>

#include "runtime/base/text.hpp"

namespace hh {
namespace {

std::string listed(const std::vector<std::string>& items) {
  constexpr std::size_t most_listed = 40;
  std::string list;
  for (std::size_t i = 0; i < std::min(items.size(), most_listed); ++i) {
    list += (i == 0 ? "" : ", ") + items[i];
  }
  if (items.size() <= most_listed) return list;
  return fmt::format("{} and {} more", list, items.size() - most_listed);
}

std::string listed_names(std::vector<std::string> names) {
  for (std::string& name : names) name = in_quotes(name);
  return listed(names);
}

// For each name, the table's column or null. ColumnMatcher has given them the table's spelling.
std::vector<const Column*> stored_columns(const std::vector<std::string>& names,
                                          const Target& target) {
  std::vector<const Column*> found(names.size());
  if (!target.table) return found;
  std::map<std::string_view, const Column*> by_name;
  for (const Column& column : target.table->columns) by_name.emplace(column.name, &column);
  std::ranges::transform(names, found.begin(), [&](const auto& name) { return by_name[name]; });
  return found;
}

bool has_decimal(const Type& type) {
  if (!is_nested(type)) return type.kind == Kind::decimal;
  return std::ranges::any_of(type.fields(), has_decimal, &NestedField::type);
}

// In an overwrite, a text file with the table's own columns is taken for a fresh copy of the same
// data, in which a value that does not fit is a mistake. So is one that a decimal would round.
bool may_give_way(const Column& column, bool same_columns, InputTypes types) {
  return !same_columns || (types == InputTypes::declared && !has_decimal(column.type));
}

}  // namespace

ColumnMatcher::ColumnMatcher(const Target& target, const std::string& first_file)
    : owner_(first_file),
      first_file_(first_file),
      may_suggest_adding_(!target.takes_new_columns()),
      may_replace_(target.replaces_columns()) {
  if (!target.table) return;
  owner_ = target.add_columns ? "the table with " + first_file : "the table";
  for (const Column& column : target.table->columns) {
    names_.push_back(column.name);
    may_lack_.push_back(column.added_later);
  }
  index_ = NameIndex(names_);
}

bool ColumnMatcher::could_append(const std::vector<std::string>& given) const {
  std::vector<bool> covered = may_lack_;
  for (const std::string& name : given) {
    const auto column = index_.find(name);
    if (!column) return false;
    covered[*column] = true;
  }
  return std::ranges::count(covered, false) == 0;
}

void ColumnMatcher::add_new(const std::vector<std::string>& given) {
  if (std::exchange(may_replace_, false) && !could_append(given)) {
    const std::vector<std::string> stored = std::exchange(names_, given);
    for (std::string& name : names_) {
      if (const auto column = index_.find(name)) name = stored[*column];
    }
    may_lack_.clear();
    owner_ = first_file_;
  } else {
    for (const std::string& name : given) {
      if (!index_.find(name)) names_.push_back(name);
    }
  }
  index_ = NameIndex(names_);
}

std::vector<std::uint16_t> ColumnMatcher::present_fields(
    const std::vector<std::string>& given) const {
  std::vector<std::uint16_t> fields(names_.size(), absent);
  for (std::size_t field = 0; field < given.size(); ++field) {
    const auto column = index_.find(given[field]);
    if (!column) {
      fail(Code::invalid, "{} has no column {}, only {}; {}--columns renames the input's columns",
           owner_, in_quotes(given[field]), listed_names(names_),
           may_suggest_adding_ ? "--add-columns adds it; " : "");
    }
    if (fields[*column] != absent) {
      fail(Code::invalid, "two columns match {}; rename them with --columns",
           in_quotes(names_[*column]));
    }
    fields[*column] = static_cast<std::uint16_t>(field);
  }
  return fields;
}

std::vector<std::uint16_t> ColumnMatcher::fields_of(const std::vector<std::string>& given) const {
  std::vector<std::uint16_t> fields = present_fields(given);
  for (std::size_t column = 0; column < fields.size(); ++column) {
    if (fields[column] != absent || may_lack(column)) continue;
    fail(Code::invalid, "column {} of {} is missing; add it, even if it is empty",
         in_quotes(names_[column]), owner_);
  }
  return fields;
}

std::vector<std::string> given_names(const std::vector<std::string>& written,
                                     const InputOptions& options) {
  if (written.size() > max_columns) {
    fail(Code::invalid, "there are more columns than the limit of {}", format_count(max_columns));
  }
  if (!options.columns.empty()) {
    if (options.columns.size() == written.size()) return options.columns;
    fail(Code::invalid, "there are {} columns, but --columns names {}", written.size(),
         options.columns.size());
  }
  for (const std::string& name : written) {
    if (name.size() > max_name_bytes || !is_utf8(name) || name.find('\0') != std::string::npos) {
      fail(Code::invalid, "the name {} is not UTF-8 text of up to {} bytes; --columns renames it",
           in_quotes(name), format_count(max_name_bytes));
    }
  }
  return unique_names(written);
}

bool has_same_columns(const std::vector<std::string>& names, const Target& target) {
  return target.table && std::ranges::equal(names, target.table->columns, {}, {}, &Column::name);
}

std::vector<ColumnRule> column_rules(const std::vector<std::string>& names,
                                     const InputOptions& options, const Target& target,
                                     InputTypes types) {
  const std::vector<const Column*> stored = stored_columns(names, target);
  const bool same_columns = has_same_columns(names, target);
  std::vector<ColumnRule> rules(names.size());
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if (const Column* column = stored[i];
        column != nullptr && !target.outgrown.contains(names[i])) {
      rules[i] = {
          .type = column->type,
          .provisional = target.replaces_columns() && may_give_way(*column, same_columns, types),
          .appended_to = target.overwrite ? "" : target.name,
          .is_key = std::ranges::count(target.keys, column->id) > 0};
      // Every fraction would fit a float32, by being rounded.
      if (rules[i].provisional && !same_columns && column->type.kind == Kind::float32)
        rules[i] = {};
    } else if (options.all_text) {
      rules[i].type = Type{Kind::string};
    }
  }
  const NameIndex index(names);
  for (const auto& [name, written_type] : options.types) {
    const auto column = index.find(name);
    if (!column) {
      fail(Code::invalid, "--types names {}, but the columns are {}", in_quotes(name),
           listed_names(names));
    }
    const Type type = parse_type(written_type);
    ColumnRule& rule = rules[*column];
    const bool is_fixed = stored[*column] != nullptr && !target.overwrite;
    if ((is_fixed || !rule.strict) && rule.type != type) {
      fail(Code::invalid, "--types makes {} {}, but it is already {}{}", in_quotes(name),
           type_name(type), type_name(rule.type.value_or(type)),
           is_fixed ? "; an append keeps the table's types, and --overwrite can change them" : "");
    }
    rule.type = type;
    rule.strict = rule.provisional = false;
  }
  return rules;
}

Type with_new_fields(const Type& type, const Type& given) {
  if (!is_nested(type) || type.kind != given.kind) return type;
  std::vector<NestedField> fields(type.fields().begin(), type.fields().end());
  if (type.kind != Kind::structure) {
    const Type inner = with_new_fields(fields.back().type, given.fields().back().type);
    return type.kind == Kind::list ? list_type(inner) : map_type(fields[0].type, inner);
  }
  std::vector<std::string> names;
  for (const NestedField& field : type.fields()) names.push_back(field.name);
  const NameIndex index(names);
  for (const NestedField& field : given.fields()) {
    if (const auto known = index.find(field.name)) {
      fields[*known].type = with_new_fields(fields[*known].type, field.type);
    } else {
      fields.push_back(field);
    }
  }
  return struct_type(std::move(fields));
}

bool takes_new_fields(const ColumnRule& rule, const Target& target) {
  return target.add_columns && rule.strict && rule.type && is_nested(*rule.type);
}

Schema schema_for(const Target& target, const std::vector<std::string>& names,
                  const std::vector<Type>& types) {
  const std::vector<const Column*> stored = stored_columns(names, target);
  ColumnId id{};
  if (target.table) {
    for (const Column& column : target.table->columns) id = std::max(id, column.id);
  }
  Schema schema;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (stored[i] != nullptr) {
      schema.columns.push_back({stored[i]->id, names[i], types[i], stored[i]->added_later});
    } else {
      id = static_cast<ColumnId>(raw(id) + 1);
      schema.columns.push_back({id, names[i], types[i], target.table && target.add_columns});
    }
  }
  return schema;
}

std::vector<std::string> rename_notes(const std::vector<std::string>& written,
                                      const std::vector<std::string>& given) {
  constexpr std::size_t most_notes = 10;
  std::vector<std::string> notes;
  for (std::size_t i = 0; i < std::min(written.size(), given.size()); ++i) {
    if (written[i] == given[i]) continue;
    if (notes.size() == most_notes) {
      notes.emplace_back("more columns are named in the same way");
      break;
    }
    notes.push_back(
        fmt::format("column {} {}, so it is named {}", i + 1,
                    written[i].empty() ? "has no name" : "repeats " + in_quotes(written[i]),
                    in_quotes(given[i])));
  }
  return notes;
}

std::string absence_note(std::size_t lacking, std::size_t files) {
  if (lacking == files) return "missing from the input, and so NULL";
  return fmt::format("missing from {} of the {} files, and NULL there", lacking, files);
}

std::vector<std::string> inferred_types_note(const Schema& schema,
                                             std::span<const ColumnRule> rules) {
  std::vector<std::string> inferred;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const Column& column = schema.columns[i];
    if (!rules[i].type) inferred.push_back(in_quotes(column.name) + ' ' + type_name(column.type));
  }
  if (inferred.empty()) return {};
  return {"inferred types: " + listed(inferred)};
}

}  // namespace hh
