#include "runtime/meta/catalog/recovery.hpp"

#include <algorithm>

#include "runtime/base/text.hpp"
#include "runtime/meta/catalog/directory_pages.hpp"
#include "runtime/meta/catalog/envelope.hpp"
#include "runtime/meta/catalog/metadata_store.hpp"
#include "runtime/meta/catalog/zookeeper_layout.hpp"

namespace hh {
namespace {

constexpr std::size_t bytes_a_request = 256 * kib;

// What one folder has to tell.
struct Testimony {
  std::optional<Ring> ring;
  std::optional<Directory> directory;
  std::vector<TableHead> heads;
  std::vector<Commit> recent;         // All that may belong in the event log.
  std::map<TableId, Version> listed;  // The newest with a file, readable or not.
};

Testimony read_testimony(const Env& env, const DataFolder& folder) {
  const MetadataStore store(env, folder);
  const std::vector<Commit> newest = store.newest_commits();
  std::uint64_t last_event = 0;
  for (const Commit& commit : newest) last_event = std::max(last_event, commit.event);

  Testimony testimony{saved_ring(env, folder), saved_directory(env, folder)};
  for (const auto table : list_ids<TableId>(env.disk, folder.tables())) {
    if (const auto versions = store.versions(table); !versions.empty())
      testimony.listed[table] = versions.front();
  }
  for (const Commit& current : newest) {
    // As many as a head can carry, since any of them may be on too few nodes.
    TableHead head;
    for (const Version version : store.versions(current.table)) {
      const auto commit = store.commit(current.table, version);
      if (!commit) continue;
      const bool in_head = raw(version) + max_head_commits > raw(current.version);
      if (!in_head && commit->event + events_kept <= last_event) break;
      if (in_head) head.commits.insert(head.commits.begin(), *commit);
      testimony.recent.push_back(*commit);
    }
    if (!head.commits.empty()) testimony.heads.push_back(std::move(head));
  }
  return testimony;
}

class Recovery {
 public:
  Recovery(Coordination& zookeeper, Identity identity)
      : zookeeper_(zookeeper), catalog_(zookeeper), identity_(identity) {}

  // Reads all that there is, and leaves ZooKeeper as it was unless it is empty.
  Future<> read() {
    auto cluster = co_await catalog_.cluster();
    if (!cluster) {
      const std::vector<Write> marker{{Write::Kind::create, "/recovery", sealed_marker()}};
      co_await catalog_.create_cluster(identity_.cluster, marker);
      cluster = co_await catalog_.cluster();
    }
    if (!cluster || cluster->id != identity_.cluster) {
      fail(
          Code::conflict,
          "ZooKeeper holds another cluster; check the zookeeper and zookeeper-root settings. If it "
          "was founded by mistake, stop its nodes, and empty both their folders and ZooKeeper");
    }
    last_event_ = cluster->last_event;
    if (const auto marker = co_await zookeeper_.get("/recovery")) take_marker(*marker);
    if (const auto live = co_await zookeeper_.children("/live"); !live.empty()) {
      fail(Code::unavailable,
           "ZooKeeper lists {} of the nodes as running; stop them all, and wait for their sessions "
           "to time out",
           live.size());
    }
    if (const auto ring = co_await zookeeper_.get("/ring")) ring_ = unseal_ring(ring->data);
    if (const auto root = co_await zookeeper_.get("/directory"))
      directory_revision_ = unseal_root(root->data).revision;
    stored_pages_ = co_await list_stored_pages(zookeeper_);
    const std::vector<Commit> tables = co_await catalog_.tables(true);
    for (const Commit& table : tables) tables_[table.table] = table;

    const auto events = co_await read_children(zookeeper_, "/events");
    for (const auto& [path, envelope] : events) {
      const Commit commit = unseal_commit(envelope);
      events_[commit.event] = commit;
    }
    names_ = co_await read_children(zookeeper_, "/names");
    // They are about to be replaced, which a newer release's must not be.
    for (const auto& [path, envelope] : names_) unseal<schema::NameEntry>(envelope);
  }

  void check_same_history(const Testimony& testimony) const {
    std::map<std::pair<TableId, Version>, TransactionId> known;
    for (const auto& [event, commit] : events_)
      known[{commit.table, commit.version}] = commit.transaction;
    for (const auto& [id, commit] : tables_) known[{id, commit.version}] = commit.transaction;
    for (const Commit& commit : testimony.recent) {
      const auto version = known.find({commit.table, commit.version});
      const auto event = events_.find(commit.event);
      if ((version == known.end() || version->second == commit.transaction) &&
          (event == events_.end() || !event->second.table ||
           event->second.transaction == commit.transaction)) {
        continue;
      }
      fail(Code::conflict,
           "other nodes have committed something else in place of version {} of {}, so the cluster "
           "has two histories; nothing was changed. Keep a copy of this data folder, and recover "
           "without the nodes of one side",
           raw(commit.version), in_quotes(commit.name.full()));
    }
  }

  void merge(const Testimony& testimony) {
    if (testimony.ring && (!ring_ || testimony.ring->revision > ring_->revision)) {
      store("/ring", seal(*testimony.ring), ring_.has_value());
      ring_ = testimony.ring;
    }
    if (testimony.directory && testimony.directory->revision > directory_revision_) {
      if (!stored_pages_) store("/pages", {}, false);
      for (const auto& [number, page] : testimony.directory->pages) {
        if (stored_pages_ && stored_pages_->contains(page.name())) continue;
        store(page_path(page), seal_page(*testimony.directory, number), false);
      }
      store("/directory", seal_root(*testimony.directory), directory_revision_ > 0);
      directory_revision_ = testimony.directory->revision;
    }
    for (const TableHead& head : testimony.heads) {
      const Commit& current = head.current();
      const auto held = tables_.find(current.table);
      if (held != tables_.end() && held->second.version >= current.version) continue;
      store(head_path(current.table), seal_head(head), held != tables_.end());
      tables_[current.table] = current;
    }
    for (const auto& [id, table] : tables_) last_event_ = std::max(last_event_, table.event);
    for (const Commit& commit : testimony.recent) {
      const auto held = events_.find(commit.event);
      if (!is_in_log(commit.event) || (held != events_.end() && held->second.table)) continue;
      store(event_path(commit.event), seal(commit), held != events_.end());
      events_[commit.event] = commit;
    }
  }

  RecoveryProgress take_stock(const Testimony& testimony, const DataFolder& folder,
                              const std::vector<std::string>& without) {
    RecoveryProgress progress;
    // Going on without such a commit would make leftovers of its parts.
    for (const auto& [table, version] : testimony.listed) {
      if (!tables_.contains(table) || tables_.at(table).version < version) {
        progress.unreadable.push_back(folder.commit(table, version));
      }
    }
    sound_ = progress.unreadable.empty();
    if (!without.empty()) without_ = {without.begin(), without.end()};
    for (const Member& member : ring_.value_or(Ring{}).everyone()) {
      if (member.id == identity_.node || heard_.contains(member.id)) continue;
      (without_.contains(member.name) ? progress.without : progress.waiting_for)
          .push_back(member.name);
    }
    progress.tables = std::ranges::count_if(
        tables_, [](const auto& table) { return !table.second.is_dropped(); });
    progress.done = sound_ && ring_ && progress.waiting_for.empty();
    return progress;
  }

  // Derives the records that follow from the heads.
  void complete() {
    store("/cluster", seal_cluster({identity_.cluster, last_event_, 0, directory_revision_}), true);
    for (const auto& [event, commit] : events_) {
      if (!is_in_log(event)) writes_.push_back({Write::Kind::remove, event_path(event)});
    }
    // A commit that reached no node was never acknowledged. An entry with no table stands for it.
    for (std::uint64_t event = last_event_; event > 0 && is_in_log(event); --event) {
      if (!events_.contains(event)) store(event_path(event), seal(Commit{.event = event}), false);
    }
    std::map<std::string, Commit> named;
    for (const auto& [id, table] : tables_) {
      Commit& latest = named[name_path(table.name)];
      // A dropped table can be purged after another has taken its name.
      const auto rank = [](const Commit& c) { return std::pair(!c.is_dropped(), c.event); };
      if (!latest.table || rank(table) > rank(latest)) latest = table;
    }
    for (const auto& [path, table] : named)
      store(path, seal_name_entry(table.table), names_.contains(path));
  }

  // Each request also rewrites the marker, so two nodes cannot merge at once.
  Future<> write(bool completed) {
    for (auto next = writes_.begin(); next != writes_.end();) {
      std::vector<Write> request{marker_write()};
      for (std::size_t bytes = 0; next != writes_.end(); ++next) {
        bytes += next->data.size() + kib;
        if (bytes > bytes_a_request && request.size() > 1) break;
        request.push_back(*next);
      }
      co_await apply(request);
    }
    if (sound_) heard_.insert(identity_.node);
    std::vector<Write> last{marker_write()};
    if (completed) last.push_back({Write::Kind::remove, "/recovery"});
    co_await apply(last);
  }

 private:
  bool is_in_log(std::uint64_t event) const { return event + events_kept > last_event_; }

  void store(std::string path, Bytes data, bool exists) {
    writes_.push_back(
        {exists ? Write::Kind::set : Write::Kind::create, std::move(path), std::move(data)});
  }

  void take_marker(const Record& record) {
    marker_revision_ = record.revision;
    const auto marker = unseal<schema::Recovery>(record.data);
    for (const auto id : marker.get().getHeard()) heard_.insert(decode_id<NodeId>(id));
    for (const auto name : marker.get().getWithout()) without_.insert(text_of(name));
  }

  Bytes sealed_marker() const {
    return seal<schema::Recovery>([&](schema::Recovery::Builder out) {
      encode_all(std::vector(heard_.begin(), heard_.end()), out.initHeard(heard_.size()));
      auto names = out.initWithout(without_.size());
      unsigned i = 0;
      for (const std::string& name : without_) names.set(i++, name);
    });
  }

  Write marker_write() const {
    if (!marker_revision_) return {Write::Kind::create, "/recovery", sealed_marker()};
    return {Write::Kind::set, "/recovery", sealed_marker(), *marker_revision_};
  }

  Future<> apply(const std::vector<Write>& request) {
    if (const Applied made = co_await zookeeper_.apply(request); made != Applied::yes) {
      fail(Code::unavailable, "another node is being recovered at this moment; try again");
    }
    marker_revision_ = marker_revision_.value_or(-1) + 1;
  }

  Coordination& zookeeper_;
  const Catalog catalog_;
  const Identity identity_;

  std::optional<std::int32_t> marker_revision_;
  std::set<NodeId> heard_;
  std::set<std::string> without_;
  bool sound_ = false;  // This node has told all that it knows.
  std::optional<Ring> ring_;
  std::uint64_t last_event_ = 0;
  std::uint64_t directory_revision_ = 0;
  std::optional<std::set<std::string>> stored_pages_;
  std::map<TableId, Commit> tables_;
  std::map<std::uint64_t, Commit> events_;
  std::map<std::string, Bytes> names_;
  std::vector<Write> writes_;
};

}  // namespace

Future<RecoveryProgress> recover_from(const Env& env, DataFolder folder, Identity identity,
                                      Coordination& zookeeper, std::vector<std::string> without) {
  if (!identity.cluster) {
    fail(Code::invalid,
         "{} belongs to no cluster; recover the other nodes with --without and this node's name",
         folder.root);
  }
  const Testimony testimony =
      co_await run_on(env.reading, [&] { return read_testimony(env, folder); });
  Recovery recovery(zookeeper, identity);
  co_await recovery.read();
  recovery.check_same_history(testimony);
  recovery.merge(testimony);
  const RecoveryProgress progress = recovery.take_stock(testimony, folder, without);
  if (progress.done) recovery.complete();
  co_await recovery.write(progress.done);
  co_return progress;
}

}  // namespace hh
