#include "test/simulation/copies.hpp"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include "runtime/engine/change/versions.hpp"
#include "runtime/meta/catalog/envelope.hpp"
#include "runtime/meta/catalog/zookeeper_layout.hpp"

namespace hh::sim {
namespace {

class PeekedFile final : public PartSource {
 public:
  explicit PeekedFile(std::string_view bytes) : bytes_(bytes) {}
  Bytes read(ByteRange range) override {
    return Bytes::copy_of(bytes_.substr(range.offset, range.size));
  }

 private:
  std::string_view bytes_;
};

class CopyCounter {
 public:
  explicit CopyCounter(Cluster& cluster) : cluster_(cluster) {}

  void check(const Snapshot& table) {
    if (!is_current(table.commit)) return;
    Holders holders;
    for (const RowSet& set : table.sets) {
      if (set.segment) ++cluster_.world.counts["counts of a segment's copies"];
      Holders own;
      for (const Part& part : set.files()) add_holders(table, part, own);
      // Guards have no marks, but a set has each id once.
      for (const Part& part : set.files()) {
        const Mark* mark = set.mark_of(part);
        if (mark == nullptr || !ids_.contains(part.id)) continue;
        for (const std::uint32_t row : mark->rows.within(0, part.rows))
          own.erase(ids_[part.id][row]);
      }
      holders.merge(own);
    }
    const std::size_t wanted = table.layout->replicas - (cluster_.has_decayed ? 1 : 0);
    const auto safe =
        std::ranges::count_if(holders, [&](auto& row) { return row.second.size() >= wanted; });
    if (std::cmp_not_equal(safe, table.commit.rows)) {
      fail(Code::internal, "only {} of the {} rows of version {} are on {} machines", safe,
           table.commit.rows, raw(table.commit.version), wanted);
    }
  }

 private:
  using Holders = std::map<std::int64_t, std::set<std::string_view>>;  // Of each id.

  bool is_current(const Commit& commit) const {
    const Ensemble::Snapshot records = cluster_.ensemble.records();
    const auto head = records->find(head_path(commit.table));
    if (head == records->end()) return false;
    const auto message = unseal<schema::Head>(head->second.data);
    return decode_all(message.get().getCommits()).back().transaction == commit.transaction;
  }

  void add_holders(const Snapshot& table, const Part& part, Holders& holders) {
    const std::string path = data_folder.part(table.commit.table, part.transaction, part.id);
    for (const Machine& machine : cluster_.machines) {
      const std::string_view bytes = machine.disk.peek(path);
      if (machine.removed() || bytes.size() != part.bytes) continue;
      if (!ids_.contains(part.id)) learn_ids(table.layout->schema, part, bytes);
      if (const auto ids = ids_.find(part.id); ids != ids_.end()) {
        for (const std::int64_t id : ids->second) holders[id].insert(machine.name);
      }
    }
  }

  void learn_ids(const Schema& schema, const Part& part, std::string_view bytes) {
    PeekedFile file(bytes);
    const Selection selection{{{schema.column("id")}}, {}, schema};
    std::vector<std::int64_t> ids;
    try {
      const auto index = PartIndex::open(part, file.read(part.tail()));
      for (std::uint32_t block = 0; block < part.blocks; ++block) {
        const auto column = read_block(part, *index, block, selection, file).rows->column(0);
        for (const auto id : static_cast<const arrow::Int64Array&>(*column)) ids.push_back(*id);
      }
    } catch (const Error& error) {
      if (error.code() == Code::corrupt && cluster_.has_decayed) return;
      throw;
    }
    ids_[part.id] = std::move(ids);
  }

  Cluster& cluster_;
  std::map<PartId, std::vector<std::int64_t>> ids_;
};

}  // namespace

Future<> keep_counting_copies(Cluster& cluster, TableName table, Instant until) {
  World& world = cluster.world;
  CopyCounter counter(cluster);
  while (world.now() < until) {
    co_await world.sleep(world.up_to(400ms));
    std::vector<Machine*> machines = cluster.serving();
    if (machines.empty()) continue;
    const auto opening = open_table(world.pick(machines)->run->core->node(), table, WhichVersion());
    if (const auto error = co_await failure_of(opening); !error)
      counter.check(*opening.take().snapshot);
  }
}

}  // namespace hh::sim
