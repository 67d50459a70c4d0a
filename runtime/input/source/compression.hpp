#pragma once

#include <string_view>
#include <vector>

#include "runtime/input/source/source.hpp"

namespace hh {

// Both throw `invalid` if the data is damaged or cut short.

// If the content is gzip, zstd, bzip2 or xz, replaces it by what it holds and returns that name.
std::string_view decompress(Source& source, Spool& spool);

// The files in a zip archive, chosen and ordered as those in a folder are. Any other file,
// also a workbook, is returned as it is. Two levels allow for the console, which sends several
// files as one archive.
std::vector<Source> unpack(Source source, Spool& spool, int levels = 2);

}  // namespace hh
