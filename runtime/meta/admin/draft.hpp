// A change of the directory while it is being made.
//
// Each kind of change is a function in one of the *_edits files. It checks its caller, changes the
// draft's `after`, and says what to audit. It runs again if another change comes first.
#pragma once

#include <functional>

#include "runtime/meta/access/rights.hpp"
#include "runtime/meta/catalog/records.hpp"

namespace hh {

struct EditSetting {
  DirectoryRef directory;
  Bearer caller;  // Blank for the node's own changes.
  ClusterId cluster;
  std::string node;
  std::int64_t now_ms = 0;
  std::uint64_t random = 0;
  std::vector<Commit> tables;    // If the edit needs them: all, read after the directory.
  std::uint64_t last_event = 0;  // From before they were read.
};

class Draft {
 public:
  explicit Draft(const EditSetting& setting)
      : setting(setting), before(*setting.directory), after(before), next_id_(setting.random) {}

  Rights rights() const { return {setting.directory, setting.caller, setting.now_ms}; }
  std::uint64_t new_id() { return next_id_++; }
  std::string new_token_id() { return fmt::format("{:016x}", new_id()); }

  // The clean form of a name for a new user or project. Throws `conflict` if it is taken.
  std::string new_user_name(std::string_view given);
  std::string new_project_name(std::string_view given) const;

  // For the audit log, as the caller's doing. A change with no entry is only bookkeeping.
  template <class... Args>
  void audit(const std::string& project, const char* action, fmt::format_string<Args...> format,
             Args&&... args) {
    entry = {.project = project,
             .action = action,
             .detail = fmt::format(format, std::forward<Args>(args)...)};
  }

  // Makes `after` the next revision. False if it is no different. Throws if it locks people out.
  bool finish();

  const EditSetting& setting;
  const Directory& before;
  Directory after;
  std::optional<AuditEntry> entry;
  // What a node of 0.1.0 would drop from the directory, if the change adds any.
  std::string new_to_old_nodes;
  // It only takes a run towards its end, which a full page must not prevent.
  bool may_use_reserve = false;

 private:
  std::uint64_t next_id_;
  std::optional<ByName<std::string>> unclean_users_;
};

struct DirectoryEdit {
  std::function<void(Draft&)> apply;
  bool needs_tables = false;
  // It takes no right away, so it need not wait until a node that is down has to ask again.
  bool only_grants = false;
};

// Or repeating the removal of a name that is not clean would remove the one that it looked like.
void require_exact_name(std::string_view given, const std::string& found, std::string_view kind);

}  // namespace hh
