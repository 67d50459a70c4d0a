// Expat, reading a file of a zip archive piece by piece.
#pragma once

#include <functional>
#include <string_view>

#include "runtime/input/source/archive_reader.hpp"

namespace hh {

// Names come without their namespace.
struct XmlTag {
  std::string_view name;
  const char** attributes;

  std::string_view operator[](std::string_view attribute) const;  // Empty if it is absent.
};

struct XmlHandlers {
  std::function<void(const XmlTag&)> on_start = [](const XmlTag&) {};
  // `text` is what stands between this tag and the one before it.
  std::function<void(std::string_view name, std::string_view text)> on_end = [](auto, auto) {};
  std::function<bool()> has_enough = [] { return false; };  // Asked between pieces.
};

// Reads the archive's current file. Throws `invalid` if it is not XML, or has over `most_bytes`.
void read_xml(ArchiveReader& archive, std::uint64_t most_bytes, const XmlHandlers& handlers);

}  // namespace hh
