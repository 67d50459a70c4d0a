#include "runtime/client/transfer/cluster_backup.hpp"

#include "runtime/base/checksum.hpp"
#include "runtime/base/text.hpp"
#include "runtime/client/transfer/export_folder.hpp"
#include "runtime/client/transfer/export_target.hpp"
#include "runtime/client/transfer/held_image.hpp"
#include "runtime/meta/catalog/data_folder.hpp"
#include "runtime/model/types/times.hpp"
#include "runtime/net/http/percent.hpp"

namespace hh {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr int backup_format = 1;
constexpr int most_backup_rounds = 10;
constexpr const char* contents_file = "backup.json";
constexpr const char* access_file = "access";
constexpr const char* unfinished_folder = "unfinished";
constexpr const char* interrupted_folder = "interrupted";

// A client that acts as an owner of every project, for as long as it lives.
class BackupClient {
 public:
  explicit BackupClient(ClusterAddress address) : admin_(with_token(address, address.token)) {
    token_ = admin_.change("/v1/tokens", {{"backup", true}, {"label", "backup"}});
    client_.emplace(with_token(std::move(address), token_.at("secret")));
  }
  BackupClient(const BackupClient&) = delete;
  BackupClient& operator=(const BackupClient&) = delete;
  ~BackupClient() {
    try {
      admin_.remove("/v1/tokens/" + token_.at("id").get<std::string>());
    } catch (...) {  // NOLINT(bugprone-empty-catch): it expires, and no one else has its secret.
    }
  }

  ClusterClient& cluster() { return client_.value(); }

  // Those that are not dropped, each by the name of its folder in a backup.
  std::map<std::string, json> tables() {
    std::map<std::string, json> found;
    for (const json& project : cluster().get("/v1/projects")) {
      const std::string name = project.at("name");
      const json state = cluster().get("/v1/projects/" + http::percent_encode(name) + "/state");
      if (!state.at("sources").empty()) replicated_project = name;
      for (const json& table : state.at("tables")) {
        if (table.at("dropped") == false) found[table.at("lineage")] = table;
      }
    }
    return found;
  }

  std::string replicated_project;  // One that tables() found to have a source, if any.

 private:
  static ClusterAddress with_token(ClusterAddress address, std::string token) {
    address.token = std::move(token);
    address.project.clear();
    return address;
  }

  ClusterClient admin_;
  json token_;
  std::optional<ClusterClient> client_;
};

json read_contents(const fs::path& backup) {
  const auto text = read_whole(*posix_disk(), backup / contents_file);
  const json file = json::parse(text ? text->view() : "", nullptr, false);
  const json contents = file.is_object() ? file.value("contents", json()) : json();
  if (!contents.is_object() || file.value("sha256", json()) != sha256_hex(contents.dump()))
    fail(Code::invalid, "{} is damaged; copy the backup again", (backup / contents_file).string());
  if (contents.at("format") > backup_format)
    fail(Code::unsupported, "{} is from a newer version; upgrade this program", backup.string());
  return contents;
}

// People rename backups, so it goes by the time in each. A damaged one might be the newest.
std::optional<fs::path> newest_backup_in(const fs::path& folder, bool bears_damage) {
  std::map<std::string, fs::path> by_time;
  for (const std::string& name : posix_disk()->list(folder)) {
    if (name == unfinished_folder || name == interrupted_folder ||
        !fs::exists(folder / name / contents_file))
      continue;
    try {
      by_time[read_contents(folder / name).at("time")] = folder / name;
    } catch (const Error& error) {
      if (!bears_damage)
        throw Error(error.code(), std::string(error.what()) + ", or name another backup");
    }
  }
  if (by_time.empty()) return std::nullopt;
  return by_time.rbegin()->second;
}

void write_durably(const fs::path& path, std::string_view bytes) {
  const auto file = posix_disk()->create(path);
  file->write(0, bytes);
  file->sync();
}

// Gives the backups from which parts can be taken.
std::vector<fs::path> begin_backup(const fs::path& backups) {
  if (fs::exists(backups / contents_file))
    fail(Code::invalid, "{} is one backup; give the folder that it is in", backups.string());
  std::vector<fs::path> earlier{backups / interrupted_folder};
  if (const auto last = newest_backup_in(backups, true)) earlier.insert(earlier.begin(), *last);
  for (const fs::path& own : {backups / unfinished_folder, backups / interrupted_folder}) {
    if (fs::exists(own) && !fs::is_empty(own) && !fs::is_directory(own / "tables"))
      fail(Code::invalid, "{} is not a backup's, and is in the way", own.string());
  }
  if (fs::exists(backups / unfinished_folder)) {
    fs::remove_all(backups / interrupted_folder);
    fs::rename(backups / unfinished_folder, backups / interrupted_folder);
  }
  fs::create_directory(backups / unfinished_folder);
  // It gets every row, and the hashes of passwords.
  fs::permissions(backups / unfinished_folder, fs::perms::owner_all);
  fs::create_directory(backups / unfinished_folder / "tables");
  return earlier;
}

class TableSaver {
 public:
  TableSaver(BackupClient& client, fs::path folder, std::vector<fs::path> earlier,
             TellProgress tell)
      : client_(client),
        folder_(std::move(folder)),
        earlier_(std::move(earlier)),
        tell_(std::move(tell)) {}

  // Tables may be made, renamed and dropped meanwhile. It ends when it has all that it last listed.
  json save_all(BackupSummary& summary) {
    for (int round = 1;; ++round) {
      const std::map<std::string, json> tables = client_.tables();
      bool has_all = true;
      for (const auto& [lineage, table] : tables) {
        if (saved_.contains(lineage) && saved_[lineage].at("name") == table.at("name")) continue;
        has_all &= try_to_save(lineage, table, summary);
      }
      if (!has_all && round < most_backup_rounds) continue;
      if (!has_all) fail(Code::busy, "tables kept being renamed or dropped; run it again");
      json listed = json::array();
      for (const auto& [lineage, table] : saved_) {
        tables.contains(lineage) ? listed.push_back(table)
                                 : void(fs::remove_all(folder_ / "tables" / lineage));
      }
      return listed;
    }
  }

 private:
  bool try_to_save(const std::string& lineage, const json& table, BackupSummary& summary) {
    const fs::path own = fs::path("tables") / TableId::parse(lineage).hex();
    std::vector<fs::path> others;
    others.reserve(earlier_.size());
    for (const fs::path& backup : earlier_) others.push_back(backup / own);
    const std::string name = table.at("name");
    saved_.erase(lineage);
    fs::remove_all(folder_ / own);
    try {
      const HeldImage held(client_.cluster(), name, {});
      if (held.image().lineage.hex() != lineage) return false;
      const std::uint64_t copied = write_export(folder_ / own, held.image(),
                                                std::bind_front(&HeldImage::read, &held), others);
      summary.copied_bytes += copied;
      saved_[lineage] = {{"name", name},
                         {"lineage", lineage},
                         {"role", table.at("role")},
                         {"event", held.image().event},
                         {"bytes", total_bytes(held.image().parts)}};
      if (copied > 0) tell_(fmt::format("{}: copied {}", name, format_size(copied)));
      return true;
    } catch (const Error& error) {
      if (error.code() != Code::not_found) throw error.within("table " + in_quotes(name));
      return false;
    }
  }

  BackupClient& client_;
  const fs::path folder_;
  const std::vector<fs::path> earlier_;
  const TellProgress tell_;
  std::map<std::string, json> saved_;  // By lineage.
};

void count_tables(const json& tables, BackupSummary& summary) {
  for (const json& table : tables) {
    summary.tables += TableName::parse(table.at("name").get<std::string>()).holds_files() ? 0 : 1;
    summary.bytes += table.at("bytes").get<std::uint64_t>();
  }
}

// True if an earlier call has got as far as promoting tables, after which people may be using them.
bool check_can_restore(const std::map<std::string, json>& present, const json& tables) {
  bool has_promoted = false;
  for (const auto& [lineage, table] : present) {
    const auto is_it = [&lineage = lineage, &table = table](const json& each) {
      return each.at("lineage") == lineage &&
             (table.at("role") != "replica" || each.at("event") == table.at("event"));
    };
    if (std::ranges::none_of(tables, is_it)) {
      fail(Code::conflict,
           "the cluster has the table {}, and a backup is restored only into a new cluster; `hh "
           "import` takes single tables from the backup's folder 'tables'",
           in_quotes(table.at("name").get<std::string>()));
    }
    has_promoted |= table.at("role") != "replica";
  }
  const auto waits = [&](const json& table) {
    const auto here = present.find(table.at("lineage"));
    return table.at("role") == "primary" && here != present.end() &&
           here->second.at("role") == "replica";
  };
  if (has_promoted && (present.size() < tables.size() || std::ranges::none_of(tables, waits))) {
    fail(Code::conflict,
         "the cluster has this backup's tables already, and a backup is restored only into a new "
         "cluster; `hh import` takes single tables from the backup's folder 'tables'");
  }
  return has_promoted;
}

ExportFolders export_of(const fs::path& backup, const json& table) {
  const std::string lineage = TableId::parse(table.at("lineage").get<std::string>()).hex();
  return ExportFolders({backup / "tables" / lineage});
}

// The nodes check too, but only when a table's turn has come, which may be hours later.
void check_enough_nodes(ClusterClient& cluster, const fs::path& backup, const json& tables) {
  const std::size_t nodes = cluster.get("/v1/status").at("nodes").size();
  for (const json& table : tables) {
    const std::size_t keys = export_of(backup, table).image().layout.keys.size();
    if (keys <= nodes) continue;
    fail(Code::invalid,
         "table {} has {} keys, each with a copy, but the cluster has only {} node(s); add nodes",
         in_quotes(table.at("name").get<std::string>()), keys, nodes);
  }
}

SentImage restore_table(ClusterClient& cluster, const fs::path& backup, const json& table) {
  const std::string name = table.at("name");
  try {
    const ExportFolders exported = export_of(backup, table);
    return send_image(cluster, name, exported.image(), "replica",
                      std::bind_front(&ExportFolders::read, &exported));
  } catch (const Error& error) {
    throw error.within("table " + in_quotes(name));
  }
}

}  // namespace

BackupSummary back_up_cluster(const ClusterAddress& address, const fs::path& backups,
                              const TellProgress& tell) {
  BackupClient client(address);
  const http::Fd lock = lock_folder(backups, "backup");
  const fs::path folder = backups / unfinished_folder;
  BackupSummary summary;
  const json tables = TableSaver(client, folder, begin_backup(backups), tell).save_all(summary);
  count_tables(tables, summary);
  const std::string access = client.cluster().download("/v1/access", json::object(), 2 * gib);
  write_durably(folder / access_file, access);
  std::string time = format_time(std::chrono::system_clock::now().time_since_epoch() / Duration(1));
  const json contents{{"format", backup_format},
                      {"time", time},
                      {"access_sha256", sha256_hex(access)},
                      {"tables", tables}};
  write_durably(
      folder / contents_file,
      json{{"contents", contents}, {"sha256", sha256_hex(contents.dump())}}.dump(1) + "\n");
  std::ranges::replace(time, ':', '-');  // Which some file systems refuse.
  summary.folder = backups / time;
  const auto disk = posix_disk();
  disk->sync_folder(folder);
  disk->rename(folder, summary.folder);
  disk->sync_folder(backups);
  disk->sync_folder(backups / "..");
  disk->remove(backups / interrupted_folder);
  return summary;
}

// Tables come as replicas, which keeps their identity and lets no one write to them too early.
BackupSummary restore_cluster(const ClusterAddress& address, const fs::path& backup,
                              const TellProgress& tell) {
  check_local_folder(backup, "restore");
  BackupSummary summary{backup};
  if (!fs::exists(backup / contents_file)) {
    const auto found = newest_backup_in(backup, false);
    if (!found)
      fail(Code::invalid, "{} has no whole backup; `hh backup` makes one", backup.string());
    summary.folder = *found;
  }
  const json contents = read_contents(summary.folder);
  const json& tables = contents.at("tables");
  count_tables(tables, summary);
  const auto access = read_whole(*posix_disk(), summary.folder / access_file);
  if (!access || contents.at("access_sha256") != sha256_hex(access->view()))
    fail(Code::invalid, "{} is missing or damaged; copy the backup again",
         (summary.folder / access_file).string());

  BackupClient client(address);
  ClusterClient& cluster = client.cluster();
  const std::map<std::string, json> present = client.tables();
  if (!client.replicated_project.empty()) {
    fail(Code::conflict,
         "project {} is replicated to this cluster, and a backup is restored only into a new "
         "cluster",
         in_quotes(client.replicated_project));
  }
  if (!check_can_restore(present, tables)) {
    check_enough_nodes(cluster, summary.folder, tables);
    cluster.put_bytes("/v1/access?mode=restore-people", std::string(access->view()));
    for (const json& table : tables) {
      const SentImage sent = restore_table(cluster, summary.folder, table);
      summary.copied_bytes += sent.bytes;
      tell(fmt::format("{}: copied {}", sent.table, format_size(sent.bytes)));
    }
    const json applied = cluster.put_bytes("/v1/access?mode=restore", std::string(access->view()));
    for (const std::string note : applied.at("notes")) tell("note: " + note);
  }
  for (const json& table : tables) {
    const std::string path = cluster.table_path(table.at("name").get<std::string>());
    if (table.at("role") == "primary") cluster.change(path + "/promote", json::object());
  }
  return summary;
}

}  // namespace hh
