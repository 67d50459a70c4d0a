#include "runtime/engine/change/versions.hpp"

#include <algorithm>
#include <ranges>

#include "runtime/base/text.hpp"

namespace hh {
namespace {

// The last retained version that is no later than `ms`; 0 if there is none. Not a binary search, as
// a wrong clock may once have dated a version after its successors.
Version version_at(const History& history, const Commit& head, std::int64_t ms) {
  for (Version v = head.version; v >= std::max(head.oldest, history.first()); v = prior(v)) {
    if (history.commit(v).time_ms <= ms) return v;
  }
  return {};
}

// An overwrite can drop a field inside a column that it keeps.
bool keeps_fields(const Type& before, const Type& now) {
  if (!is_nested(before)) return true;
  return before.kind == now.kind &&
         std::ranges::all_of(before.fields(), [&](const NestedField& field) {
           const auto kept = std::ranges::find(now.fields(), field.name, &NestedField::name);
           return kept != now.fields().end() && keeps_fields(field.type, kept->type);
         });
}

// For a share that 0.1.0 made, which recorded no version.
Version version_at_upgrade(const History& history) {
  const auto later = std::views::iota(raw(history.first()) + 1, raw(history.newest()) + 1);
  const auto upgraded = std::ranges::partition_point(
      later, [&](std::uint64_t v) { return history.commit(Version{v}).is_from_first_release(); });
  return Version{raw(history.first()) + static_cast<std::uint64_t>(upgraded - later.begin())};
}

}  // namespace

void check_retained(const Commit& head, Version version) {
  if (version >= head.oldest && version <= head.version) return;
  fail(Code::not_found, "table {} has versions {} to {}, not {}{}", head.name.full(),
       raw(head.oldest), raw(head.version), raw(version),
       version > Version{} && version < head.oldest ? ", which has expired" : "");
}

Version oldest_to_keep(const History& history, const Commit& head, std::uint64_t retain_s,
                       std::int64_t now_ms) {
  // Without looking at the times, which a node with a faster clock may have set.
  if (retain_s == 0) return head.version;
  if (retain_s > static_cast<std::uint64_t>(now_ms) / 1000) return head.oldest;
  const std::int64_t cutoff_ms = now_ms - static_cast<std::int64_t>(retain_s) * 1000;
  Version oldest = std::max(head.oldest, history.first());
  for (; oldest < head.version; oldest = next(oldest)) {
    const Commit successor = history.commit(next(oldest));
    if (std::max(successor.time_ms, successor.latest_ms) > cutoff_ms) break;
  }
  return std::min(oldest, head.version);
}

std::uint64_t retention_in_force(const History& history, const Commit& head, std::int64_t now_ms,
                                 std::uint64_t most_versions) {
  const std::uint64_t retain_s = head.settings.retention_s;
  const std::uint64_t kept = raw(head.version) - raw(std::max(head.oldest, history.first()));
  if (kept <= most_versions || head.is_dropped() || retain_s > TableSettings{}.retention_s)
    return retain_s;
  // A table of rejects has no position.
  if (history.positions(head.version).empty() && !head.user.starts_with("ingest.")) return retain_s;
  const std::int64_t age_ms =
      now_ms - history.commit(Version{raw(head.version) - most_versions}).time_ms;
  return age_ms < 1000 ? retain_s : std::min<std::uint64_t>(retain_s, age_ms / 1000);
}

Version oldest_shown(const History& history, const Grant& grant) {
  if (grant.role) return history.first();
  const Version since = grant.since == Version{} ? version_at_upgrade(history)
                                                 : std::max(grant.since, history.first());
  const Version newest = history.newest();
  const auto now = history.layout(newest);
  for (Version v = history.commit(newest).layout_version; v > since;
       v = history.commit(prior(v)).layout_version) {
    // These two can bring another table's columns, in which an id stands for something else.
    const Change change = history.commit(v).change;
    const bool by_name_too = change == Change::IMPORT || change == Change::ROLLBACK;
    const auto before = history.layout(prior(v));
    const auto after = history.layout(v);
    const auto is_kept = [&](const Column& column) {
      if (!now->schema.has(column.id) ||
          !keeps_fields(column.type, now->schema.column(column.id).type))
        return false;
      return !by_name_too || !after->schema.has(column.id) ||
             after->schema.column(column.id).name == column.name;
    };
    if (!std::ranges::all_of(before->schema.columns, is_kept)) return v;
  }
  return since;
}

void check_shown(const TableVersion& table, const Grant& grant) {
  const Version oldest = oldest_shown(*table.history, grant);
  if (table.snapshot->commit.version >= oldest) return;
  fail(Code::forbidden,
       "this table is shared from version {} on; a share shows no version from before it was made, "
       "or from before a column was dropped",
       raw(oldest));
}

// The hold comes first, or a compaction could replace and remove the files in between.
TableVersion as_of(const Node& node, const TableVersion& table, Version version) {
  Holds::Hold hold = node.holds->resume(table.snapshot->commit.table, version);
  return {table.history, table.history->readable(version), std::move(hold)};
}

Future<TableVersion> open_table(const Node& node, TableName name, WhichVersion which,
                                TableId likely) {
  std::optional<TableHead> found;
  if (likely) found = co_await node.catalog.head(likely);
  if (!found || !found->current().is_live_as(name)) found = co_await node.catalog.require(name);
  TableVersion table = co_await open_current(node, found->current());
  const Commit head = table.snapshot->commit;
  if (which.as_of_ms) {
    which.number = version_at(*table.history, head, *which.as_of_ms);
    if (which.number == Version{}) {
      const Commit first = table.history->commit(std::max(head.oldest, table.history->first()));
      fail(Code::not_found, "table {} has no version that old; its oldest, {}, is from {}",
           head.name.full(), raw(first.version), format_time(first.time_ms));
    }
  }
  if (which.number) {
    check_retained(head, *which.number);
    table = as_of(node, table, *which.number);
  }
  co_return table;
}

}  // namespace hh
