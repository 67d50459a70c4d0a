// A project's files.
#include "apps/node/api/spooled_body.hpp"
#include "apps/node/routes/routes.hpp"
#include "runtime/engine/files/file_path.hpp"
#include "runtime/engine/files/file_writer.hpp"
#include "runtime/meta/catalog/permissions.hpp"
#include "runtime/model/types/times.hpp"

namespace hh {
namespace {

constexpr std::uint64_t sent_window_bytes = 32 * mib;

std::string given_path(const Exchange& x) {
  const auto path = x.parameter("path");
  if (!path) fail(Code::invalid, "the parameter 'path' is required");
  return *path;
}

Json describe_file(const FileEntry& file) {
  return {{"path", file.path},
          {"bytes", file.bytes},
          {"modified", format_time(file.modified_ms)},
          {"user", file.user},
          {"tag", file.tag}};
}

void check_tag(const std::string& path, const std::vector<FileEntry>& files,
               const std::string& wanted) {
  const auto own = std::ranges::find(files, path, &FileEntry::path);
  if ((own == files.end() ? "none" : own->tag) == wanted) return;
  if (wanted == "none") fail(Code::conflict, "there is already a file {}", in_quotes(path));
  fail(Code::conflict, "file {} has been changed or removed meanwhile", in_quotes(path));
}

// It may be called after the request has ended, so it keeps nothing of that.
FileTerms terms_of(const Exchange& x, const std::string& path) {
  return {x.rights().user(),
          [&node = x.api.node(), bearer = x.state.bearer, project = x.project().name, path,
           tag = x.parameter("if_tag")](const std::vector<FileEntry>& files) {
            const Rights caller = last_known_rights(node, bearer);
            const bool is_owner = caller.require_work_in(project) == ProjectRole::OWNER;
            if (tag) check_tag(path, files, *tag);
            for (const FileEntry& file : files) {
              if (is_owner || file.user == caller.user()) continue;
              fail(Code::forbidden, "{} is {}'s file, so only they or a data owner may change it",
                   in_quotes(file.path), in_quotes(file.user));
            }
          }};
}

Json list_files(Exchange& x) {
  const std::string given = x.parameter("path").value_or("");
  const std::string path = given.empty() ? "" : file_or_folder_path(given);
  const FileReader files = x.api.open_files(x.project().name);
  Json listed = Json::array();
  for (const FileEntry& file : x.api.wait(files.list(path))) listed.push_back(describe_file(file));
  return listed;
}

void get_file(Exchange& x) {
  const FileReader files = x.api.open_files(x.project().name);
  const FileEntry file = x.api.wait(files.require(file_path(given_path(x))));
  std::uint64_t offset = std::min(x.number("offset").value_or(0), file.bytes);
  const ClaimRef memory = x.api.node().memory.claim();
  memory->resize(std::min(sent_window_bytes, file.bytes - offset));
  x.response.add_header("X-HH-Tag", file.tag);
  do {
    const ByteRange range{offset, std::min(sent_window_bytes, file.bytes - offset)};
    const Bytes bytes = x.api.wait(files.read(file, range));
    x.rights().require_work_in(x.segment("project"));
    if (!x.response.started()) x.response.start_stream("application/octet-stream");
    x.response.write(bytes);
    offset = range.end();
  } while (offset < file.bytes);
  x.response.finish();
}

Json put_file(Exchange& x) {
  const std::string path = file_path(given_path(x));
  const FileWriter writer = x.api.file_writer(x.project().name);
  return describe_file(
      x.api.wait(writer.put(path, map_spooled_body(x.state), terms_of(x, path)), Api::any_time));
}

Json remove_files(Exchange& x) {
  const std::string path = file_or_folder_path(given_path(x));
  FileTerms terms = terms_of(x, path);
  terms.allow = [allow = terms.allow, path, recursive = x.parameter("recursive") == "true"](
                    const std::vector<FileEntry>& files) {
    if (files.empty())
      fail(Code::not_found, "there is no file {}; `hh files ls` lists the files", in_quotes(path));
    if (!recursive && files.front().path != path)
      fail(Code::invalid, "{} is a folder; --recursive removes all that is in it", in_quotes(path));
    allow(files);
  };
  const FileWriter writer = x.api.file_writer(x.project().name);
  return {{"removed", x.api.wait(writer.remove(path, terms), Api::any_time)}};
}

}  // namespace

Handlers file_handlers() {
  return {{"listFiles", as_json<list_files>},
          {"getFile", get_file},
          {"putFile", as_json<put_file>},
          {"removeFiles", as_json<remove_files>}};
}

}  // namespace hh
