// The coordinator's side of writing stored rows again: handing out the work, and proposing the
// result.
#pragma once

#include <functional>
#include <span>

#include "runtime/engine/coordinator/own_slice.hpp"

namespace hh {

struct RewriteResult {
  std::vector<Part> parts;
  std::uint64_t deleted_rows = 0;
};

// One request to a node's rewriter.
struct RewriteTask {
  Part near;  // It goes to the best live holder of such a part.
  std::uint64_t bytes = 0;
  std::function<Future<RewriteResult>(const Member&, AttemptId)> send;
};

// The tasks refer to their parts and inputs. `version` is one by which the part was committed, and
// `say_what` fills in the request's union.
RewriteTask task_for_part(const Node& node, Version version, const Part& part,
                          std::function<void(wire::RewriteParts::Builder)> say_what);
RewriteTask task_for_merge(const Node& node, const Snapshot& table,
                           const std::vector<RowSet>& inputs, const std::vector<ColumnId>& order);
void encode_inputs(const std::vector<RowSet>& inputs, capnp::List<wire::MergeInput>::Builder out);

// Gives each task's result, once its parts are durable. The arguments must outlive the call.
Future<std::vector<RewriteResult>> run_tasks(Transaction& transaction, const Layout& placed_by,
                                             std::span<const RewriteTask> tasks,
                                             const Cancellation& cancelled);

// Row sets that take the place of others. It stands alone, so if another commit has changed those
// meanwhile, it can be left out.
struct Replacement {
  std::vector<std::pair<PartId, Origins>> before;
  std::vector<Part> fresh;
  SegmentRef segment;

  explicit Replacement(const std::vector<RowSet>& inputs);
};

// Adds those whose old row sets `table` still has, and makes the proposal follow it. Says whether
// that was all of them.
bool propose_replacements(const std::vector<Replacement>& replacements, const Snapshot& table,
                          Proposal& proposal);

}  // namespace hh
