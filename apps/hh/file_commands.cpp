// A project's files.
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "apps/hh/commands.hpp"
#include "apps/hh/output/destination.hpp"
#include "apps/hh/output/job_reports.hpp"
#include "apps/hh/request_commands.hpp"
#include "runtime/base/text.hpp"
#include "runtime/engine/files/file_path.hpp"

namespace hh::cli {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr const char* path_help = "It begins with Resources/, Logs/ or Notebooks/";

std::string file_route(const ClusterClient& cluster, const std::string& path) {
  return cluster.project_path() + "/file?path=" + http::percent_encode(path);
}

std::string read_local_file(const std::string& name) {
  const auto check_size = [&](std::uint64_t bytes) {
    if (bytes > most_file_bytes)
      fail(Code::invalid, "{} is over the limit of {}", in_quotes(name),
           format_size(most_file_bytes));
  };
  const http::Fd file(name == "-" ? ::dup(STDIN_FILENO) : ::open(name.c_str(), O_RDONLY));
  if (!file) fail_errno("cannot read " + in_quotes(name));
  std::string bytes;
  if (name != "-" && fs::is_regular_file(name)) {
    check_size(fs::file_size(name));
    bytes.reserve(fs::file_size(name));
  }
  for (std::vector<char> piece(mib);;) {
    const auto size = ::read(file.get(), piece.data(), piece.size());
    if (size < 0) fail_errno("cannot read " + in_quotes(name));
    if (size == 0) return bytes;
    check_size(bytes.append(piece.data(), size).size());
  }
}

json put_file(ClusterClient& cluster, Asked& asked) {
  std::string path = file_or_folder_path(asked.other);
  const bool is_folder = path != asked.other || path.find('/') == path.npos;
  if (is_folder && asked.name == "-")
    throw UsageError("PATH must name the file, for standard input");
  if (is_folder) path += "/" + fs::path(asked.name).filename().string();
  return cluster.put_bytes(file_route(cluster, path), read_local_file(asked.name));
}

json get_file(ClusterClient& cluster, Asked& asked) {
  if (asked.other == "-" && asked.json_wanted) throw UsageError("--json needs a file for LOCAL");
  const fs::path name = fs::path(file_path(asked.name)).filename();
  if (fs::is_directory(asked.other)) asked.other = asked.other / name;
  Destination out(asked.other);
  std::uint64_t bytes = 0;
  cluster.stream(file_route(cluster, asked.name), [&](std::string_view piece) {
    out.write(piece);
    bytes += piece.size();
  });
  out.commit();
  return {{"path", asked.name}, {"bytes", bytes}};
}

json list_files(ClusterClient& cluster, Asked& asked) {
  return cluster.get(cluster.project_path() +
                     "/files?path=" + http::percent_encode(asked.body.value("PATH", "")));
}

json remove_files(ClusterClient& cluster, Asked& asked) {
  return cluster.remove(file_route(cluster, asked.name) +
                        (asked.body.contains("recursive") ? "&recursive=true" : ""));
}

}  // namespace

void add_file_commands(CLI::App& app) {
  auto& family =
      *app.add_subcommand("files", "Put, get and list a project's files")->require_subcommand(1);
  RequestCommand(family, "put", "Store a file in the project", put_file,
                 [](const json& file, const Asked&) {
                   return printable(fmt::format("stored {}: {}", field_text(file, "path"),
                                                format_size(file.at("bytes")))) +
                          "\n";
                 })
      .name("A file on this machine, or - for standard input", "LOCAL")
      .other("PATH", "It begins with Resources/, Logs/ or Notebooks/. For a folder, end it with /");
  RequestCommand(family, "get", "Fetch one of the project's files", get_file,
                 [](const json&, const Asked&) { return ""; })
      .name(path_help, "PATH")
      .other("LOCAL", "A file or folder on this machine, or - for standard output");
  RequestCommand(family, "ls", "List the project's files", list_files,
                 RequestCommand::shows(files_report))
      .value("PATH", "", "Only this file or folder");
  RequestCommand(family, "rm", "Remove a file", remove_files,
                 [](const json& reply, const Asked&) {
                   return "removed " + counted(reply.at("removed"), "file") + "\n";
                 })
      .name(path_help, "PATH")
      .flag("--recursive", "Remove a folder, with all that is in it");
}

}  // namespace hh::cli
