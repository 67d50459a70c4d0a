#include "runtime/meta/catalog/metadata_exchange.hpp"

#include <algorithm>

#include "runtime/meta/catalog/witnesses.hpp"

namespace hh {
namespace {

void encode_envelopes(const std::vector<Bytes>& envelopes, capnp::List<capnp::Data>::Builder out) {
  for (unsigned i = 0; i < out.size(); ++i) out.set(i, as_data(envelopes[i].view()));
}

std::vector<Bytes> decode_envelopes(capnp::List<capnp::Data>::Reader in) {
  std::vector<Bytes> envelopes;
  for (const auto envelope : in) envelopes.push_back(Bytes::copy_of(view_of(envelope)));
  return envelopes;
}

// One catch_up(). Each step says whether the history grew.
class CatchUp {
 public:
  CatchUp(const Node& node, const MetadataStore& store, TableId table,
          std::shared_ptr<History>& history, Version goal)
      : node_(node), store_(store), table_(table), history_(history), goal_(goal) {}

  bool done() const { return history_->newest() >= goal_; }
  bool is_unknown_to_zookeeper() const { return unknown_to_zookeeper_; }
  bool is_saved() const { return saved_; }
  const std::optional<Error>& too_new() const { return too_new_; }

  Future<bool> from_disk() {
    const Version before = history_->newest();
    std::shared_ptr<History> history = history_;
    co_await run_on(node_.env.reading, [&] {
      if (const auto checkpoint = store_.checkpoint(table_, before)) {
        history = std::make_shared<History>(*checkpoint);
      }
      for (Entry& entry : store_.entries(table_, next(history->newest()), goal_)) {
        history->append(std::move(entry));
      }
      while (!saved_ && history->newest() < goal_) {
        auto entry = unsaved_entry(next(history->newest()));
        if (!entry) break;
        history->append(std::move(*entry));
      }
    });
    history_ = history;
    co_return history->newest() > before;
  }

  // The newest records may be nowhere else, if their coordinator died.
  Future<bool> from_zookeeper() {
    const auto read = node_.catalog.head(table_);
    if (const auto error = co_await failure_of(read)) co_return pass_over(*error);
    const auto head = read.take();
    // Only the nodes remember a table that was purged.
    unknown_to_zookeeper_ = !head;
    if (!head) co_return false;
    if (head->current().version < goal_) {
      fail(Code::not_found, "table {} has no version {}", head->current().name.full(), raw(goal_));
    }
    const Metadata metadata{{}, seal_all(head->commits)};
    co_return co_await keep(metadata);
  }

  Future<bool> from_peer(Member peer) {
    const Version first = next(history_->newest());
    const auto known = co_await run_on(node_.env.reading, [&] { return commit_of(first); });
    const auto fetch = node_.peers.call<wire::FetchMetadata>(peer, [&](auto out) {
      encode(table_, out.initTable());
      out.setFirst(raw(first));
      out.setLast(raw(goal_));
      if (known) encode(known->transaction, out.initFirstTransaction());
    });
    if (const auto error = co_await failure_of(fetch)) co_return pass_over(*error);
    const auto found = fetch.take();
    if (const Version checkpoint{found.get().getCheckpoint()}; checkpoint >= first) {
      const auto copied = copy_checkpoint(peer, checkpoint);
      const auto error = co_await failure_of(copied);
      if (!error) {
        co_await from_disk();
        co_return history_->newest() >= first;
      }
      pass_over(*error);
    }
    const Metadata metadata = decode(found.get().getMetadata());
    co_return co_await keep(metadata);
  }

 private:
  // Another source may do. If none does, a newer format explains that better than a node's absence.
  bool pass_over(const Error& error) {
    if (error.code() == Code::unsupported) too_new_ = error;
    return false;
  }

  // These three block.
  bool try_saving(const Job& save) {
    try {
      save();
      return true;
    } catch (const Error& error) {
      if (error.code() != Code::io) throw;
      saved_ = false;
      return false;
    }
  }

  std::optional<Commit> commit_of(Version version) const {
    const auto found = unsaved_commits_.find(version);
    return found != unsaved_commits_.end() ? found->second : store_.commit(table_, version);
  }

  std::optional<Entry> unsaved_entry(Version version) {
    const auto commit = commit_of(version);
    if (!commit) return std::nullopt;
    remember(store_.envelopes(table_, version, version, commit->transaction));
    const auto manifest = unsaved_manifests_.find(commit->transaction);
    if (manifest == unsaved_manifests_.end()) return std::nullopt;
    return Entry{*commit, manifest->second};
  }

  void remember(const Metadata& metadata) {
    for (const Bytes& envelope : metadata.commits) {
      const Commit commit = unseal_commit(envelope);
      unsaved_commits_[commit.version] = commit;
    }
    for (const Bytes& envelope : metadata.manifests) {
      const auto manifest = std::make_shared<Manifest>(unseal_manifest(envelope));
      unsaved_manifests_[manifest->transaction] = manifest;
    }
  }

  Future<> copy_checkpoint(const Member& peer, Version version) {
    std::string envelope;
    for (bool whole = false; !whole;) {
      const auto piece = co_await node_.peers.call<wire::FetchCheckpoint>(peer, [&](auto out) {
        encode(table_, out.initTable());
        out.setVersion(raw(version));
        out.setOffset(envelope.size());
      });
      envelope += piece.attachment.view();
      whole = piece.attachment.empty() || envelope.size() >= piece.get().getSize();
    }
    const Bytes whole = Bytes::copy_of(envelope);
    const bool saved = co_await run_on(node_.env.writing, [&] {
      return try_saving([&] { store_.save_checkpoint(table_, whole); });
    });
    if (!saved) history_ = std::make_shared<History>(unseal_checkpoint(whole));
  }

  Future<bool> keep(const Metadata& metadata) {
    if (metadata.commits.empty() && metadata.manifests.empty()) co_return false;
    co_await run_on(node_.env.writing, [&] {
      if (!try_saving([&] { store_.save(table_, metadata); })) remember(metadata);
    });
    co_return co_await from_disk();
  }

  const Node& node_;
  const MetadataStore& store_;
  TableId table_;
  std::shared_ptr<History>& history_;
  Version goal_;
  bool saved_ = true;
  std::map<Version, Commit> unsaved_commits_;
  std::map<TransactionId, std::shared_ptr<const Manifest>> unsaved_manifests_;
  bool unknown_to_zookeeper_ = false;
  std::optional<Error> too_new_;
};

std::vector<Member> other_members_live_first(const Node& node) {
  const ClusterView view = node.membership.last_known();
  std::vector<Member> members = view.ring->everyone();
  std::erase_if(members, [&](const Member& member) { return member.id == node.self.id; });
  std::ranges::stable_partition(members, [&](const Member& m) { return view.live.contains(m.id); });
  return members;
}

}  // namespace

void encode(const Metadata& metadata, wire::Metadata::Builder out) {
  encode_envelopes(metadata.manifests, out.initManifests(metadata.manifests.size()));
  encode_envelopes(metadata.commits, out.initCommits(metadata.commits.size()));
}

Metadata decode(wire::Metadata::Reader in) {
  return {decode_envelopes(in.getManifests()), decode_envelopes(in.getCommits())};
}

std::vector<Bytes> seal_all(const std::vector<Commit>& commits) {
  std::vector<Bytes> envelopes;
  envelopes.reserve(commits.size());
  for (const Commit& commit : commits) envelopes.push_back(seal(commit));
  return envelopes;
}

Future<> share_metadata(const Node& node, std::vector<Member> nodes, TableId table,
                        Metadata metadata, std::uint32_t replicas) {
  const auto request = Message<wire::StoreMetadata>::build([&](auto out) {
    encode(table, out.initTable());
    encode(metadata, out.initMetadata());
  });
  const auto stores = node.peers.call_each(nodes, request);
  std::uint32_t synced = 0;
  std::string cause;
  for (const auto& store : stores) {
    if (const auto error = co_await failure_of(store)) {
      cause = fmt::format(" ({})", error->what());
    } else {
      ++synced;
    }
  }
  const std::size_t members = node.membership.last_known().ring->members.size();
  const std::size_t needed =
      std::max<std::size_t>(replicas, std::min(least_metadata_copies, members));
  if (synced < needed) {
    fail(Code::unavailable, "only {} of the {} nodes needed could store the table's metadata{}",
         synced, needed, cause);
  }
}

Future<bool> catch_up(const Node& node, const MetadataStore& store, TableId table,
                      std::shared_ptr<History>& history, Version version) {
  CatchUp steps(node, store, table, history, version);
  if (!steps.done()) co_await steps.from_disk();
  if (!steps.done()) co_await steps.from_zookeeper();
  // A version's record and its manifest may be on different nodes, so one fruitless round over the
  // peers proves nothing.
  for (int fruitless = 0; !steps.done() && fruitless < 2; ++fruitless) {
    const std::vector<Member> peers = other_members_live_first(node);
    for (const Member& peer : peers) {
      if (steps.done()) break;
      if (const bool grew = co_await steps.from_peer(peer); grew) fruitless = -1;
    }
  }
  if (steps.done()) co_return steps.is_saved();
  if (const auto& error = steps.too_new()) throw error->within("table " + table.hex());
  if (steps.is_unknown_to_zookeeper()) {
    fail(Code::not_found, "table {} has no version {}", table.hex(), raw(version));
  }
  fail(Code::unavailable,
       "the manifest of version {} of table {} is missing: no node that is up has it; start the "
       "nodes that `hh status` shows as down",
       raw(next(history->newest())), table.hex());
}

Packet serve_fetch(const MetadataStore& store, const Call<wire::FetchMetadata>& call) {
  const auto in = call.get();
  const auto table = decode_id<TableId>(in.getTable());
  const Metadata found = store.envelopes(table, Version{in.getFirst()}, Version{in.getLast()},
                                         decode_id<TransactionId>(in.getFirstTransaction()));
  return call.reply([&](wire::FetchMetadata::Reply::Builder out) {
    encode(found, out.initMetadata());
    out.setCheckpoint(raw(store.newest_checkpoint(table)));
  });
}

Packet serve_fetch(const Node& node, const Call<wire::FetchCheckpoint>& call) {
  constexpr std::uint64_t piece_bytes = 8 * mib;
  const auto in = call.get();
  const auto file = node.env.disk.open(
      node.folder.checkpoint(decode_id<TableId>(in.getTable()), Version{in.getVersion()}));
  const std::uint64_t size = file->size();
  const std::uint64_t offset = std::min(in.getOffset(), size);
  Packet reply = call.reply([&](auto out) { out.setSize(size); });
  reply.attachment.push_back(file->read({offset, std::min(piece_bytes, size - offset)}));
  return reply;
}

}  // namespace hh
