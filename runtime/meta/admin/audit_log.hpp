#pragma once

#include "runtime/meta/catalog/node.hpp"

namespace hh {

struct AuditQuery {
  std::vector<std::string> projects;  // If there are any, only their entries.
  std::int64_t before_ms = INT64_MAX;
  std::size_t limit = 0;
};

// Newest first, each change once, and cut to the limit. Entries of the last one's time all stay,
// so that the next page can start before that time.
void keep_newest(std::vector<AuditEntry>& entries, std::size_t limit);

// A node's audit files. Changes and refusals are kept apart, so that a flood of refusals cannot
// push a change out. The calls block; make the two that write one at a time.
class AuditLog {
 public:
  AuditLog(const Env& env, const DataFolder& folder) : env_(env), folder_(folder) {}

  void add_changes(const Directory& directory, std::uint64_t after_revision) const;
  // If it fails, the next call writes them, as many as fit one file.
  void add_refusals(const std::vector<AuditEntry>& refusals);
  std::vector<AuditEntry> read(const AuditQuery& query) const;

 private:
  void write(const std::string& folder, std::uint64_t number,
             const std::vector<AuditEntry>& entries) const;
  std::vector<std::string> newest_first(const std::string& folder) const;

  const Env& env_;
  const DataFolder& folder_;
  std::vector<AuditEntry> last_file_;
  bool unwritten_ = false;
};

}  // namespace hh
