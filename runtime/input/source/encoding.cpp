#include "runtime/input/source/encoding.hpp"

#include <iconv.h>

#include <memory>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/input/csv/splitter.hpp"

namespace hh {
namespace {

using namespace std::string_view_literals;

std::string squeezed_name(std::string_view encoding) {
  std::string name = fold_case(encoding);
  std::erase_if(name, [](char c) { return c == '-' || c == '_'; });
  return name;
}

using Converter = std::unique_ptr<void, int (*)(iconv_t)>;

Converter open_converter(const std::string& encoding) {
  const auto failed = [](iconv_t opened) { return reinterpret_cast<std::intptr_t>(opened) == -1; };
  iconv_t opened = ::iconv_open("UTF-8", encoding.c_str());
  if (failed(opened)) opened = ::iconv_open("UTF-8", squeezed_name(encoding).c_str());  // latin-1
  if (failed(opened)) {
    fail(Code::invalid, "unknown --encoding {}; iconv -l lists the names", in_quotes(encoding));
  }
  return {opened, ::iconv_close};
}

}  // namespace

std::string choose_encoding(std::string_view head, const std::string& named) {
  if (head.starts_with(utf8_byte_order_mark)) return "UTF-8";
  if (head.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (head.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (head.starts_with("\xff\xfe")) return "UTF-16LE";
  if (head.starts_with("\xfe\xff")) return "UTF-16BE";
  return named;
}

bool names_utf8(std::string_view encoding) {
  const std::string name = squeezed_name(encoding);
  return name == "utf8" || name == "utf8sig";
}

void convert_to_utf8(Source& source, const std::string& encoding, Spool& spool) {
  const Converter converter = open_converter(encoding);
  source.replace(spool, [&] {
    const Buffer converted(mib);
    std::uint64_t line = 1;
    bool after_return = false;
    for (std::uint64_t offset = 0; offset < source.size();) {
      const Bytes block = source.read(offset, mib / 4);
      char* in = const_cast<char*>(block.data());
      char* out = converted.data();
      std::size_t in_left = block.size();
      std::size_t out_left = converted.size();
      ::iconv(converter.get(), &in, &in_left, &out, &out_left);
      if (in_left == block.size()) {
        fail(Code::invalid, "{} line {}: the text is cut short or is not {}; name its --encoding",
             source.name(), line, encoding);
      }
      offset += block.size() - in_left;
      // Some converters hold a letter back in case an accent follows.
      if (offset == source.size()) ::iconv(converter.get(), nullptr, nullptr, &out, &out_left);
      const std::string_view text(converted.data(), out);
      line += csv::count_line_ends(text) - (after_return && text.starts_with('\n') ? 1 : 0);
      after_return = text.ends_with('\r');
      spool.append(text);
    }
  });
}

}  // namespace hh
