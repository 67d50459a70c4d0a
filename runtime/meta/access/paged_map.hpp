// A map by name that is cheap to copy, however large it is.
//
// Its entries are spread over pages by a hash of their names. Copies share their pages until they
// change one. So a change of the directory costs, stores and sends only the pages that it touches.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <ranges>
#include <string>
#include <vector>

#include "runtime/base/checksum.hpp"
#include "runtime/base/text.hpp"

namespace hh {

// Without regard to ASCII case.
struct NameOrder {
  using is_transparent = void;
  bool operator()(std::string_view a, std::string_view b) const {
    const auto folded = [](unsigned char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
    return std::ranges::lexicographical_compare(a, b, {}, folded, folded);
  }
};
template <class Value>
using ByName = std::map<std::string, Value, NameOrder>;

inline bool same_name(std::string_view a, std::string_view b) {
  return a.size() == b.size() && !NameOrder()(a, b) && !NameOrder()(b, a);
}

constexpr std::size_t pages_a_map = 256;

// Part of the stored format.
inline std::size_t page_of(std::string_view name) { return crc32c(fold_case(name)) % pages_a_map; }

template <class Value>
class PagedMap {
 public:
  using Page = ByName<Value>;

  PagedMap() { pages_.fill(std::make_shared<Page>()); }

  const Value* find(std::string_view name) const {
    const Page& entries = page(page_of(name));
    const auto found = entries.find(name);
    return found == entries.end() ? nullptr : &found->second;
  }
  bool contains(std::string_view name) const { return find(name) != nullptr; }
  bool empty() const { return std::ranges::all_of(pages_, &Page::empty); }

  // In no useful order.
  auto values() const {
    return pages_ | std::views::transform([](const auto& each) -> const Page& { return *each; }) |
           std::views::join | std::views::values;
  }

  // Adds a blank one if there is none.
  Value& edit(const std::string& name) { return own_page(page_of(name))[name]; }
  void erase(const std::string& name) {
    if (contains(name)) own_page(page_of(name)).erase(name);
  }

  // These two give the number of entries that `test` chose.
  template <class Test>
  std::size_t erase_if(const Test& test) {
    const std::vector<std::string> names = names_where(test);
    for (const std::string& name : names) erase(name);
    return names.size();
  }
  template <class Test, class Change>
  std::size_t edit_if(const Test& test, const Change& change) {
    const std::vector<std::string> names = names_where(test);
    for (const std::string& name : names) change(edit(name));
    return names.size();
  }

  // Calls `use` with each entry that is not as it is in `later`, and with that one or null.
  template <class Use>
  void compare_with(const PagedMap& later, const Use& use) const {
    for (std::size_t i = 0; i < pages_a_map; ++i) {
      if (pages_[i] == later.pages_[i]) continue;
      for (const auto& [name, value] : page(i)) {
        if (const Value* now = later.find(name); now == nullptr || *now != value) use(value, now);
      }
    }
  }

  const Page& page(std::size_t index) const { return *pages_[index]; }
  bool has_same_page(const PagedMap& other, std::size_t index) const {
    return pages_[index] == other.pages_[index] || page(index) == other.page(index);
  }
  bool operator==(const PagedMap& other) const {
    return std::ranges::all_of(std::views::iota(std::size_t{0}, pages_a_map),
                               [&](std::size_t index) { return has_same_page(other, index); });
  }
  void share_page(const PagedMap& other, std::size_t index) { pages_[index] = other.pages_[index]; }

 private:
  template <class Test>
  std::vector<std::string> names_where(const Test& test) const {
    std::vector<std::string> names;
    for (const auto& entries : pages_) {
      for (const auto& [name, value] : *entries) {
        if (test(value)) names.push_back(name);
      }
    }
    return names;
  }

  Page& own_page(std::size_t index) {
    if (pages_[index].use_count() > 1) pages_[index] = std::make_shared<Page>(page(index));
    return *pages_[index];
  }

  std::array<std::shared_ptr<Page>, pages_a_map> pages_;
};

}  // namespace hh
