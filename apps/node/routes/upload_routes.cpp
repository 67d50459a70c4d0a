// An upload is spooled, and then published by a side process as the user, so that every rule of a
// publish holds for it too.
#include <arrow/util/base64.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>
#include <charconv>
#include <filesystem>
#include <fstream>

#include "apps/node/api/side_process.hpp"
#include "apps/node/api/spooled_body.hpp"
#include "apps/node/routes/routes.hpp"
#include "hippos/driver.hpp"
#include "runtime/meta/catalog/permissions.hpp"

namespace hh {
namespace {

constexpr std::size_t max_returned_rejects_bytes = 64 * mib;  // A browser holds the whole reply.
constexpr rlim_t max_expanded_bytes = 64 * gib;
constexpr std::size_t most_uploads_at_once = 4;
constexpr std::size_t usual_upload_memory = 128 * mib;
constexpr Duration progress_interval{100};

// To its sender, an upload is no standard input, and an archive's files need only their own names.
std::string naming_the_file(std::string message) {
  boost::replace_all(message, "' in standard input", "'");
  boost::replace_all(message, "standard input", "the file");
  return message;
}

// Its next message. If it has ended early, or has to be ended, that is an error.
std::optional<Json> hear_from(SideProcess& publisher) {
  try {
    auto said = publisher.listen(progress_interval);
    if (said || !publisher.has_ended()) return said;
    fail(Code::internal, "the process that read the file has ended early");
  } catch (const Error& error) {
    const std::string outcome = "all rows were committed or none, as the table's history shows";
    return Json::parse(
        http::error_body({error.code(), fmt::format("{}; {}", error.what(), outcome)}));
  }
}

// Unlinked, since a side process may be killed. It stays open until that process ends.
std::string new_rejects_file() {
  const int file = open(std::filesystem::temp_directory_path().c_str(), O_TMPFILE | O_RDWR, 0600);
  if (file < 0) fail_errno("the node cannot hold the rejected rows");
  return fmt::format("/proc/self/fd/{}", file);
}

// In Base64, since a row may have been rejected for not being UTF-8.
void say_rejects(const std::string& path) {
  std::ifstream rows(path, std::ios::binary);
  std::string piece(64 * kib, '\0');
  for (std::size_t sent = 0; rows.read(piece.data(), std::ssize(piece)).gcount() > 0;
       sent += piece.size()) {
    if (sent >= max_returned_rejects_bytes) {
      const std::string note =
          fmt::format("only the first {} of the rejected rows are returned", format_size(sent));
      return SideProcess::say({{"note", note}});
    }
    piece.resize(rows.gcount());
    SideProcess::say({{"rejects", arrow::util::base64_encode(piece)}});
  }
}

PublishOptions upload_options(const Json& task) {
  const Json& query = task.at("query");
  const auto text = [&](const char* name) { return query.value(name, ""); };
  // These are JSON, since a name may hold any character.
  const auto parsed = [&](const char* name) {
    const std::string value = query.value(name, "null");
    if (!Json::accept(value))
      fail(Code::invalid, "the parameter {} must be JSON, not {}", name, in_quotes(value));
    return RequestFields(fmt::format(R"({{"{}": {}}})", name, value));
  };
  PublishOptions options{.table = task.at("table"), .files = {"-"}};
  options.shard_by = parsed("shard_by").texts("shard_by").value_or(options.shard_by);
  options.primary_key = parsed("primary_key").texts("primary_key").value_or(options.primary_key);
  options.order_column = text("order_column");
  options.id = text("id");
  options.if_version = parsed("if_version").count("if_version");
  options.overwrite = text("overwrite") == "true";
  options.add_columns = text("add_columns") == "true";
  InputOptions& input = options.input;
  for (const auto& type : parsed("types").named_texts("types")) input.types.emplace_back(type);
  input.nulls = parsed("null").texts("null").value_or(input.nulls);
  input.encoding = text("encoding");
  input.date_format = text("date_format");
  input.escapes = text("escapes");
  input.records = text("records");
  input.sheet = text("sheet");
  input.skip_lines = parsed("skip_lines").count("skip_lines");
  input.all_text = text("all_text") == "true";
  input.no_header = text("no_header") == "true";
  input.header = text("header") == "true";
  input.no_quotes = text("no_quotes") == "true";
  input.skip_blank_lines = text("skip_blank_lines") == "true";
  const std::string delimiter = text("delimiter") == "tab" ? "\t" : text("delimiter");
  if (delimiter.size() > 1) fail(Code::invalid, "the delimiter is one character, or tab");
  if (!delimiter.empty()) input.delimiter = delimiter.front();
  const std::string mark = text("decimal_mark");
  if (mark.size() > 1) fail(Code::invalid, "the decimal mark is a point or a comma");
  if (!mark.empty()) input.decimal_mark = mark.front();
  return options;
}

void publish_upload(Exchange& x) {
  Json task{{"name", "upload"},
            {"url", x.api.node().self.url},
            {"token", bearer_token(x.request)},
            {"ca_file", x.api.settings().tls.ca},
            {"table", x.table_name().full()}};
  task["query"] = x.request.query;
  upload_options(task);  // So that a mistake in them gets a status of its own.
  lseek(x.state.upload.get(), 0, SEEK_SET);
  SideProcess publisher(x.api, task, usual_upload_memory, x.state.upload.get());

  x.response.start_stream("application/jsonl");
  const auto send = [&](const std::string& line) { x.response.write(Bytes::copy_of(line + "\n")); };
  for (bool concluded = false; !concluded;) {
    if (x.response.peer_gone() || !x.api.is_open())
      fail(Code::cancelled, "the upload was given up");
    if (const auto said = hear_from(publisher)) {
      send(as_text(*said));
      concluded = said->contains("result") || said->contains("error");
    }
  }
  x.response.finish();
}

}  // namespace

void admit_upload(Api& api, http::Request& request, RequestState& state) {
  last_known_rights(api.node(), state.bearer)
      .require_owner(TableName::parse(*state.route->segment(request, "table")).project);
  state.claim = take_place(api.uploads, most_uploads_at_once, "uploads");
  spool_body(api, request, state, "an upload, unlike `hh publish`,");
}

int run_upload_task(const Json& task) {
  const rlimit file_size{max_expanded_bytes, max_expanded_bytes};
  setrlimit(RLIMIT_FSIZE, &file_size);
  try {
    PublishOptions options = upload_options(task);
    if (task.at("query").value("rejects", "") == "true") options.input.rejects = new_rejects_file();
    options.on_note = [](const std::string& note) {
      SideProcess::say({{"note", naming_the_file(note)}});
    };
    options.on_progress = [last = Instant()](const PublishProgress& progress) mutable {
      const Instant now = std::chrono::steady_clock::now();
      if (now - last < progress_interval) return;
      last = now;
      SideProcess::say({{"progress",
                         {{"bytes_done", progress.bytes_done},
                          {"bytes_total", progress.bytes_total},
                          {"rows", progress.rows}}}});
    };
    Driver driver({{task.at("url").get<std::string>()}, task.at("token"), "", task.at("ca_file")});
    const PublishResult done = driver.publish(options).get();
    if (done.rejected_rows > 0) say_rejects(options.input.rejects);
    SideProcess::say({{"result",
                       {{"table", done.table},
                        {"version", done.version},
                        {"rows", done.rows},
                        {"rejected_rows", done.rejected_rows},
                        {"created", done.created},
                        {"already_published", done.already_published}}}});
  } catch (...) {
    const Error error = current_error();
    SideProcess::say(Json::parse(http::error_body({error.code(), naming_the_file(error.what())})));
  }
  return 0;
}

Handlers upload_handlers() {
  return {
      {"upload", publish_upload},
  };
}

}  // namespace hh
