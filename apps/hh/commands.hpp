// Each family of commands adds its own flags, and callbacks that throw on failure.
#pragma once

#include <CLI/CLI.hpp>
#include <span>

namespace hh::cli {

void add_cluster_commands(CLI::App& app);  // up, down, status, fsck, node
void add_publish_command(CLI::App& app);
void add_reshard_command(CLI::App& app);
void add_scan_command(CLI::App& app);
void add_changes_command(CLI::App& app);
void add_table_commands(CLI::App& app);   // ls, describe, parts, history
void add_change_commands(CLI::App& app);  // delete, alter, rename, rollback, compact, drop, undrop
void add_vacuum_command(CLI::App& app);
void add_metadata_commands(CLI::App& app);  // meta, search
void add_access_commands(CLI::App& app);    // whoami, user, token, project, share, unshare, audit
void add_stream_commands(CLI::App& app);    // topic, ingest
void add_sign_in_commands(CLI::App& app);   // login, logout, and two of user's
void add_file_commands(CLI::App& app);
void add_job_commands(CLI::App& app);  // job, notebook
void add_peer_commands(CLI::App& app);
void add_backup_commands(CLI::App& app);       // backup, restore, export, import
void add_replication_commands(CLI::App& app);  // replicate, promote, demote, sources
void add_events_command(CLI::App& app);
void add_console_command(CLI::App& app);
void add_sql_url_command(CLI::App& app);
void add_tls_command(CLI::App& app);
void add_python_commands(CLI::App& app);  // sql, spark-conf

// If the arguments name one of those, and do not ask for help, this process becomes Python's.
void run_if_python_command(std::span<const std::string> words);

}  // namespace hh::cli
