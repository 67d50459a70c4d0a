#include "runtime/meta/admin/directory_store.hpp"

#include "runtime/meta/access/directory_codec.hpp"
#include "runtime/meta/access/tokens.hpp"
#include "runtime/meta/admin/user_edits.hpp"
#include "runtime/meta/catalog/directory_pages.hpp"
#include "runtime/meta/catalog/permissions.hpp"
#include "runtime/meta/catalog/witnesses.hpp"
#include "runtime/meta/catalog/zookeeper_layout.hpp"

namespace hh {
namespace {

constexpr Duration change_timeout = std::chrono::seconds(60);
constexpr Duration lease_wait = directory_lease + Duration(100);  // Clocks run at different rates.
constexpr std::size_t most_pushed_page_bytes = 384 * kib;

}  // namespace

Future<> DirectoryStore::open(std::string admin_token) {
  auto saved =
      co_await run_on(node_.env.reading, [&] { return saved_directory(node_.env, node_.folder); });
  if (saved) {
    node_.access->saved_revision = saved->revision;
    saved_pages_ = saved->pages;
    node_.access->learn(std::move(*saved));
  }
  const DirectoryRef known = co_await read_directory(node_);
  // The local cluster's file is also the client's, which may hold any user's token.
  if (!admin_token.empty() && (!is_issued(admin_token) || known->users.empty())) {
    const Bearer no_one;
    const DirectoryEdit seed{[&](Draft& draft) { seed_token(draft, token_digest(admin_token)); }};
    const DirectoryRef seeded = co_await commit(no_one, seed);
    // With no wait for their answers: they may be starting too.
    if (seeded->revision > known->revision) co_await push(seeded);
  } else if (known->users.empty()) {
    fail(Code::invalid, "the cluster has no user yet; set admin-token-file to found the first");
  }
  co_await remove_stray_pages(node_.catalog.zookeeper(), known);
  // A node with a full disk can still serve reads.
  const auto saving = save();
  co_await failure_of(saving);
}

Future<DirectoryRef> DirectoryStore::commit(const Bearer& caller, const DirectoryEdit& edit) {
  const auto turn = co_await changing_.acquire();
  Clock& clock = node_.env.clock;
  const Instant deadline = clock.now() + change_timeout;
  EditSetting setting{.caller = caller, .node = node_.self.name};
  while (clock.now() < deadline) {
    const auto cluster = co_await node_.catalog.cluster();
    if (!cluster) fail_records_gone();
    setting.cluster = cluster->id;
    setting.last_event = cluster->last_event;
    setting.directory = co_await directory_as_of(node_, *cluster);
    if (edit.needs_tables) setting.tables = co_await node_.catalog.tables(true);
    setting.now_ms = node_.time->now_ms();
    setting.random = node_.env.random.next();
    if (DirectoryRef made = co_await try_to_commit(setting, edit)) co_return made;
    co_await clock.sleep(Duration(node_.env.random.next() % 20));
  }
  fail(Code::busy, "other changes kept coming first");
}

// Null if another change has come first.
Future<DirectoryRef> DirectoryStore::try_to_commit(const EditSetting& setting,
                                                   const DirectoryEdit& edit) {
  const auto draft = std::make_unique<Draft>(setting);
  edit.apply(*draft);
  if (!draft->finish()) co_return setting.directory;

  // While a node of 0.1.0 is up, the directory stays in one record, so that tokens can be revoked.
  bool has_pages = !draft->before.pages.empty();
  if (!has_pages) {
    const auto checked = node_.membership.require_upgraded_nodes(draft->new_to_old_nodes);
    const auto old_node = co_await failure_of(checked);
    if (old_node && !draft->new_to_old_nodes.empty()) throw Error(*old_node);
    has_pages = !old_node;
  }
  SealedPages pages;
  if (has_pages)
    pages = write_pages(draft->before, draft->after, static_cast<std::uint32_t>(setting.random),
                        draft->may_use_reserve);
  // A project must not be removed just after a table has been made in it.
  const auto last_event = edit.needs_tables ? std::optional(setting.last_event) : std::nullopt;
  const auto replaced =
      replace_directory(node_.catalog, draft->before, draft->after, pages, last_event);
  if (const auto lost = co_await failure_of(replaced))
    throw lost->within("the change may or may not have been made");
  if (replaced.take() != Applied::yes) co_return nullptr;
  node_.access->learn(draft->after);
  co_return std::make_shared<const Directory>(std::move(draft->after));
}

// A node that enters the ring after this has read it, reads the directory after that.
Future<DirectoryStore::Pushes> DirectoryStore::push(DirectoryRef directory) {
  const ClusterView view = co_await node_.membership.refresh();
  SealedPages pages;
  for (std::size_t bytes = 0; const auto& [number, page] : directory->pages) {
    if (page.revision != directory->revision) continue;
    const Bytes envelope = seal_page(*directory, number);
    bytes += envelope.size();
    if (bytes > most_pushed_page_bytes) break;
    pages[page.name()] = envelope;
  }
  const auto request = Message<wire::StoreDirectory>::build([&](auto out) {
    encode_root(*directory, out.initDirectory());
    auto list = out.initPages(pages.size());
    for (unsigned i = 0; const auto& [name, envelope] : pages) {
      list[i].setName(name);
      list[i++].setEnvelope(as_data(envelope.view()));
    }
  });
  Pushes pushes;
  for (const Member& member : view.ring->everyone())
    pushes.emplace(member.id, node_.peers.call(member, request));
  co_return pushes;
}

// Also when nothing changed, as that may be the repeat of a change that did not get this far.
Future<DirectoryRef> DirectoryStore::change(Bearer caller, DirectoryEdit edit) {
  DirectoryRef directory = co_await commit(caller, edit);
  const Instant leases_end = node_.env.clock.now() + lease_wait;
  const Pushes pushes = co_await push(directory);
  std::size_t synced = 0;
  std::string cause = "the others are down";
  const std::set<NodeId> live = node_.membership.last_known().live;
  for (const auto& [id, pushed] : pushes) {
    if (edit.only_grants && !live.contains(id)) continue;
    if (const auto error = co_await failure_of(pushed)) {
      cause = error->what();
    } else {
      ++synced;
    }
  }
  notice_removals();
  const Instant safe =
      std::max(synced < pushes.size() ? leases_end : Instant(), removed_leases_end_);
  if (const Instant now = node_.env.clock.now(); now < safe && !edit.only_grants)
    co_await node_.env.clock.sleep(std::chrono::ceil<Duration>(safe - now));
  if (synced < std::min(least_metadata_copies, pushes.size())) {
    fail(Code::unavailable,
         "the change is made, but too few nodes could store it for it to be safe from the loss of "
         "ZooKeeper's data ({})",
         cause);
  }
  co_return directory;
}

Future<> DirectoryStore::accept(Call<wire::StoreDirectory> push) {
  Directory directory = decode(push.get().getDirectory());
  SealedPages given;
  for (const auto page : push.get().getPages())
    given[text_of(page.getName())] = Bytes::copy_of(view_of(page.getEnvelope()));
  const DirectoryRef known = node_.access->directory();
  if (directory.revision > known->revision) {
    const std::uint64_t pushed = directory.revision;
    if (!fill_in_pages(directory, *known, given).empty())
      directory = co_await fetch_directory(node_.catalog, known);
    if (directory.revision < pushed) fail(Code::unavailable, "ZooKeeper lacks that change");
    node_.access->learn(std::move(directory));
  }
  co_await save();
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
    save_directory(node_.env, node_.folder, *directory, saved_pages_);
    saved_pages_ = directory->pages;
    access.saved_revision = directory->revision;
  });
}

Future<std::vector<AuditEntry>> DirectoryStore::read_audit(AuditQuery query) {
  const auto saving = save();
  co_await failure_of(saving);
  co_return co_await run_on(node_.env.reading, [&] { return log_.read(query); });
}

}  // namespace hh
