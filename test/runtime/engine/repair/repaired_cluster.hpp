#pragma once

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <filesystem>

#include "runtime/engine/repair/scrub.hpp"
#include "runtime/engine/repair/sweeper.hpp"
#include "runtime/model/ring/placement.hpp"
#include "runtime/parquet/part_encoder.hpp"
#include "test/support/small_cluster.hpp"

namespace hh {

// Four nodes and a table with two replicas, whose copies a test places and damages.
class RepairedCluster final : public SmallCluster {
 public:
  using Nodes = std::set<std::size_t>;
  static constexpr Duration grace = std::chrono::minutes(5);
  static constexpr Duration scrub_interval = std::chrono::hours(1);

  static constexpr Duration replaced_grace = std::chrono::minutes(5);

  // A table with no key has no runs to rebuild.
  struct NoReader final : Inbox<ReadRanges> {
    Future<ReadRanges::Reply> ask(ReadRanges) override { fail(Code::internal, "a rebuild"); }
  };

  struct Upkeep {
    explicit Upkeep(const Node& node)
        : files(node, reader, gib),
          copies(node, files),
          scrub(node, files, copies, scrub_interval),
          sweeper(node, replaced_grace) {}

    NoReader reader;
    CopyFiles files;
    CopyRepair copies;
    Scrub scrub;
    Sweeper sweeper;
  };

  explicit RepairedCluster(std::uint64_t seed = 1) : SmallCluster(everyone.size(), seed) {
    for (const Site& site : sites) upkeep.emplace_back(site.node);
  }

  // It has no copy yet.
  Part add_part(Proposal& proposal) {
    const auto values = unwrap(arrow::MakeArrayFromScalar(arrow::Int64Scalar(below(1000)), 10));
    PartEncoder encoder(layout_);
    const Bytes block =
        encoder.add_block({arrow::RecordBatch::Make(to_arrow(layout_->schema), 10, {values})});
    auto [last_bytes, part] = encoder.finish();
    part.id = env.id<PartId>();
    part.transaction = proposal.manifest.transaction;
    contents_[part.id] = std::string(block.view()).append(last_bytes.view());
    return proposal.manifest.added.emplace_back(part);
  }
  Part publish(Change change = Change::APPEND) {
    Proposal proposal = propose(table, change);
    Part part = add_part(proposal);
    commit(proposal);
    return part;
  }
  void expire_before(Version version) {
    Proposal proposal = propose(table, Change::VACUUM);
    proposal.oldest = version;
    commit(proposal);
  }

  void place(const Part& part, const Nodes& nodes) {
    for (const std::size_t node : nodes) write(node, part, contents_.at(part.id));
  }
  void place_damaged(const Part& part, std::size_t node) {
    std::string bytes = contents_.at(part.id);
    bytes[below(bytes.size())] ^= 1;
    write(node, part, bytes);
  }

  Nodes holders(const Part& part) const {
    Nodes nodes = everyone;
    std::erase_if(nodes, [&](auto node) { return !std::filesystem::exists(path(node, part)); });
    return nodes;
  }
  Nodes sound_holders(const Part& part) const {
    Nodes nodes = holders(part);
    std::erase_if(nodes, [&](auto node) {
      return read_whole(env.get().disk, path(node, part))->view() != contents_.at(part.id);
    });
    return nodes;
  }
  // Best first, by the ring that `seen_by` knows.
  std::vector<std::size_t> ranked(const Part& part, std::size_t seen_by = 0) const {
    const auto ring = sites[seen_by].membership.last_known().ring;
    std::vector<std::size_t> nodes;
    for (const NodeId id : ranked_nodes(*ring, *layout_, part)) nodes.push_back(id.high);
    return nodes;
  }
  Nodes wanted(const Part& part, std::size_t seen_by = 0) const {
    const auto nodes = ranked(part, seen_by);
    return {nodes[0], nodes[1]};
  }

  std::map<TableId, Version> tables() { return {{table, current(table).version}}; }
  void round(std::size_t node) { env.finish(upkeep[node].copies.round(tables(), grace)); }
  void rounds() {
    for (const std::size_t node : everyone) {
      if (sites[node].answers) round(node);
    }
  }

  static inline const Nodes everyone{0, 1, 2, 3};
  const TableId table = commit(propose_table("t", 2)).table;
  std::deque<Upkeep> upkeep;
  std::function<void()> after_proof;  // Runs when a node has verified copies for another.

 private:
  Future<Packet> serve(std::size_t node, Method method, const Packet& packet) override {
    const Node& self = sites[node].node;
    if (const auto call = as<wire::FetchRange>(method, packet)) {
      const auto in = call->get();
      const auto file = self.env.disk.open(self.folder.part(
          table, decode_id<TransactionId>(in.getTransaction()), decode_id<PartId>(in.getPart())));
      Packet reply = call->reply();
      reply.attachment.push_back(file->read({in.getOffset(), in.getSize()}));
      co_return reply;
    }
    if (const auto call = as<wire::OldestHeld>(method, packet))
      co_return answer_oldest_held(self, *call);
    const auto call = as<wire::ConfirmCopies>(method, packet).value();
    const std::vector<PartId> parts = co_await upkeep[node].copies.confirm(call.get());
    if (after_proof && call.get().getVerify()) after_proof();
    co_return call.reply([&](auto out) { encode_all(parts, out.initParts(parts.size())); });
  }

  std::string path(std::size_t node, const Part& part) const {
    return sites[node].node.folder.part(table, part.transaction, part.id);
  }
  void write(std::size_t node, const Part& part, const std::string& bytes) {
    const DataFolder& folder = sites[node].node.folder;
    env.get().disk.make_folders(folder.parts(table, part.transaction));
    write_whole(env.get(), folder, path(node, part), Bytes::copy_of(bytes));
  }

  const std::shared_ptr<const Layout> layout_ = open(table).snapshot->layout;
  std::map<PartId, std::string> contents_;
};

}  // namespace hh
