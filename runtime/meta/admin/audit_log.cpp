#include "runtime/meta/admin/audit_log.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "runtime/meta/catalog/envelope.hpp"

namespace hh {
namespace {

constexpr std::size_t refusals_a_file = 250;
constexpr std::size_t refusal_files_kept = 401;

bool is_wanted(const AuditEntry& entry, const AuditQuery& query) {
  const auto is_its = [&](const std::string& project) { return same_name(project, entry.project); };
  return entry.time_ms < query.before_ms &&
         (query.projects.empty() || std::ranges::any_of(query.projects, is_its));
}

}  // namespace

void keep_newest(std::vector<AuditEntry>& entries, std::size_t limit) {
  std::ranges::sort(entries, std::greater{}, [](const AuditEntry& entry) {
    return std::pair(entry.time_ms, entry.revision);
  });
  const auto same_change = [](const AuditEntry& a, const AuditEntry& b) {
    return a.revision != 0 && a.revision == b.revision;
  };
  entries.erase(std::ranges::unique(entries, same_change).begin(), entries.end());
  while (limit > 0 && limit < entries.size() &&
         entries[limit].time_ms == entries[limit - 1].time_ms)
    ++limit;
  entries.resize(std::min(limit, entries.size()));
}

void AuditLog::write(const std::string& folder, std::uint64_t number,
                     const std::vector<AuditEntry>& entries) const {
  env_.disk.make_folders(folder);
  write_whole(env_, folder_, fmt::format("{}/{:020}", folder, number),
              seal<schema::AuditEntries>(
                  [&](auto out) { encode_all(entries, out.initEntries(entries.size())); }));
  sync_folders(env_.disk, folder_, folder);
}

std::vector<std::string> AuditLog::newest_first(const std::string& folder) const {
  std::vector<std::string> paths = env_.disk.list(folder);
  for (std::string& path : paths) path.insert(0, folder + "/");
  std::ranges::sort(paths, std::greater{});
  return paths;
}

void AuditLog::add_changes(const Directory& directory, std::uint64_t after_revision) const {
  for (const AuditEntry& entry : directory.recent) {
    if (entry.revision > after_revision) write(folder_.audited_changes(), entry.revision, {entry});
  }
}

void AuditLog::add_refusals(const std::vector<AuditEntry>& refusals) {
  if (last_file_.size() < refusals_a_file)
    last_file_.insert(last_file_.end(), refusals.begin(), refusals.end());
  unwritten_ |= !refusals.empty();
  if (!unwritten_) return;
  write(folder_.audited_refusals(), last_file_.front().time_ms, last_file_);
  unwritten_ = false;
  if (last_file_.size() < refusals_a_file) return;
  last_file_.clear();
  const std::vector<std::string> paths = newest_first(folder_.audited_refusals());
  for (std::size_t i = refusal_files_kept; i < paths.size(); ++i) env_.disk.remove(paths[i]);
}

std::vector<AuditEntry> AuditLog::read(const AuditQuery& query) const {
  std::vector<AuditEntry> found;
  for (const std::string& folder : {folder_.audited_changes(), folder_.audited_refusals()}) {
    const std::size_t enough = found.size() + query.limit;
    for (const std::string& path : newest_first(folder)) {
      if (found.size() >= enough) break;
      try {
        const auto envelope = read_whole(env_.disk, path);
        if (!envelope) continue;
        const auto file = unseal<schema::AuditEntries>(*envelope);
        std::ranges::copy_if(decode_all(file.get().getEntries()), std::back_inserter(found),
                             [&](const AuditEntry& entry) { return is_wanted(entry, query); });
      } catch (const Error& error) {
        if (error.code() != Code::corrupt) throw;
        spdlog::warn("the audit log's file {} is passed over: {}", path, error.what());
      }
    }
  }
  keep_newest(found, query.limit);
  return found;
}

}  // namespace hh
