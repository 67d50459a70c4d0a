#include "runtime/meta/catalog/directory_pages.hpp"

#include "runtime/meta/access/directory_codec.hpp"
#include "runtime/meta/catalog/envelope.hpp"
#include "runtime/meta/catalog/membership.hpp"
#include "runtime/meta/catalog/metadata_store.hpp"
#include "runtime/meta/catalog/zookeeper_layout.hpp"

namespace hh {
namespace {

// ZooKeeper takes requests of just under 1 MiB. A full page must still be able to shrink, and to
// record the end of its runs.
constexpr std::size_t most_page_bytes = 900 * kib;
constexpr std::size_t most_growing_page_bytes = 768 * kib;
constexpr std::size_t most_page_bytes_a_request = 256 * kib;
constexpr std::size_t page_files_at_once = 64;

bool lists(const StoredPages& pages, const StoredPage& page) {
  const auto found = pages.find(page.number);
  return found != pages.end() && found->second == page;
}

std::set<std::string> names_of(const StoredPages& pages) {
  std::set<std::string> names;
  for (const StoredPage& page : pages | std::views::values) names.insert(page.name());
  return names;
}

void check_page_size(const Directory& before, std::uint16_t number, std::size_t bytes,
                     bool may_use_reserve) {
  if (bytes <= (may_use_reserve ? most_page_bytes : most_growing_page_bytes)) return;
  if (bytes <= most_page_bytes && bytes <= seal_page(before, number).size()) return;
  constexpr std::array kinds{"users and their roles", "tokens",
                             "projects, with their topics and ingests,", "shares",
                             "jobs and their runs"};
  fail(Code::invalid, "the cluster's {} are at their limit; remove some",
       kinds.at(number / pages_a_map));
}

// Writes all but the last few, which it gives, so that a small change takes one request.
Future<std::vector<Write>> stage_pages(Coordination& zookeeper, const SealedPages& pages) {
  std::vector<std::vector<Write>> requests(1);
  std::size_t bytes = 0;
  for (const auto& [name, envelope] : pages) {
    if (bytes > 0 && bytes + envelope.size() > most_page_bytes_a_request) {
      requests.emplace_back();
      bytes = 0;
    }
    requests.back().push_back({Write::Kind::create, "/pages/" + name, envelope});
    bytes += envelope.size() + kib;
  }
  if (bytes > most_page_bytes_a_request) requests.emplace_back();
  for (std::size_t i = 0; i + 1 < requests.size(); ++i) {
    if (const Applied made = co_await zookeeper.apply(requests[i]); made != Applied::yes)
      fail_records_gone();
  }
  co_return requests.back();
}

}  // namespace

std::string page_path(const StoredPage& page) { return "/pages/" + page.name(); }

Bytes seal_root(const Directory& directory) {
  return seal<schema::Directory>([&](auto out) { encode_root(directory, out); },
                                 directory.pages.empty() ? 1 : 2);
}

Bytes seal_page(const Directory& directory, std::uint16_t number) {
  return seal<schema::Directory>([&](auto out) { encode_page(directory, number, out); }, 2);
}

Directory unseal_root(const Bytes& envelope) {
  const auto message = unseal<schema::Directory>(envelope);
  return decode(message.get());
}

SealedPages write_pages(const Directory& before, Directory& after, std::uint32_t stamp,
                        bool may_use_reserve) {
  SealedPages sealed;
  for (std::uint16_t number = 0; number < directory_page_count; ++number) {
    if (is_empty_page(after, number)) {
      after.pages.erase(number);
    } else if (!before.pages.contains(number) || !is_same_page(before, after, number)) {
      const StoredPage& page = after.pages[number] = {number, stamp, after.revision};
      const Bytes& envelope = sealed[page.name()] = seal_page(after, number);
      check_page_size(before, number, envelope.size(), may_use_reserve);
    }
  }
  return sealed;
}

std::vector<StoredPage> fill_in_pages(Directory& root, const Directory& known,
                                      const SealedPages& given) {
  std::vector<StoredPage> lacking;
  for (const auto& [number, page] : root.pages) {
    if (lists(known.pages, page)) {
      share_page(known, number, root);
    } else if (const auto found = given.find(page.name()); found != given.end()) {
      const auto message = unseal<schema::Directory>(found->second);
      add_entries(message.get(), root);
    } else {
      lacking.push_back(page);
    }
  }
  for (const StoredPage& page : lacking) root.pages.erase(page.number);
  return lacking;
}

Future<Directory> fetch_directory(const Catalog& catalog, DirectoryRef known) {
  Coordination& zookeeper = catalog.zookeeper();
  // A page goes when a later change replaces it. The next round then needs only that change's.
  for (std::uint64_t tried = 0;;) {
    const auto synced = zookeeper.sync();
    const auto record = co_await zookeeper.get("/directory");
    co_await synced;
    if (!record) co_return Directory{};
    Directory directory = unseal_root(record->data);
    if (std::exchange(tried, directory.revision) == directory.revision)
      fail(Code::corrupt, "ZooKeeper lacks some of its users or projects; {}", recovery_remedy);

    std::map<std::string, Future<std::optional<Record>>> reads;
    for (const StoredPage& page : directory.pages | std::views::values) {
      if (!lists(known->pages, page)) reads.emplace(page.name(), zookeeper.get(page_path(page)));
    }
    SealedPages fetched;
    for (const auto& [name, read] : reads) {
      if (const auto page = co_await read) fetched[name] = page->data;
    }
    if (fill_in_pages(directory, *known, fetched).empty()) co_return directory;
    known = std::make_shared<Directory>(std::move(directory));
  }
}

Future<Applied> replace_directory(const Catalog& catalog, const Directory& before,
                                  const Directory& after, const SealedPages& pages,
                                  std::optional<std::uint64_t> last_event) {
  Coordination& zookeeper = catalog.zookeeper();
  if (before.pages.empty() && !pages.empty()) {
    const std::vector<Write> parent{{Write::Kind::create, "/pages"}};
    co_await zookeeper.apply(parent);
  }
  std::vector<Write> writes = co_await stage_pages(zookeeper, pages);
  const std::size_t staged = pages.size() - writes.size();
  for (const StoredPage& page : before.pages | std::views::values) {
    if (!lists(after.pages, page)) writes.push_back({Write::Kind::remove, page_path(page)});
  }
  writes.push_back({before.revision == 0 ? Write::Kind::create : Write::Kind::set, "/directory",
                    seal_root(after)});
  writes.emplace_back();
  // Tables' commits change the cluster record too, and must not make a large change start again.
  for (int race = 0; race < 20; ++race) {
    const auto root = zookeeper.get("/directory");
    auto cluster = co_await catalog.cluster();
    if (!cluster) fail_records_gone();
    // `before` may have been pushed to this node, and so have passed no check of the format.
    if (const auto stored = co_await root) unseal_root(stored->data);
    if (std::exchange(cluster->directory_revision, after.revision) != before.revision ||
        cluster->last_event != last_event.value_or(cluster->last_event))
      break;
    writes.back() = unless_changed(*cluster);
    if (const Applied made = co_await zookeeper.apply(writes); made == Applied::yes) co_return made;
  }
  std::vector<Write> removals;
  for (const std::string& name : pages | std::views::keys | std::views::take(staged))
    removals.push_back({Write::Kind::remove, "/pages/" + name});
  if (!removals.empty()) co_await zookeeper.apply(removals);
  co_return Applied::raced;
}

Future<std::optional<std::set<std::string>>> list_stored_pages(Coordination& zookeeper) {
  if (const auto parent = co_await zookeeper.get("/pages"); !parent) co_return std::nullopt;
  const std::vector<std::string> names = co_await zookeeper.children("/pages");
  co_return std::set(names.begin(), names.end());
}

Future<> remove_stray_pages(Coordination& zookeeper, DirectoryRef directory) {
  const auto stored = co_await list_stored_pages(zookeeper);
  if (!stored) co_return;
  const std::set<std::string> listed = names_of(directory->pages);
  std::vector<Future<Applied>> removals;
  for (const std::string& name : *stored) {
    // One of a later revision may belong to a change that is being made.
    if (!listed.contains(name) && std::strtoull(name.c_str(), nullptr, 10) <= directory->revision)
      removals.push_back(zookeeper.apply({{Write::Kind::remove, "/pages/" + name}}));
  }
  co_await all_of(std::move(removals));
}

std::optional<Directory> saved_directory(const Env& env, const DataFolder& folder) {
  auto directory = read_unless_damaged(env.disk, folder.directory(), unseal_root);
  if (!directory) return std::nullopt;
  Bytes (*const sound)(const Bytes&) = [](const Bytes& envelope) {
    unseal<schema::Directory>(envelope);
    return envelope;
  };
  SealedPages pages;
  for (const std::string& name : names_of(directory->pages)) {
    if (auto page = read_unless_damaged(env.disk, folder.directory_pages() + "/" + name, sound))
      pages[name] = std::move(*page);
  }
  if (!fill_in_pages(*directory, {}, pages).empty()) return std::nullopt;
  return directory;
}

void save_directory(const Env& env, const DataFolder& folder, const Directory& directory,
                    const StoredPages& saved) {
  const std::string parent = folder.directory_pages();
  env.disk.make_folders(parent);
  std::vector<std::shared_ptr<File>> unsynced;
  const auto sync_files = [&] {
    for (const auto& file : std::exchange(unsynced, {})) file->sync();
  };
  for (const auto& [number, page] : directory.pages) {
    if (lists(saved, page)) continue;
    const std::string path = parent + "/" + page.name();
    env.disk.remove(path);
    const auto& file = unsynced.emplace_back(env.disk.create(path));
    file->write(0, seal_page(directory, number).view());
    file->start_sync();
    if (unsynced.size() == page_files_at_once) sync_files();
  }
  sync_files();
  saved.empty() ? sync_folders(env.disk, folder, parent) : env.disk.sync_folder(parent);
  write_whole(env, folder, folder.directory(), seal_root(directory));
  env.disk.sync_folder(folder.root);

  const std::set<std::string> listed = names_of(directory.pages);
  for (const std::string& name : env.disk.list(parent)) {
    if (!listed.contains(name)) env.disk.remove(fmt::format("{}/{}", parent, name));
  }
}

}  // namespace hh
