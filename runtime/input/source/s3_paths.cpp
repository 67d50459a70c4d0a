#include "runtime/input/source/s3_paths.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/input/source/paths.hpp"
#include "runtime/s3/objects.hpp"

namespace hh {
namespace {

bool is_hidden_object(const std::filesystem::path& name) {
  const auto is_hidden = [](const auto& step) { return is_hidden_name(step.native()); };
  // Hadoop on Amazon marks each folder with such an object.
  return name.native().ends_with("_$folder$") || std::ranges::any_of(name, is_hidden);
}

class ObjectFinder {
 public:
  explicit ObjectFinder(std::vector<std::string>& files) : files_(files) {}

  void add(const std::string& url) {
    const std::size_t before = files_.size();
    // Reading an object needs no right to list. But a refusal to open one comes with no reason,
    // so the listing goes ahead, and gives one.
    std::exception_ptr refusal;
    try {
      if (!url.ends_with('/') && s3::open(url)) return add_object(url);
    } catch (const Error& error) {
      if (error.code() != Code::io) throw;
      refusal = std::current_exception();
    }
    add_folder(url);
    if (files_.size() == before) add_matches(url, 0);
    if (files_.size() > before) return;
    if (refusal) std::rethrow_exception(refusal);
    fail(Code::invalid, "there is no file {}", in_quotes(url));
  }

 private:
  void add_object(const std::string& url) {
    check_room_for_file(files_.size());
    files_.push_back(url);
    if (may_belong_to_table(url)) refuse_logs_above(url);
  }

  void add_folder(const std::string& folder) {
    const auto first = std::ssize(files_);
    s3::list(folder, s3::Depth::all_files, [&](s3::Entry entry) {
      refuse_table_log(in_quotes(folder), entry.name);
      if (is_hidden_object(entry.name)) return;
      check_room_for_file(files_.size());
      files_.push_back(std::move(entry.url));
    });
    std::sort(files_.begin() + first, files_.end());
    if (std::any_of(files_.begin() + first, files_.end(), may_belong_to_table))
      refuse_logs_above(folder);
  }

  // The pattern's first `literal` characters are names that were found, and match only themselves.
  void add_matches(const std::string& pattern, std::size_t literal) {
    const std::size_t wildcard = pattern.find_first_of("*?[", literal);
    if (wildcard == std::string::npos && literal == 0) return;
    const std::size_t start = pattern.rfind('/', wildcard) + 1;
    const std::size_t end = std::min(pattern.find('/', start), pattern.size());
    const std::string step = pattern.substr(start, end - start);
    const std::string rest = end + 1 < pattern.size() ? pattern.substr(end) : "";
    std::vector<s3::Entry> matches;
    s3::list(pattern.substr(0, start), s3::Depth::one_level, [&](s3::Entry entry) {
      if (::fnmatch(step.c_str(), entry.name.c_str(), FNM_PERIOD) != 0) return;
      check_room_for_file(matches.size());
      if (entry.is_folder || end == pattern.size()) matches.push_back(std::move(entry));
    });
    std::ranges::sort(matches, {}, &s3::Entry::url);
    for (const s3::Entry& match : matches) {
      if (!rest.empty()) {
        add_matches(match.url + rest.substr(0, rest.find_last_not_of('/') + 1), match.url.size());
      } else if (match.is_folder) {
        add_folder(match.url);
      } else if (!match.name.ends_with("_$folder$")) {
        add_object(match.url);
      }
    }
  }

  // However the objects were named, a table's log lies in a folder above them.
  void refuse_logs_above(const std::string& url) {
    const std::size_t key = url.find('/', url.find("://") + 3);
    for (std::size_t end = key; end != std::string::npos; end = url.find('/', end + 1)) {
      const std::string folder = url.substr(0, end);
      if (!searched_.insert(folder).second) continue;
      for (const std::string log : {"/_delta_log/", "/.hoodie/", "/metadata/"}) {
        try {
          s3::list(folder + log, s3::Depth::one_level, [&](const s3::Entry& entry) {
            refuse_table_log(in_quotes(folder), log + entry.name);
          });
        } catch (const Error& error) {
          if (error.code() != Code::io) throw;  // A folder that cannot be listed shows no log.
        }
      }
    }
  }

  std::vector<std::string>& files_;
  std::set<std::string> searched_;
};

}  // namespace

void add_s3_objects(const std::string& url, std::vector<std::string>& files) {
  ObjectFinder(files).add(url);
}

}  // namespace hh
