#pragma once

#include <functional>
#include <list>
#include <map>
#include <mutex>

#include "runtime/meta/catalog/node.hpp"
#include "runtime/parquet/part_index.hpp"

namespace hh {

using IndexRef = std::shared_ptr<const PartIndex>;

// Parts' verified tails, within a budget; the least recently used go first. Thread-safe.
class IndexCache {
 public:
  explicit IndexCache(std::size_t budget_bytes) : budget_bytes_(budget_bytes) {}

  IndexRef find(PartId part);
  void add(PartId part, const IndexRef& index);

 private:
  using Recency = std::list<std::pair<PartId, IndexRef>>;

  const std::size_t budget_bytes_;
  std::mutex mutex_;
  Recency newest_first_;
  std::map<PartId, Recency::iterator> by_part_;
  std::size_t bytes_ = 0;
};

std::uint64_t total_size(const std::vector<ByteRange>& ranges);

// Something to do with a part's bytes. It runs on a worker, and must verify what it reads. If it
// finds a copy damaged, it runs again on the next.
struct PartJob {
  // All that `work` may read, so that it can be fetched ahead from another node.
  std::function<std::vector<ByteRange>(const PartIndex&)> ranges;
  std::function<void(const PartIndex&, PartSource&)> work;
  MemoryClaim* memory = nullptr;  // For what is fetched from another node.
};

// Finds a good copy of a part: this node's, then the wanted holders', then anyone's. Belongs to one
// actor.
class PartAccess {
 public:
  // If it `reports`, it tells repair of a copy here that is damaged or missing.
  PartAccess(const Node& node, std::size_t cache_bytes, bool reports)
      : node_(node), reports_(reports), indexes_(cache_bytes) {}

  // Gives the bytes that it fetched from other nodes.
  // Throws `unavailable`, naming the part and what each node said, if no copy will do. The
  // arguments must outlive the call.
  Future<std::uint64_t> run(std::shared_ptr<const Snapshot> snapshot, const Part& part,
                            const PartJob& job);

 private:
  void run_locally(TableId table, const Part& part, const PartJob& job);
  Future<> run_remotely(const Member& holder, TableId table, const Part& part, const PartJob& job,
                        std::uint64_t& fetched_bytes);

  const Node& node_;
  const bool reports_;
  IndexCache indexes_;
};

}  // namespace hh
