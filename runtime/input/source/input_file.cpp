#include "runtime/input/source/input_file.hpp"

#include <algorithm>
#include <array>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/input/excel/workbook.hpp"
#include "runtime/input/source/compression.hpp"
#include "runtime/input/source/encoding.hpp"

namespace hh {
namespace {

using namespace std::string_view_literals;

struct OtherFormat {
  std::string_view name;
  std::array<std::string_view, 3> magics;
  std::array<std::string_view, 3> extensions;
  std::string_view remedy = "convert it to CSV, JSON, Parquet or Arrow";
};

constexpr std::array<OtherFormat, 11> other_formats{{
    {"LZ4", {"\x04\x22\x4d\x18"}, {".lz4"}, "pipe it through lz4 -dc and publish -"},
    {"old (.xls) or password-protected Excel",
     {"\xd0\xcf\x11\xe0"},
     {".xls"},
     "save it as .xlsx with no password, or as CSV"},
    {"damaged .xlsx", {}, {".xlsx", ".xlsm"}, "copy or save it again"},
    {"nested zip", {"PK\x03\x04"}, {}, "unpack the outer archive and publish what it holds"},
    {"tar", {}, {".tar", ".tgz"}, "unpack it and publish the folder"},
    {"encrypted Parquet", {"PARE\x15"}, {}, "write it again without encryption"},
    {"Feather 1", {"FEA1\0"sv}, {}},
    {"Avro", {"Obj\x01"}, {".avro"}},
    {"SQLite", {"SQLite format 3\0"sv}, {}},
    {"PDF", {"%PDF-"}, {}},
    {"XML or HTML", {"<?xml", "<!DOCTYPE", "<html"}, {".xml"}},
}};

// The path in lower case, without a codec's extension.
std::string plain_path(const Source& source) {
  std::string path = fold_case(source.path());
  for (const std::string_view extension : {".gz", ".zst", ".bz2", ".xz"}) {
    if (path.ends_with(extension)) path.resize(path.size() - extension.size());
  }
  return path;
}

bool has_extension(const std::string& path, const std::array<std::string_view, 3>& extensions) {
  return std::ranges::any_of(extensions,
                             [&](auto each) { return !each.empty() && path.ends_with(each); });
}

void refuse_other_formats(const Source& source, std::string_view head) {
  const auto* format = std::ranges::find_if(other_formats, [&](const OtherFormat& each) {
    return std::ranges::any_of(
        each.magics, [&](auto magic) { return !magic.empty() && head.starts_with(magic); });
  });
  if (format == other_formats.end() && !head.empty()) {
    format = std::ranges::find_if(other_formats, [path = plain_path(source)](const auto& each) {
      return has_extension(path, each.extensions);
    });
  }
  if (format == other_formats.end()) return;
  fail(Code::invalid, "{} is {} data, which cannot be read; {}", source.name(), format->name,
       format->remedy);
}

// A file that only has the name is then refused as damaged, not read as text.
std::optional<FileKind> binary_kind(const Source& source, std::string_view head) {
  // PAR1 could start a header, but no control character follows it there.
  const bool parquet = head.starts_with("PAR1") &&
                       (head.size() == 4 || head[4] == '\x15' || head.find('\0') != head.npos);
  if (parquet) return FileKind::parquet;
  if (head.starts_with("ORC") && head.find('\0') != head.npos) return FileKind::orc;
  if (head.starts_with("ARROW1\0"sv)) return FileKind::arrow_file;
  if (head.starts_with("\xff\xff\xff\xff")) return FileKind::arrow_stream;
  if (has_extension(plain_path(source), {".parquet"})) return FileKind::parquet;
  if (has_extension(plain_path(source), {".orc"})) return FileKind::orc;
  if (has_extension(plain_path(source), {".arrow", ".arrows", ".feather"})) {
    return FileKind::arrow_stream;
  }
  return std::nullopt;
}

// {"..., {}, [{..., [[... or [], with any white space.
bool starts_like_json(std::string_view head) {
  if (head.starts_with(utf8_byte_order_mark)) head.remove_prefix(utf8_byte_order_mark.size());
  std::string start;
  for (const char c : head) {
    if (" \t\r\n"sv.find(c) == std::string_view::npos && start.size() < 2) start += c;
  }
  return start == "{\"" || start == "{}" || start == "[{" || start == "[[" || start == "[]";
}

}  // namespace

InputFile::InputFile(Source content, const InputOptions& options, Spool& spool)
    : source(std::move(content)), spool_(spool), codec_(decompress(source, spool)) {
  const Bytes head = source.read(0, 4 * kib);
  if (const auto binary = binary_kind(source, head.view())) {
    kind = *binary;
  } else if (xlsx::is_office_file(source)) {
    sheet = xlsx::convert_to_csv(source, options, spool);
  } else {
    refuse_other_formats(source, head.view());
    encoding = choose_encoding(head.view(), options.encoding);
    const bool converted = !encoding.empty() && !names_utf8(encoding);
    if (converted) convert_to_utf8(source, encoding, spool);
    const Bytes text = converted ? source.read(0, 4 * kib) : head;
    if (has_extension(plain_path(source), {".json", ".jsonl", ".ndjson"}) ||
        (!options.delimiter && starts_like_json(text.view()))) {
      kind = FileKind::json;
    }
  }
  source.close();
}

std::string InputFile::place(std::uint64_t line) const {
  if (!sheet) return fmt::format("{} line {}", source.name(), line);
  const auto row = std::ranges::upper_bound(sheet->first_lines, line) - sheet->first_lines.begin();
  return fmt::format("{} sheet {} row {}", source.name(), in_quotes(sheet->name), row);
}

std::string InputFile::format_name() const {
  constexpr std::array<std::string_view, 6> names{"CSV", "JSON",       "Parquet",
                                                  "ORC", "Arrow file", "Arrow stream"};
  const std::string_view name = sheet ? "Excel" : names.at(static_cast<std::size_t>(kind));
  return codec_.empty() ? std::string(name) : fmt::format("{} ({})", name, codec_);
}

}  // namespace hh
