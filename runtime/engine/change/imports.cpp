#include "runtime/engine/change/imports.hpp"

#include <algorithm>

#include "runtime/engine/change/import_plan.hpp"
#include "runtime/engine/coordinator/rewrite_tasks.hpp"
#include "runtime/meta/catalog/permissions.hpp"
#include "runtime/meta/catalog/sources.hpp"
#include "runtime/model/table/codec.hpp"

namespace hh {
namespace {

// What a replica's origin becomes when it is dropped, if the source's state says that it is.
std::optional<Origin> origin_once_dropped(const Commit& table, ClusterId source,
                                          const SourceState& state) {
  if (table.is_dropped() || table.origin.role == TableRole::PRIMARY) return std::nullopt;
  Origin origin = table.origin;
  const bool follows_source = table.is_replica() && origin.cluster == source;
  const auto found = state.tables.find(table.lineage());
  if (found == state.tables.end()) {
    // It has been dropped and vacuumed there, unless it is newer than the list.
    if (!follows_source || origin.event > state.event) return std::nullopt;
    origin.event = state.event;
    origin.transaction = state.transaction;
    return origin;
  }
  const SourceState::Table& there = found->second;
  // At the same event, it has been dropped once already, and undropped here.
  const bool newer = there.term > origin.term ||
                     (follows_source && there.term == origin.term && there.event >= origin.event);
  if (!there.dropped || there.is_replica || !newer) return std::nullopt;
  return Origin{table.lineage(), there.term,  TableRole::REPLICA, table.lineage(),
                source,          there.event, there.transaction};
}

// Writes a copy's segment again, without the rows of some of its sources. `version` has it. The
// new one shares the files that lost no row.
Future<SegmentRef> without_sources(const Node& node, Transaction& transaction, Version version,
                                   SegmentRef segment, std::set<PartId> gone) {
  const auto say_which = [&gone](wire::RewriteParts::Builder out) {
    encode_all(gone, out.initWithoutSources(gone.size()));
  };
  std::vector<RewriteTask> tasks;
  tasks.reserve(segment->parts.size());
  for (const Part& part : segment->parts)
    tasks.push_back(task_for_part(node, version, part, say_which));
  const Cancellation never;
  std::vector<RewriteResult> results =
      co_await run_tasks(transaction, *transaction.target().layout, tasks, never);
  std::vector<Part> files;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    if (results[i].deleted_rows == 0) files.push_back(segment->parts[i]);
    std::ranges::move(results[i].parts, std::back_inserter(files));
  }
  if (files.empty())
    fail(Code::internal, "segment {} lacks rows of its sources", segment->id.hex());
  auto rest = std::make_shared<Segment>(*segment);
  rest->id = node.env.random.id<PartId>();
  std::erase_if(rest->sources, [&](PartId id) { return gone.contains(id); });
  rest->set_parts(std::move(files));
  rest->check_complete(rest->rows());
  co_return rest;
}

}  // namespace

Future<std::optional<Commit>> Imports::copy_of(const ImportRequest& request) {
  if (request.mode != ImportRequest::Mode::replica) {
    const auto head = co_await node_.catalog.find(request.name);
    if (!head) co_return std::nullopt;
    co_return head->current();
  }
  const std::vector<Commit> tables = co_await node_.catalog.tables(true);
  for (const Commit& table : tables) {
    if (table.lineage() == request.image->lineage && table.name.project == request.name.project &&
        table.change != Change::PURGE)
      co_return table;
  }
  co_return std::nullopt;
}

Future<bool> Imports::is_of_ended_table(const ImportRequest& request) {
  const ReplicationSource source =
      co_await read_source(node_, request.name.project, request.image->cluster);
  if (request.image->read_at < source.fence) co_return true;
  const std::vector<Commit> tables = co_await node_.catalog.tables(true);
  co_return std::ranges::any_of(tables, [&](const Commit& table) {
    return table.lineage() == request.image->lineage &&
           table.name.project == request.name.project && table.origin.term > request.image->term;
  });
}

// A copy that has the name by an earlier event or term has lost it at the source, and will learn
// how.
Future<> Imports::free_name(const ImportRequest& request) {
  const auto head = co_await node_.catalog.find(request.name);
  if (!head || head->current().lineage() == request.image->lineage) co_return;
  const auto is_outdated = [&](const Commit& table) {
    if (table.origin.role == TableRole::DEMOTED) return table.origin.term < request.image->term;
    return table.is_replica() && table.origin.cluster == request.image->cluster &&
           table.origin.event < request.image->event;
  };
  if (!is_outdated(head->current())) {
    fail(Code::conflict, "the destination has another table {}; rename or drop it there",
         in_quotes(request.name.full()));
  }
  const EditTable::Fill step_aside = [&](const TableVersion& table, Proposal& proposal) {
    const Commit& holder = table.snapshot->commit;
    proposal.origin = holder.origin;
    proposal.new_name = TableName{holder.name.project, "replica-" + holder.lineage().hex()};
    return is_outdated(holder);
  };
  const auto renamed =
      changes_.edit(head->current(), Change::RENAME, {request.terms.user}, step_aside);
  co_await renamed;
}

Future<OpenedImport> Imports::open(Caller caller, ImportRequest request) {
  const Rights rights = co_await current_rights(node_, caller.bearer);
  rights.require_owner(request.name.project);
  request.name.project = rights.directory().project(request.name.project).name;
  request.terms.user = rights.user();
  const bool replicates = request.mode == ImportRequest::Mode::replica;
  // The source may have stored a name that is not clean.
  if (const std::string& stored = request.image->table.table;
      replicates && same_name(clean_name(stored), clean_name(request.name.table)) &&
      stored != clean_name(stored))
    request.name.table = stored;
  if (replicates && request.image->contents == Image::Contents::metadata)
    fail(Code::invalid, "an export of only metadata cannot be a replica");
  if (replicates && !request.name.matches(request.image->table)) {
    fail(Code::invalid, "a replica has its source's name, {}; use that, or leave out --replica",
         in_quotes(request.image->table.full()));
  }

  OpenedImport opened;
  opened.current = co_await copy_of(request);
  check_version(request.name, opened.current.value_or(Commit{}), request.terms.if_version);
  std::optional<TableVersion> table;
  if (opened.current) {
    table = co_await open_current(node_, *opened.current);
    if (!takes_image(table->snapshot->commit, request)) co_return opened;
  } else if (replicates) {
    if (const bool stale = co_await is_of_ended_table(request); stale) co_return opened;
  } else {
    check_fit_for_new_table(request.name);
  }
  const ClusterView view = co_await node_.membership.refresh();
  const ImportPlan plan(request, table ? &*table : nullptr, view.ring->members.size());
  if (replicates) co_await free_name(request);

  Transaction::Target target{
      request.name, node_.env.random.id<TableId>(), Change::CREATE, plan.layout, {}, true};
  if (table) target = {request.name, table->snapshot->commit.table, Change::IMPORT, plan.layout};
  target.user = rights.user();
  target.terms = request.terms;
  const auto opening = coordinator_.open_for(caller, std::move(target),
                                             std::bind_front(&Imports::complete, this, request));
  opened.transaction = co_await opening;
  opened.missing.assign(plan.missing.begin(), plan.missing.end());
  co_return opened;
}

Future<> Imports::check_may_create(ImportRequest request) {
  const auto other = co_await copy_of(request);
  const bool stale = co_await is_of_ended_table(request);
  if (other || stale)
    fail(Code::conflict, "newer word of table {} has come from its source meanwhile",
         in_quotes(request.name.full()));
}

Future<Proposal> Imports::complete(ImportRequest request, Transaction& transaction,
                                   Committer& committer, Proposal proposal) {
  const Transaction::Target& target = transaction.target();
  std::optional<TableVersion> table;
  if (target.change == Change::IMPORT) {
    const Commit last = co_await committer.lock(target.table, transaction.id());
    table = co_await open_current(node_, last);
    const Commit& current = table->snapshot->commit;
    // Only replication brings a dropped table back, or follows it to another name.
    const bool there = request.mode == ImportRequest::Mode::replica
                           ? current.change != Change::PURGE
                           : current.is_live_as(request.name);
    if (!there || !takes_image(current, request))
      fail(Code::conflict, "table {} has changed meanwhile", in_quotes(request.name.full()));
  } else if (request.mode == ImportRequest::Mode::replica) {
    proposal.precondition = std::bind_front(&Imports::check_may_create, this, request);
  }
  const ImportPlan plan(request, table ? &*table : nullptr,
                        node_.membership.last_known().ring->members.size());
  if (plan.layout->replicas != target.layout->replicas ||
      (!table && *plan.layout != *target.layout)) {
    fail(Code::conflict, "the table's number of replicas has changed meanwhile");
  }
  plan.fill_in(proposal);
  for (const auto& [segment, gone] : plan.thinned) {
    const auto rest =
        without_sources(node_, transaction, table->snapshot->commit.version, segment, gone);
    proposal.manifest.segments.push_back(co_await rest);
    proposal.moved_rows += proposal.manifest.segments.back()->rows();
  }
  co_return proposal;
}

Future<std::vector<TableName>> Imports::drop_gone(const SourceNews& news,
                                                  const SourceState& state) {
  const EditTable::Fill drop = [&](const TableVersion& table, Proposal& proposal) {
    proposal.origin = origin_once_dropped(table.snapshot->commit, news.cluster, state);
    return proposal.origin.has_value();
  };
  std::vector<TableName> dropped;
  const std::vector<Commit> tables = co_await node_.catalog.tables();
  for (const Commit& table : tables) {
    if (!same_name(table.name.project, news.project) ||
        !origin_once_dropped(table, news.cluster, state))
      continue;
    const auto dropping = changes_.edit(table, Change::DROP, {news.user}, drop);
    if (const Changed result = co_await dropping; result.changed) dropped.push_back(table.name);
  }
  co_return dropped;
}

// The fence first, so that no table that the state lacks can be created after the drops.
Future<std::vector<TableName>> Imports::hear(SourceNews news) {
  const std::function<void(ReplicationSource&)> edit = [&](ReplicationSource& source) {
    if (news.replaces && news.replaces == source.mark.transaction) {
      source.fence = source.event = 0;
      source.mark = {};
    }
    if (news.state) {
      if (news.state->transaction && news.state->event >= source.mark.event)
        source.mark = {news.state->event, news.state->transaction};
      if (news.state->event >= source.fence) source.access = news.state->access;
      source.fence = std::max(source.fence, news.state->event);
      for (const auto& [lineage, table] : news.state->tables) {
        if (table.dropped && !table.is_replica) source.fence = std::max(source.fence, table.event);
      }
    }
    if (news.current_event && *news.current_event >= source.event) {
      source.event = *news.current_event;
      source.current_ms = node_.time->now_ms() - static_cast<std::int64_t>(news.current_age_ms);
      source.fault.clear();
    }
    source.fault = news.fault.value_or(source.fault);
  };
  co_await update_source(node_, news.project, news.cluster, edit);
  std::vector<TableName> dropped;
  if (news.state) dropped = co_await drop_gone(news, *news.state);
  co_return dropped;
}

}  // namespace hh
