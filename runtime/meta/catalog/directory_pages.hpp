// How the directory is stored, in ZooKeeper and on each node's disk.
//
// It is far too large for one ZooKeeper record. So a small root lists pages, which never change.
// A change writes its pages under new names, and takes effect when the root is replaced. A node
// catches up by reading only the pages whose names it does not know.
#pragma once

#include "runtime/meta/access/directory.hpp"
#include "runtime/meta/catalog/catalog.hpp"
#include "runtime/meta/catalog/data_folder.hpp"

namespace hh {

using SealedPages = std::map<std::string, Bytes>;  // By name.

std::string page_path(const StoredPage& page);
Bytes seal_root(const Directory& directory);
Bytes seal_page(const Directory& directory, std::uint16_t number);
Directory unseal_root(const Bytes& envelope);  // It lacks the entries of its pages.

// Names the pages that `after` has to write, and gives them. Throws `invalid` if one is too large.
SealedPages write_pages(const Directory& before, Directory& after, std::uint32_t stamp,
                        bool may_use_reserve = false);

// Adds the entries of a root's pages, from `known` or `given`. It gives the pages that neither has,
// and no longer lists them.
std::vector<StoredPage> fill_in_pages(Directory& root, const Directory& known,
                                      const SealedPages& given);

// As ZooKeeper has it now; empty if there is none.
Future<Directory> fetch_directory(const Catalog& catalog, DirectoryRef known);
// `raced` if another change has come first; or, if `last_event` is given, a table's commit.
Future<Applied> replace_directory(const Catalog& catalog, const Directory& before,
                                  const Directory& after, const SealedPages& pages,
                                  std::optional<std::uint64_t> last_event);
// Their names; nothing if ZooKeeper does not even have their parent.
Future<std::optional<std::set<std::string>>> list_stored_pages(Coordination& zookeeper);
// Those whose node died before it could replace the root.
Future<> remove_stray_pages(Coordination& zookeeper, DirectoryRef directory);

// These block. One with a damaged file counts as none. `saved` are the pages that the disk has.
std::optional<Directory> saved_directory(const Env& env, const DataFolder& folder);
void save_directory(const Env& env, const DataFolder& folder, const Directory& directory,
                    const StoredPages& saved);

}  // namespace hh
