#include "runtime/meta/admin/directory_store.hpp"

#include "runtime/meta/access/tokens.hpp"
#include "runtime/meta/catalog/permissions.hpp"
#include "runtime/meta/catalog/witnesses.hpp"

namespace hh {
namespace {

constexpr Duration change_timeout = std::chrono::seconds(60);
constexpr Duration lease_wait = directory_lease + Duration(100);  // Clocks run at different rates.

bool adds_token_or_share(const DirectoryEdit& edit) {
  const auto* share = std::get_if<SetShare>(&edit);
  return std::holds_alternative<AddToken>(edit) || std::holds_alternative<AddUser>(edit) ||
         (share != nullptr && share->shared);
}

}  // namespace

Future<> DirectoryStore::open(std::string admin_token) {
  auto saved =
      co_await run_on(node_.env.reading, [&] { return saved_directory(node_.env, node_.folder); });
  if (saved) {
    node_.access->saved_revision = saved->revision;
    node_.access->learn(std::move(*saved));
  }
  const DirectoryRef known = co_await read_directory(node_);
  // The local cluster's file is also the client's, which may hold any user's token.
  if (!admin_token.empty() && (!is_issued(admin_token) || known->users.empty())) {
    const Bearer no_one;
    const DirectoryEdit seed = SeedToken{token_digest(admin_token)};
    const DirectoryRef seeded = co_await commit(no_one, seed);
    // With no wait for their answers: they may be starting too.
    if (seeded->revision > known->revision) co_await push(seeded);
  } else if (known->users.empty()) {
    fail(Code::invalid, "the cluster has no user yet; set admin-token-file to found the first");
  }
  // A node with a full disk can still serve reads.
  const auto saving = save();
  co_await failure_of(saving);
}

Future<DirectoryRef> DirectoryStore::commit(const Bearer& caller, const DirectoryEdit& edit) {
  const auto turn = co_await changing_.acquire();
  Clock& clock = node_.env.clock;
  const Instant deadline = clock.now() + change_timeout;
  EditSetting setting{.caller = caller,
                      .node = node_.self.name,
                      .new_token_id = fmt::format("{:016x}", node_.env.random.next())};
  while (clock.now() < deadline) {
    const auto cluster = co_await node_.catalog.cluster();
    if (!cluster) fail(Code::unavailable, "ZooKeeper no longer has this cluster's records");
    setting.directory = co_await directory_as_of(node_, *cluster);
    if (needs_tables(edit)) setting.tables = co_await node_.catalog.tables(true);
    setting.now_ms = node_.time->now_ms();
    std::optional<Directory> after = edited(edit, setting);
    if (!after) co_return setting.directory;
    if (adds_token_or_share(edit))
      co_await node_.membership.require_upgraded_nodes("a new user, token or share");
    if (after->has_streams()) co_await node_.membership.require_upgraded_nodes("a topic or ingest");
    if (setting.directory->revision == cluster->directory_revision) {
      const auto replaced = node_.catalog.replace_directory(*cluster, *after);
      if (const auto lost = co_await failure_of(replaced))
        throw lost->within("the change may or may not have been made");
      if (replaced.take() == Applied::yes) {
        node_.access->learn(*after);
        co_return std::make_shared<const Directory>(std::move(*after));
      }
    }
    co_await clock.sleep(Duration(node_.env.random.next() % 20));
  }
  fail(Code::busy, "other changes kept coming first");
}

// A node that enters the ring after this has read it, reads the directory after that.
Future<DirectoryStore::Pushes> DirectoryStore::push(DirectoryRef directory) {
  const ClusterView view = co_await node_.membership.refresh();
  const auto request = Message<wire::StoreDirectory>::build(
      [&](auto out) { encode(*directory, out.initDirectory()); });
  Pushes pushes;
  for (const Member& member : view.ring->everyone())
    pushes.push_back(node_.peers.call(member, request));
  co_return pushes;
}

// Also when nothing changed, as that may be the repeat of a change that did not get this far.
Future<DirectoryRef> DirectoryStore::change(Bearer caller, DirectoryEdit edit) {
  DirectoryRef directory = co_await commit(caller, edit);
  const Instant leases_end = node_.env.clock.now() + lease_wait;
  const Pushes pushes = co_await push(directory);
  std::size_t synced = 0;
  std::string cause;
  for (const auto& pushed : pushes) {
    if (const auto error = co_await failure_of(pushed)) {
      cause = error->what();
    } else {
      ++synced;
    }
  }
  notice_removals();
  const Instant safe =
      std::max(synced < pushes.size() ? leases_end : Instant(), removed_leases_end_);
  if (const Instant now = node_.env.clock.now(); now < safe)
    co_await node_.env.clock.sleep(std::chrono::ceil<Duration>(safe - now));
  if (synced < std::min(least_metadata_copies, pushes.size())) {
    fail(Code::unavailable,
         "the change is made, but too few nodes could store it for it to be safe from the loss of "
         "ZooKeeper's data ({})",
         cause);
  }
  co_return directory;
}

void DirectoryStore::notice_removals() {
  const auto ring = node_.membership.last_known().ring;
  if (std::exchange(removed_, ring->removed) != ring->removed)
    removed_leases_end_ = node_.env.clock.now() + lease_wait;
}

Future<> DirectoryStore::save() {
  notice_removals();
  const auto turn = co_await saving_.acquire();
  KnownAccess& access = *node_.access;
  const DirectoryRef directory = access.directory();
  const std::vector<AuditEntry> refusals = access.take_refusals();
  co_await run_on(node_.env.writing, [&] {
    log_.add_refusals(refusals);
    if (directory->revision <= access.saved_revision) return;
    log_.add_changes(*directory, access.saved_revision);
    save_directory(node_.env, node_.folder, *directory);
    access.saved_revision = directory->revision;
  });
}

Future<std::vector<AuditEntry>> DirectoryStore::read_audit(AuditQuery query) {
  const auto saving = save();
  co_await failure_of(saving);
  co_return co_await run_on(node_.env.reading, [&] { return log_.read(query); });
}

}  // namespace hh
