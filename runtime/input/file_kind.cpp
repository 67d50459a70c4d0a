#include "runtime/input/file_kind.hpp"

#include <array>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

using namespace std::string_view_literals;

struct OtherFormat {
  std::string_view name;
  std::array<std::string_view, 3> magics;
  std::array<std::string_view, 3> extensions;
  std::string_view remedy = "convert it to CSV";
};

constexpr std::array<OtherFormat, 12> other_formats{{
    {"gzip", {"\x1f\x8b"}, {".gz"}, "pipe it through gzip -dc and publish -"},
    {"zstd", {"\x28\xb5\x2f\xfd"}, {".zst"}, "pipe it through zstd -dc and publish -"},
    {"xz",
     {"\xfd"
      "7zXZ"},
     {".xz"},
     "pipe it through xz -dc and publish -"},
    {"bzip2", {"BZh91AY&SY"}, {".bz2"}, "pipe it through bzip2 -dc and publish -"},
    {"a spreadsheet or zip", {"PK\x03\x04", "\xd0\xcf\x11\xe0"}, {".zip", ".xlsx", ".xls"}},
    {"Parquet", {"PAR1\x15"}, {".parquet"}},
    {"Arrow", {"ARROW1\0"sv, "\xff\xff\xff\xff"}, {".arrow", ".arrows", ".feather"}},
    {"Avro", {"Obj\x01"}, {".avro"}},
    {"SQLite", {"SQLite format 3\0"sv}, {}},
    {"PDF", {"%PDF-"}, {}},
    {"XML or HTML", {"<?xml", "<!DOCTYPE", "<html"}, {".xml"}},
    {"JSON", {}, {".json", ".jsonl", ".ndjson"}},
}};

// {"..., [{... or [[..., with any white space.
bool starts_like_json(std::string_view head) {
  if (head.starts_with("\ufeff")) head.remove_prefix(3);
  std::string start;
  for (const char c : head) {
    if (" \t\r\n"sv.find(c) == std::string_view::npos && start.size() < 2) start += c;
  }
  return start == "{\"" || start == "[{" || start == "[[";
}

}  // namespace

void refuse_other_formats(Source& source) {
  const Bytes head = source.read(0, 256);
  const std::string path = fold_case(source.path());
  const auto refuse = [&](const OtherFormat& format) {
    fail(Code::invalid, "{} is {} data, and only CSV and TSV can be read; {}", source.name(),
         format.name, format.remedy);
  };
  for (const OtherFormat& format : other_formats) {
    for (const std::string_view magic : format.magics) {
      if (!magic.empty() && head.view().starts_with(magic)) refuse(format);
    }
  }
  for (const OtherFormat& format : other_formats) {
    for (const std::string_view extension : format.extensions) {
      if (!extension.empty() && path.ends_with(extension)) refuse(format);
    }
  }
  if (starts_like_json(head.view())) refuse(other_formats.back());
}

}  // namespace hh
