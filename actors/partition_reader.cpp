// Reads blocks and verified ranges of parts, from this node's copy or another's.
#include "actors/caf_actor.hpp"
#include "actors/protocols.hpp"

namespace hh {

std::unique_ptr<PartitionReader> make_partition_reader(ActorSystem& system, const Node& node,
                                                       const NodeActors& actors) {
  return CafActor<PartReader, PartitionReader>::make(system, [&node, &actors] {
    return std::make_shared<PartReader>(
        node, [&actors](RebuildRun run) { return actors.rewriter->ask(std::move(run)); });
  });
}

}  // namespace hh
