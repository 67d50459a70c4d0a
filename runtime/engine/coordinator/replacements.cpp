#include "runtime/engine/coordinator/replacements.hpp"

#include <algorithm>
#include <deque>

namespace hh {

Future<> Replacements::rewrite(const Snapshot& table, std::span<const PartGroup> groups) {
  while (!groups.empty()) {
    std::size_t count = 0;
    for (std::uint64_t bytes = 0; count < groups.size() && bytes < own_slice_bytes; ++count) {
      for (const Part* part : groups[count]) bytes += part->bytes;
    }
    std::vector<Replacement> results;
    const auto written = write_own_slice(transaction_, [&](OwnAttempt& attempt) {
      results.clear();
      return attempt_groups(attempt, table, groups.first(count), results);
    });
    co_await written;
    std::ranges::move(results, std::back_inserter(done_));
    groups = groups.subspan(count);
  }
}

Future<> Replacements::attempt_groups(OwnAttempt& attempt, const Snapshot& table,
                                      std::span<const PartGroup> groups,
                                      std::vector<Replacement>& results) {
  std::deque<Future<Answer<wire::RewriteParts>>> answers;
  for (std::size_t sent = 0, answered = 0; answered < groups.size(); ++answered) {
    cancelled_.check();
    for (; sent < groups.size() && answers.size() < attempt.participants.cores; ++sent) {
      const PartGroup& group = groups[sent];
      const Member& reader = attempt.reader_of(*table.layout, *group.front());
      answers.push_back(node_.peers.call<wire::RewriteParts>(reader, [&](auto out) {
        encode(attempt.id, out.initAttempt());
        out.setVersion(raw(table.commit.version));
        auto ids = out.initParts(group.size());
        for (unsigned i = 0; i < ids.size(); ++i) encode(group[i]->id, ids[i]);
        order_(out);
      }));
    }
    const auto answer = co_await answers.front();
    answers.pop_front();
    if (answer.get().getUntouched()) continue;

    Replacement result{{}, decode_all(answer.get().getParts())};
    std::uint64_t rows = 0;
    for (const Part* part : groups[answered]) {
      result.before.push_back(part->id);
      rows += part->rows;
    }
    if (total_rows(result.after) + answer.get().getDeletedRows() != rows) {
      fail(Code::internal, "{} rows were rewritten as {}, less {}; nothing was committed", rows,
           total_rows(result.after), answer.get().getDeletedRows());
    }
    std::ranges::copy(result.after, std::back_inserter(attempt.rewritten));
    results.push_back(std::move(result));
  }
}

bool Replacements::add_to(Proposal& proposal, const Snapshot& table) const {
  proposal.follows = table.commit.version;
  bool all = true;
  for (const auto& [before, after] : done_) {
    if (!std::ranges::all_of(before, [&](PartId id) { return table.find(id) != nullptr; })) {
      all = false;
      continue;
    }
    std::ranges::copy(before, std::back_inserter(proposal.manifest.removed));
    std::ranges::copy(after, std::back_inserter(proposal.manifest.added));
    proposal.moved_rows += total_rows(after);
  }
  return all;
}

}  // namespace hh
