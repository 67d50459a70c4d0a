// Backslashes in CSV files. To RFC 4180 they are ordinary text, but Spark writes a quote inside
// quotes as \", and PostgreSQL's text format has \N for NULL and \n for a line end.
//
// A file of Spark's is rewritten as RFC 4180, into the spool, so that the splitter needs only one
// kind of quoting. PostgreSQL's escapes do not bear on splitting, so unquote() reads them.
#pragma once

#include <optional>
#include <string>

#include "runtime/input/csv/csv_file.hpp"

namespace hh::csv {

// Inside quotes, \" becomes "" and \\ becomes \. Every line keeps its number.
void double_escaped_quotes(Source& source, Spool& spool);

// Whether reading \" as the end of a field could have caused the problem.
bool may_be_escaped_quote(const Problem& problem);

enum class EscapesFound : std::uint8_t { none, backslashes, quotes };

// Rewrites the file if all of it is quoted as Spark does it, and it has at least the `needed`
// escapes. All offsets have then changed. A file is checked only once.
bool adopt_escaped_quotes(File& file, EscapesFound needed);

// For the start of a tab-separated file. Throws `invalid` if it has both \N and escapes, and
// returns a note if it has only escapes.
std::optional<std::string> check_for_escapes(Source& source);

}  // namespace hh::csv
