// Finding tables by words, with SQLite's FTS5.
#pragma once

#include <string>
#include <vector>

namespace hh {

// What is known of one table. A match in an earlier field ranks higher.
struct SearchDocument {
  std::string name;
  std::string tags;
  std::string columns;
  std::string descriptions;
  std::string data;
};

struct SearchHit {
  std::size_t document = 0;  // Its index.
  std::string excerpt;
};

// The documents that have every word, best first. `words` is never read as FTS5's syntax. The index
// lasts only for the call. Throws `invalid` for no words, or too many.
std::vector<SearchHit> search(const std::vector<SearchDocument>& documents, std::string_view words);

}  // namespace hh
