// Reads blocks and verified ranges of parts, from this node's copy or another's, and serves
// lookups.
#include "actors/caf_actor.hpp"
#include "actors/protocols.hpp"
#include "runtime/engine/read/lookup.hpp"

namespace hh {
namespace {

class PartitionReaderState final : public PartReader, private Inbox<ReadBlock> {
 public:
  PartitionReaderState(const Node& node, const NodeActors& actors)
      : PartReader(node,
                   [&actors](RebuildRun run) { return actors.rewriter->ask(std::move(run)); }),
        node_(node) {}

  using PartReader::handle;
  Future<Packet> handle(Call<wire::LookUp> call) {
    return serve_lookup(node_, *this, std::move(call));
  }

 private:
  Future<ReadBlock::Reply> ask(ReadBlock request) override { return handle(std::move(request)); }

  const Node& node_;
};

}  // namespace

std::unique_ptr<PartitionReader> make_partition_reader(ActorSystem& system, const Node& node,
                                                       const NodeActors& actors) {
  return CafActor<PartitionReaderState, PartitionReader>::make(
      system, [&node, &actors] { return std::make_shared<PartitionReaderState>(node, actors); });
}

}  // namespace hh
