#include "runtime/engine/coordinator/rewrite_tasks.hpp"

#include <algorithm>
#include <deque>

namespace hh {
namespace {

Future<RewriteResult> result_in(Future<Answer<wire::RewriteParts>> call) {
  const auto answer = co_await call;
  co_return RewriteResult{decode_all(answer.get().getParts()), 0,
                          decode_all(answer.get().getMarks())};
}

Future<RewriteResult> checked_result(Future<Answer<wire::RewriteParts>> call, std::uint64_t rows) {
  const auto answer = co_await call;
  RewriteResult result{decode_all(answer.get().getParts()), answer.get().getDeletedRows()};
  if (!answer.get().getUntouched() && total_rows(result.parts) + result.deleted_rows != rows) {
    fail(Code::internal, "{} rows were rewritten as {}, less {}; nothing was committed", rows,
         total_rows(result.parts), result.deleted_rows);
  }
  co_return result;
}

Future<> attempt_tasks(OwnAttempt& attempt, const Layout& layout,
                       std::span<const RewriteTask> tasks, const Cancellation& cancelled,
                       std::vector<RewriteResult>& results) {
  std::deque<Future<RewriteResult>> answers;
  for (std::size_t sent = 0; results.size() < tasks.size();) {
    cancelled.check();
    for (; sent < tasks.size() && answers.size() < attempt.participants.cores; ++sent)
      answers.push_back(tasks[sent].send(attempt.reader_of(layout, tasks[sent].near), attempt.id));
    RewriteResult result = co_await answers.front();
    answers.pop_front();
    std::ranges::copy(result.parts, std::back_inserter(attempt.rewritten));
    results.push_back(std::move(result));
  }
}

}  // namespace

RewriteTask task_for_part(const Node& node, Version version, const Part& part,
                          std::function<void(wire::RewriteParts::Builder)> say_what) {
  const auto send = [&node, &part, version, say_what](const Member& to, AttemptId attempt) {
    const auto call = node.peers.call<wire::RewriteParts>(to, [&](auto out) {
      encode(attempt, out.initAttempt());
      out.setVersion(raw(version));
      encode(part.id, out.initParts(1)[0]);
      say_what(out);
    });
    return checked_result(call, part.rows);
  };
  return {{.id = part.id, .box = part.box, .holder = part.holder}, part.bytes, send};
}

RewriteTask task_for_merge(const Node& node, const Snapshot& table,
                           const std::vector<RowSet>& inputs, const std::vector<ColumnId>& order) {
  const auto send = [&node, &inputs, version = table.commit.version, order](const Member& to,
                                                                            AttemptId attempt) {
    const auto call = node.peers.call<wire::RewriteParts>(to, [&](wire::RewriteParts::Builder out) {
      encode(attempt, out.initAttempt());
      out.setVersion(raw(version));
      auto merge = out.initMerge();
      encode_inputs(inputs, merge.initInputs(inputs.size()));
      encode(order, merge.initSortBy(order.size()));
    });
    return checked_result(call, total_rows(inputs));
  };
  const Part& first = *inputs.at(0).fresh;
  return {{.id = first.id, .box = first.box}, total_bytes(inputs), send};
}

RewriteTask task_for_past_rows(const Node& node, Version version, const std::vector<RowSet>& inputs,
                               const std::vector<const Part*>& parts, Version after) {
  const auto send = [&node, &inputs, version, parts, after](const Member& to, AttemptId attempt) {
    return result_in(node.peers.call<wire::RewriteParts>(to, [&](wire::RewriteParts::Builder out) {
      encode(attempt, out.initAttempt());
      out.setVersion(raw(version));
      auto ids = out.initParts(parts.size());
      for (unsigned i = 0; i < ids.size(); ++i) encode(parts[i]->id, ids[i]);
      auto past = out.initPastRows();
      encode_inputs(inputs, past.initInputs(inputs.size()));
      past.setAfter(raw(after));
    }));
  };
  const Part& first = *parts.at(0);
  return {{.id = first.id, .box = first.box, .holder = first.holder}, 0, send};
}

void encode_inputs(const std::vector<RowSet>& inputs, capnp::List<wire::MergeInput>::Builder out) {
  for (unsigned i = 0; i < out.size(); ++i) {
    encode(inputs[i].id(), out[i].initId());
    encode(inputs[i].origins, out[i].initOrigins());
  }
}

Future<std::vector<RewriteResult>> run_tasks(Transaction& transaction, const Layout& placed_by,
                                             std::span<const RewriteTask> tasks,
                                             const Cancellation& cancelled) {
  std::vector<RewriteResult> all;
  while (!tasks.empty()) {
    std::size_t count = 0;
    for (std::uint64_t bytes = 0; count < tasks.size() && bytes < own_slice_bytes; ++count)
      bytes += tasks[count].bytes;
    std::vector<RewriteResult> results;
    const auto written = write_own_slice(transaction, [&](OwnAttempt& attempt) {
      results.clear();
      return attempt_tasks(attempt, placed_by, tasks.first(count), cancelled, results);
    });
    co_await written;
    std::ranges::move(results, std::back_inserter(all));
    tasks = tasks.subspan(count);
  }
  co_return all;
}

}  // namespace hh
