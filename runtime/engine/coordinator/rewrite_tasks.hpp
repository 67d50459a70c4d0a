// The coordinator's side of writing stored rows again: handing out the work.
#pragma once

#include <functional>
#include <span>

#include "runtime/engine/coordinator/own_slice.hpp"

namespace hh {

struct RewriteResult {
  std::vector<Part> parts;
  std::uint64_t deleted_rows = 0;
  std::vector<Mark> marks;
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
// For the marked rows of these parts of the inputs, which one node has.
RewriteTask task_for_past_rows(const Node& node, Version version, const std::vector<RowSet>& inputs,
                               const std::vector<const Part*>& parts, Version after);
void encode_inputs(const std::vector<RowSet>& inputs, capnp::List<wire::MergeInput>::Builder out);

// Gives each task's result, once its parts are durable. The arguments must outlive the call.
Future<std::vector<RewriteResult>> run_tasks(Transaction& transaction, const Layout& placed_by,
                                             std::span<const RewriteTask> tasks,
                                             const Cancellation& cancelled);

}  // namespace hh
