// What a user can ask of a table besides publishing; docs/guides/changing.md explains each.
#pragma once

#include <variant>

#include "runtime/engine/coordinator/alteration.hpp"
#include "runtime/engine/coordinator/merge_plan.hpp"
#include "runtime/engine/coordinator/transaction.hpp"
#include "runtime/meta/image/image.hpp"
#include "runtime/query/predicate.hpp"

namespace hh {

struct DeleteRows {
  std::string where;

  Predicate predicate(const Schema& schema) const;  // Throws `invalid`, also for a blank one.
};
struct Rename {
  TableName to;
};
struct Drop {};
struct Undrop {};
struct Promote {};
struct Demote {};
struct Rollback {
  Version version;
};
struct Compaction {
  MergeScope scope = MergeScope::useful;
  std::optional<std::vector<std::string>> sort_by;
  Version erases_until{};  // If set, it only takes out the rows that were marked by this version.
};
struct Reshard {
  std::shared_ptr<const Layout> layout;
  Commit based_on;
};
struct Annotate {
  TableId table;
  ColumnId subject;
  Annotation before;  // If it is no longer this, the change is a `conflict`.
  Annotation after;
};

using TableChange = std::variant<DeleteRows, Alteration, Rename, Drop, Undrop, Rollback, Compaction,
                                 Reshard, Annotate, Promote, Demote>;

// What goes with any change.
struct ChangeContext {
  WriteTerms terms;
  Cancellation cancelled;
};

struct Changed {
  Commit commit;  // The table's current one, if there was nothing to do.
  bool changed = false;
};

struct ChangeTable {
  using Reply = Changed;
  TableName name;
  TableChange change;
  ChangeContext context;
};

// One commit that writes no part.
struct EditTable {
  using Reply = Changed;
  // Fills in a proposal from the table's current version, on a worker, while other commits wait.
  // False if there is nothing to do.
  using Fill = std::function<bool(const TableVersion&, Proposal&)>;
  Commit seen;
  Change change;
  WriteTerms terms;
  Fill fill;
};

struct VacuumRequest {
  std::optional<TableName> table;                    // Also the dropped tables of that name.
  std::optional<std::vector<std::string>> projects;  // If set, only their tables.
  std::optional<std::uint64_t> retain_s;
  bool dry_run = false;
  std::string user;
};

struct VacuumReport {
  // Where expired data may still be.
  struct Left {
    std::string node;
    std::string reason;
    std::vector<std::string> paths;  // Within its data folder.
  };

  TableName table;
  bool dropped = false;
  Version oldest{};
  std::uint64_t versions_expired = 0;
  std::uint64_t parts_removed = 0;
  std::uint64_t bytes_freed = 0;
  std::vector<Left> left;
};

struct ImportRequest {
  enum class Mode : std::uint8_t { update, overwrite, replica };

  TableName name;
  std::shared_ptr<const Image> image;
  Mode mode = Mode::update;
  WriteTerms terms;
};

struct OpenedImport {
  TransactionId transaction;  // Zero if there is nothing to do.
  std::vector<PartId> missing;
  std::optional<Commit> current;
};

// What a source says that it has of a project.
struct SourceState {
  struct Table {
    std::uint64_t term = 0;
    std::uint64_t event = 0;
    bool dropped = false;
    bool is_replica = false;  // There, of a third cluster or of this one.
    TransactionId transaction;
  };

  std::uint64_t event = 0;          // From before the tables were listed.
  TransactionId transaction;        // That made it.
  std::map<TableId, Table> tables;  // By lineage.
  std::string access;
};

struct SourceNews {
  std::string project;
  ClusterId cluster;
  std::optional<SourceState> state;
  std::optional<std::uint64_t> current_event;  // The replicas equalled the source then,
  std::uint64_t current_age_ms = 0;            // this long ago.
  std::optional<std::string> fault;
  TransactionId replaces;  // A mark that the source has lost, with nothing that a replica has.
  std::string user;
};

// The current version, unless one of these is set.
struct WhichVersion {
  std::optional<Version> number;
  std::optional<std::int64_t> as_of_ms;
};

}  // namespace hh
