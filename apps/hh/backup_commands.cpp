#include "apps/hh/commands.hpp"
#include "apps/hh/flags.hpp"
#include "apps/hh/output/console.hpp"
#include "apps/hh/output/reports.hpp"
#include "runtime/base/text.hpp"
#include "runtime/client/transfer/cluster_backup.hpp"
#include "runtime/client/transfer/export_folder.hpp"
#include "runtime/client/transfer/export_target.hpp"
#include "runtime/client/transfer/held_image.hpp"

namespace hh::cli {
namespace {

struct BackupFlags {
  std::string table;
  std::string folder;
  HeldImage::Which which;
  bool metadata_only = false;
  std::vector<std::string> folders;
  bool overwrite = false;
  bool replica = false;
  std::optional<std::uint64_t> if_version;
  bool json = false;
};

void run_export(const BackupFlags& flags) {
  check_free_for_export(flags.folder);
  ClusterClient cluster(ClusterAddress::from_environment());
  const HeldImage held(cluster, flags.table, flags.which);
  Image image = held.image();
  if (flags.metadata_only) image.keep_only_metadata();
  if (flags.which.since && image.contents == Image::Contents::all) {
    print_note(
        fmt::format("note: this is everything, since the table's history does not tell its changes "
                    "since event {}",
                    *flags.which.since));
  }
  write_export(flags.folder, image, std::bind_front(&HeldImage::read, &held));
  const std::uint64_t bytes = total_bytes(image.parts);
  if (flags.json) {
    return print_json({{"table", image.table.full()},
                       {"version", raw(image.version)},
                       {"event", image.event},
                       {"contents", contents_name(image.contents)},
                       {"rows", image.rows},
                       {"parts", image.parts.size()},
                       {"bytes", bytes}});
  }
  print_result(
      printable(fmt::format("exported version {} of {} to {}: {}, {}; it ends at event {}",
                            raw(image.version), image.table.full(), flags.folder,
                            counted(image.parts.size(), "part"), format_size(bytes), image.event)) +
      "\n");
}

void run_import(const BackupFlags& flags) {
  const ExportFolders folders(flags.folders);
  ClusterClient cluster(ClusterAddress::from_environment());
  const std::string_view mode = flags.replica     ? "replica"
                                : flags.overwrite ? "overwrite"
                                                  : "update";
  const SentImage sent =
      send_image(cluster, flags.table, folders.image(), mode,
                 std::bind_front(&ExportFolders::read, &folders), flags.if_version);
  if (sent.version == 0) {
    fail(Code::conflict,
         "replication has gone past this export, so the table may have been dropped since; import "
         "it without --replica");
  }
  if (flags.json) {
    return print_json({{"table", sent.table},
                       {"version", sent.version},
                       {"changed", sent.changed},
                       {"parts", sent.parts},
                       {"bytes", sent.bytes}});
  }
  const std::string table = printable(sent.table);
  print_result(
      sent.changed
          ? fmt::format("imported {}: version {}, from {} of {}\n", table, sent.version,
                        counted(sent.parts, "part"), format_size(sent.bytes))
          : fmt::format("nothing to do: {} has this state already, or a later one\n", table));
}

void run_backup(const BackupFlags& flags, bool restores) {
  const auto tell = [](const std::string& text) { print_note(printable(text)); };
  const ClusterAddress address = ClusterAddress::from_environment();
  const BackupSummary done = restores ? restore_cluster(address, flags.folder, tell)
                                      : back_up_cluster(address, flags.folder, tell);
  if (flags.json) {
    return print_json({{"backup", done.folder.string()},
                       {"tables", done.tables},
                       {"bytes", done.bytes},
                       {"copied_bytes", done.copied_bytes}});
  }
  print_result(printable(fmt::format("{} {}: {} of {}, for which {} were copied",
                                     restores ? "restored" : "made the backup",
                                     done.folder.string(), counted(done.tables, "table"),
                                     format_size(done.bytes), format_size(done.copied_bytes))) +
               "\n");
}

void add_cluster_backup_commands(CLI::App& app, const std::shared_ptr<BackupFlags>& flags) {
  auto& backup = *app.add_subcommand("backup", "Save the whole cluster, copying only what is new");
  add_text_argument(backup, "DIR", "The folder for its backups", flags->folder);
  add_json_flag(backup, flags->json);
  backup.callback([flags] { run_backup(*flags, false); });
  auto& restore = *app.add_subcommand("restore", "Put a backup into a new cluster");
  add_text_argument(restore, "DIR", "One backup, or their folder for the newest", flags->folder);
  add_json_flag(restore, flags->json);
  restore.callback([flags] { run_backup(*flags, true); });
}

void add_export_command(CLI::App& app, const std::shared_ptr<BackupFlags>& flags) {
  auto& command =
      *app.add_subcommand("export", "Write one version of a table to a folder of Parquet files");
  add_table_argument(command, flags->table);
  add_text_argument(command, "DIR", "A new or empty folder, here or in s3://", flags->folder);
  auto* version = add_value_flag(
      command, "--version", "N", "An earlier version",
      [flags](FlagValue value) { flags->which.version = value.number(1, INT64_MAX); });
  add_value_flag(command, "--as-of", "TIME", "The version of that time", [flags](FlagValue value) {
    flags->which.as_of = value.text;
  })->excludes(version);
  auto* since =
      add_value_flag(command, "--since", "EVENT", "Only what has changed since that event",
                     [flags](FlagValue value) { flags->which.since = value.number(0, INT64_MAX); });
  command.add_flag("--metadata-only", flags->metadata_only, "No rows")->excludes(since);
  add_json_flag(command, flags->json);
  command.callback([flags] { run_export(*flags); });
}

}  // namespace

void add_backup_commands(CLI::App& app) {
  const auto flags = std::make_shared<BackupFlags>();
  add_cluster_backup_commands(app, flags);
  add_export_command(app, flags);
  auto& command = *app.add_subcommand("import", "Verify an export, and commit it");
  add_table_argument(command, flags->table);
  add_list_argument(command, "DIR", "An export, and any later ones in order",
                    [flags](FlagValue value) { flags->folders.emplace_back(value.text); });
  auto* overwrite =
      command.add_flag("--overwrite", flags->overwrite, "Replace a table that exists");
  command.add_flag("--replica", flags->replica, "Make a replica, which takes no other changes")
      ->excludes(overwrite);
  add_if_version_flag(command, [flags](std::uint64_t version) { flags->if_version = version; });
  add_json_flag(command, flags->json);
  command.callback([flags] { run_import(*flags); });
}

}  // namespace hh::cli
