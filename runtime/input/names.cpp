#include "runtime/input/names.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <cstdlib>
#include <memory>
#include <set>

#include "runtime/base/text.hpp"

namespace hh {
namespace {

std::string loose_key(std::string_view name) {
  utf8proc_uint8_t* mapped = nullptr;
  const auto size = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(name.data()), std::ssize(name), &mapped,
      static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD |
                                     UTF8PROC_IGNORE));
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  std::string key = size < 0 ? std::string(name) : std::string(mapped, mapped + size);
  std::erase_if(key, [](char c) { return c == '_' || c == ' ' || (c >= '\t' && c <= '\r'); });
  return key;
}

}  // namespace

std::vector<std::string> unique_names(const std::vector<std::string>& written) {
  std::set<std::string> taken;
  std::vector<std::string> names(written.size());
  for (std::size_t i = 0; i < written.size(); ++i) {
    if (!written[i].empty() && taken.insert(fold_case(written[i])).second) names[i] = written[i];
  }
  std::map<std::string, int> last_suffix;
  for (std::size_t i = 0; i < written.size(); ++i) {
    if (!names[i].empty()) continue;
    const std::string stem = written[i].empty() ? fmt::format("column{}", i + 1) : written[i];
    names[i] = stem;
    while (!taken.insert(fold_case(names[i])).second) {
      names[i] = fmt::format("{}_{}", stem, ++last_suffix[fold_case(stem)]);
    }
  }
  return names;
}

NameIndex::NameIndex(const std::vector<std::string>& names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    exact_.emplace(fold_case(names[i]), i);
    if (const auto [entry, added] = loose_.emplace(loose_key(names[i]), i); !added) {
      entry->second.reset();
    }
  }
}

std::optional<std::size_t> NameIndex::find(std::string_view name) const {
  if (const auto exact = exact_.find(fold_case(name)); exact != exact_.end()) return exact->second;
  const auto loose = loose_.find(loose_key(name));
  return loose == loose_.end() ? std::nullopt : loose->second;
}

}  // namespace hh
