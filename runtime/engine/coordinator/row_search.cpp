#include "runtime/engine/coordinator/row_search.hpp"

#include <arrow/record_batch.h>

#include "runtime/engine/read/row_codec.hpp"
#include "runtime/engine/read/row_finder.hpp"
#include "runtime/model/ring/placement.hpp"
#include "runtime/model/table/codec.hpp"
#include "runtime/model/types/take_rows.hpp"

namespace hh {
namespace {

constexpr std::uint64_t most_searched_bytes = gib;  // In one task.
constexpr std::size_t most_nodes_asked = 3;

}  // namespace

RowSearch::RowSearch(const Node& node, const Transaction::Target& target, Version version,
                     Cancellation cancelled)
    : node_(node),
      target_(target),
      version_(version),
      cancelled_(std::move(cancelled)),
      view_(node.membership.last_known()) {}

NodeId RowSearch::holder_of(const Part& part) const {
  const std::vector<NodeId> nodes = wanted_among(*view_.ring, *target_.layout, part, view_.live);
  return nodes.empty() ? node_.self.id : nodes.front();
}

std::size_t RowSearch::tasks_at_once() const { return 3 * view_.ring->members.size(); }

Future<Answer<wire::FindRows>> RowSearch::ask(const Task& task) const {
  const auto request = Message<wire::FindRows>::build([&](wire::FindRows::Builder out) {
    encode(target_.table, out.initTable());
    encode(*target_.layout, out.initLayout());
    out.setVersion(raw(version_));
    task.fill(out);
  });
  std::vector<Member> nodes = view_.live_members();
  if (nodes.empty()) nodes.push_back(node_.self);
  const auto first = std::ranges::find(nodes, task.node, &Member::id);
  std::ranges::rotate(nodes, first);
  for (std::size_t i = 0;; ++i) {
    const auto call = node_.peers.call(nodes[i], request, task.attachment);
    const auto error = co_await failure_of(call);
    if (!error || error->code() != Code::unavailable ||
        i + 1 == std::min(nodes.size(), most_nodes_asked))
      co_return call.take();
  }
}

Future<RowSearch::Found> RowSearch::run(std::span<const Task> tasks) const {
  Found found;
  while (!tasks.empty()) {
    cancelled_.check();
    std::vector<Future<Answer<wire::FindRows>>> answers;
    for (const Task& task : tasks.first(std::min(tasks.size(), tasks_at_once())))
      answers.push_back(ask(task));
    tasks = tasks.subspan(answers.size());
    for (const auto& answer : answers) co_await failure_of(answer);
    for (const auto& each : answers) {
      const auto answer = each.take();
      std::ranges::move(decode_all(answer.get().getMarks()), std::back_inserter(found.marks));
      if (!answer.attachment.empty())
        found.rows.push_back(decode_rows(identities_schema(*target_.layout), answer.attachment));
    }
  }
  co_return found;
}

// Each group's parts are of one kind and key.
std::vector<RowSearch::Parts> RowSearch::by_holder(const Parts& parts) const {
  std::vector<Parts> groups;
  std::map<std::tuple<NodeId, PartKind, std::uint8_t>, std::pair<Parts, std::uint64_t>> filling;
  for (const Part* part : parts) {
    auto& [group, bytes] = filling[{holder_of(*part), part->kind, part->key}];
    group.push_back(part);
    bytes += part->bytes;
    if (bytes < most_searched_bytes) continue;
    groups.push_back(std::exchange(group, {}));
    bytes = 0;
  }
  for (auto& [which, rest] : filling) {
    if (!rest.first.empty()) groups.push_back(std::move(rest.first));
  }
  return groups;
}

Batch RowSearch::rows_for(const Parts& parts, const Batch& rows) const {
  if (parts.front()->kind == PartKind::fresh) return rows;
  const Layout& layout = *target_.layout;
  const std::size_t key = parts.front()->key;
  std::set<Bucket> theirs;
  for (const Part* part : parts) theirs.insert(part->box.cell[key]);
  const auto column = static_cast<int>(identity_columns(layout).index_of(layout.keys[key].column));
  const std::vector<Bucket> buckets = buckets_of(layout, key, *rows->column(column));
  std::vector<std::uint32_t> wanted = every_row(buckets.size());
  std::erase_if(wanted, [&](std::uint32_t row) { return !theirs.contains(buckets[row]); });
  return take_rows(rows, wanted);
}

// Each task gets those of a place's rows that can be in its parts.
Future<RowSearch::Found> RowSearch::run_on_holders(std::vector<Place> places, FillFor fill) const {
  const std::vector<Task> tasks = co_await run_on(node_.env.compute, [&] {
    std::vector<Task> made;
    for (const auto& [parts, rows] : places) {
      const Batch all = rows.empty() ? nullptr : unwrap(arrow::ConcatenateRecordBatches(rows));
      for (const Parts& group : by_holder(parts)) {
        const Batch theirs = all ? rows_for(group, all) : nullptr;
        if (theirs && theirs->num_rows() == 0) continue;
        made.push_back({holder_of(*group.front()), std::bind_front(fill, group),
                        theirs ? encode_rows(*theirs) : std::vector<Bytes>()});
      }
    }
    return made;
  });
  co_return co_await run(tasks);
}

void RowSearch::name_parts(const Parts& parts, const std::vector<Mark>& pending,
                           wire::FindRows::Builder out) {
  std::set<PartId> ids;
  for (const Part* part : parts) ids.insert(part->id);
  encode_all(ids, out.initParts(ids.size()));
  std::vector<Mark> theirs = pending;
  std::erase_if(theirs, [&](const Mark& mark) { return !ids.contains(mark.part); });
  encode_all(theirs, out.initPending(theirs.size()));
}

void RowSearch::describe_parts(const Parts& parts, capnp::List<schema::Part>::Builder out) {
  for (unsigned i = 0; i < out.size(); ++i) encode(*parts[i], out[i]);
}

Future<RowSearch::Found> RowSearch::matching(const Parts& parts, const std::string& where) const {
  const auto fill = [&where](const Parts& group, wire::FindRows::Builder out) {
    name_parts(group, {}, out);
    out.setWhere({where.c_str(), where.size()});
  };
  return run_on_holders({Place{parts}}, fill);
}

Future<RowSearch::Found> RowSearch::marked_after(const Parts& parts, Version version) const {
  const auto fill = [version](const Parts& group, wire::FindRows::Builder out) {
    name_parts(group, {}, out);
    out.setMarkedAfter(raw(version));
  };
  return run_on_holders({Place{parts}}, fill);
}

Future<RowSearch::Found> RowSearch::equal_to(std::vector<Place> places,
                                             const std::vector<Mark>& pending) const {
  const auto fill = [&pending](const Parts& group, wire::FindRows::Builder out) {
    name_parts(group, pending, out);
    out.setAttached(group.front()->key);
  };
  return run_on_holders(std::move(places), fill);
}

Future<RowSearch::Found> RowSearch::equal_to_in_written(const std::vector<Batch>& rows,
                                                        const Parts& written) const {
  const auto fill = [](const Parts& group, wire::FindRows::Builder out) {
    describe_parts(group, out.initWritten(group.size()));
    out.setAttached(group.front()->key);
  };
  return run_on_holders({Place{written, rows}}, fill);
}

std::vector<Mark> marks_in(const RowSet& set, const std::vector<Mark>& marks) {
  std::set<PartId> ids;
  for (const Part& part : set.files()) ids.insert(part.id);
  std::vector<Mark> own;
  std::ranges::copy_if(marks, std::back_inserter(own),
                       [&](const Mark& mark) { return ids.contains(mark.part); });
  for (std::size_t key = 1; set.segment && key < set.segment->layout->keys.size(); ++key) {
    if (marked_rows(own, key) == marked_rows(own)) continue;
    fail(Code::internal,
         "{} rows were found in the sorted copy for key 1, but {} in that for key {}; nothing was "
         "committed",
         marked_rows(own), marked_rows(own, key), key + 1);
  }
  return merged_marks(std::move(own));
}

}  // namespace hh
