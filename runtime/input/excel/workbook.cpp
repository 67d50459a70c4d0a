#include "runtime/input/excel/workbook.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/input/names.hpp"

namespace hh::xlsx {
namespace {

// The names of a workbook's files match in any case, with or without a first slash.
std::string part_path(const std::filesystem::path& path) {
  return fold_case(path.lexically_normal().relative_path().native());
}

bool is_switched_on(std::string_view value) { return value == "1" || value == "true"; }

}  // namespace

bool is_office_file(Source& source) {
  if (source.read(0, 4).view() != "PK\x03\x04") return false;
  ArchiveReader archive(source, "zip");
  while (const auto entry = archive.next_file()) {
    if (entry == "[Content_Types].xml" || entry == "mimetype") return true;
  }
  return false;
}

void RichText::end(std::string_view tag, std::string_view content) {
  if (tag == "rPh") phonetic = false;
  if (tag == "t" && !phonetic) append_unescaped(text, content);
}

Workbook::Workbook(Source& source, const std::string& sheet) : source_(source) {
  const std::vector<Part> roots = links_from("");
  const auto main = std::ranges::find(roots, "officeDocument", &Part::kind);
  if (main == roots.end() || !main->path.starts_with("xl/") || !main->path.ends_with(".xml")) {
    fail(Code::invalid, "{} is a spreadsheet or document other than .xlsx; save it as .xlsx or CSV",
         source.name());
  }
  const std::vector<Part> links = links_from(main->path);
  sheet_ = choose(read_sheet_list(main->path, links), sheet);
  if (const auto part = std::ranges::find(links, "styles", &Part::kind); part != links.end()) {
    read_styles(part->path);
  }
  if (const auto part = std::ranges::find(links, "sharedStrings", &Part::kind);
      part != links.end()) {
    read_shared_texts(part->path);
  }
}

void Workbook::read_sheet(const XmlHandlers& handlers) const {
  read_part(sheet_.path, max_sheet_bytes, handlers);
}

std::string_view Workbook::shared_text(std::string_view index) const {
  const std::size_t i = number_in(index);
  if (i + 1 >= text_starts_.size()) refuse("a cell refers to a text that is missing");
  return std::string_view(texts_).substr(text_starts_[i], text_starts_[i + 1] - text_starts_[i]);
}

NumberFormat Workbook::format_of(std::string_view style) const {
  const std::size_t i = style.empty() ? 0 : number_in(style);
  if (i < formats_.size()) return formats_[i];
  if (i > 0) refuse("a cell refers to a style that is missing");
  return {};
}

std::uint32_t Workbook::number_in(std::string_view text) const {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) refuse(in_quotes(text) + " is no index");
  return number;
}

void Workbook::refuse(std::string_view damage) const {
  fail(Code::invalid, "{}: the workbook is damaged ({}); open it and save it again", source_.name(),
       damage);
}

void Workbook::read_part(const std::string& path, std::uint64_t most_bytes,
                         const XmlHandlers& handlers) const {
  ArchiveReader archive(source_, "zip");
  while (const auto entry = archive.next_file()) {
    if (part_path(*entry) == path) return read_xml(archive, most_bytes, handlers);
    if (entry == "mimetype") return;  // OpenDocument, which thus shows no workbook.
  }
  refuse(in_quotes(path) + " is missing");
}

std::vector<Workbook::Part> Workbook::links_from(const std::string& path) const {
  const std::filesystem::path owner(path);
  std::vector<Part> links;
  const auto on_start = [&](const XmlTag& tag) {
    if (tag.name != "Relationship") return;
    const std::string_view type = tag["Type"];
    links.push_back({std::string(tag["Id"]), std::string(type.substr(type.rfind('/') + 1)),
                     part_path(owner.parent_path() / tag["Target"])});
  };
  read_part(part_path(owner.parent_path() / "_rels" / (owner.filename().native() + ".rels")),
            4 * mib, {on_start});
  return links;
}

std::vector<Workbook::Part> Workbook::read_sheet_list(const std::string& path,
                                                      const std::vector<Part>& links) {
  std::map<std::string_view, const Part*> link_of_id;
  for (const Part& link : links) link_of_id[link.name] = &link;
  std::vector<Part> sheets;
  const auto on_start = [&](const XmlTag& tag) {
    if (tag.name == "workbookPr") days_from_1904_ |= is_switched_on(tag["date1904"]);
    if (tag.name == "calcPr") awaits_calculation_ = is_switched_on(tag["fullCalcOnLoad"]);
    if (tag.name != "sheet" || tag["id"].empty()) return;  // Old macro modules have no id.
    const auto link = link_of_id.extract(tag["id"]);
    if (!link) refuse("sheet " + in_quotes(tag["name"]) + " is missing");
    Part& sheet = sheets.emplace_back(Part{.path = link.mapped()->path});
    append_unescaped(sheet.name, tag["name"]);
  };
  read_part(path, max_shared_bytes, {on_start});
  return sheets;
}

// One pass over the archive, which reads each sheet only up to its first value.
std::vector<Workbook::Part> Workbook::those_with_values(std::vector<Part> sheets) const {
  std::set<std::string> paths;
  for (const Part& sheet : sheets) paths.insert(sheet.path);
  std::set<std::string> empty;
  ArchiveReader archive(source_, "zip");
  while (const auto entry = archive.next_file()) {
    if (!paths.contains(part_path(*entry))) continue;
    bool cell_has_value = false;
    bool found = false;
    const auto on_end = [&](std::string_view tag, std::string_view text) {
      cell_has_value |= (tag == "v" || tag == "t" || tag == "f") && !text.empty();
      found |= tag == "c" && cell_has_value;
    };
    read_xml(archive, max_sheet_bytes, {.on_end = on_end, .has_enough = [&] { return found; }});
    if (!found) empty.insert(part_path(*entry));
  }
  std::erase_if(sheets, [&](const Part& sheet) { return empty.contains(sheet.path); });
  return sheets;
}

Workbook::Part Workbook::choose(std::vector<Part> sheets, const std::string& wanted) const {
  if (wanted.empty()) sheets = those_with_values(std::move(sheets));
  if (sheets.empty()) fail(Code::invalid, "{} is empty: no sheet has a value", source_.name());
  if (wanted.empty() && sheets.size() == 1) return sheets.front();
  std::vector<std::string> names(sheets.size());
  std::ranges::transform(sheets, names.begin(), &Part::name);
  if (const auto index = NameIndex(names).find(wanted); index && !wanted.empty()) {
    return sheets[*index];
  }
  std::ranges::transform(names, names.begin(), in_quotes);
  fail(Code::invalid, "{} has {} {}; choose one with --sheet", source_.name(),
       wanted.empty() ? "the sheets" : "no sheet " + in_quotes(wanted) + ", only",
       fmt::join(names, ", "));
}

void Workbook::read_styles(const std::string& path) {
  std::map<std::uint32_t, NumberFormat> custom;
  std::string list;  // Other lists have tags of the same names.
  const auto on_start = [&](const XmlTag& tag) {
    if (tag.name == "numFmts" || tag.name == "cellXfs") {
      list = tag.name;
    } else if (list == "numFmts" && tag.name == "numFmt") {
      custom[number_in(tag["numFmtId"])] = custom_format(tag["formatCode"]);
    } else if (list == "cellXfs" && tag.name == "xf") {
      const std::uint32_t id = tag["numFmtId"].empty() ? 0 : number_in(tag["numFmtId"]);
      formats_.push_back(custom.contains(id) ? custom[id] : built_in_format(id));
    }
  };
  const auto on_end = [&](std::string_view tag, std::string_view /*text*/) {
    if (tag == list) list.clear();
  };
  read_part(path, max_shared_bytes, {on_start, on_end});
}

void Workbook::read_shared_texts(const std::string& path) {
  RichText all;
  const auto on_end = [&](std::string_view tag, std::string_view text) {
    all.end(tag, text);
    if (tag == "si") text_starts_.push_back(all.text.size());
  };
  read_part(path, max_shared_bytes, {[&](const XmlTag& tag) { all.start(tag.name); }, on_end});
  texts_ = std::move(all.text);
}

}  // namespace hh::xlsx
