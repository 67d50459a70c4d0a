#include "runtime/s3/objects.hpp"

#include <arrow/buffer.h>
#include <arrow/filesystem/s3fs.h>
#include <arrow/util/future.h>
#include <arrow/util/io_util.h>
#include <openssl/x509.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <regex>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh::s3 {
namespace {

constexpr double timeout_s = 30;
constexpr int attempts = 4;

std::string variable(const char* name) { return arrow::internal::GetEnvVar(name).ValueOr(""); }

// Arrow has its own OpenSSL, which does not know where this system keeps its certificates.
void trust_system_certificates(arrow::fs::S3Options& options) {
  std::string& file = options.tls_ca_file_path;
  file = variable("AWS_CA_BUNDLE");
  if (file.empty()) file = variable(X509_get_default_cert_file_env());
  if (!file.empty()) return;
  if (std::filesystem::exists(X509_get_default_cert_file())) file = X509_get_default_cert_file();
  options.tls_ca_dir_path = X509_get_default_cert_dir();
}

std::shared_ptr<arrow::fs::FileSystem> make_client(const std::string& bucket) {
  auto global = arrow::fs::S3GlobalOptions::Defaults();
  if (variable("ARROW_S3_LOG_LEVEL").empty()) global.log_level = arrow::fs::S3LogLevel::Off;
  if (!arrow::fs::IsS3Initialized()) check(arrow::fs::InitializeS3(global), Code::io);
  auto options = unwrap(arrow::fs::S3Options::FromUri("s3://" + bucket), Code::io);
  options.connect_timeout = options.request_timeout = timeout_s;
  options.retry_strategy = arrow::fs::S3RetryStrategy::GetAwsStandardRetryStrategy(attempts);
  options.allow_delayed_open = true;  // A small object then takes one request.
  trust_system_certificates(options);
  return unwrap(arrow::fs::S3FileSystem::Make(options), Code::io);
}

// One for each bucket, since each may be in another region.
arrow::fs::FileSystem& client_of(const std::string& bucket) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<arrow::fs::FileSystem>> clients;
  const std::lock_guard guard(mutex);
  auto& client = clients[bucket];
  if (client) return *client;
  // Arrow must be shut down before the statics that making a client creates are destroyed. So this
  // is registered after them, whether or not that succeeds.
  const auto shut_down_at_exit = [] {
    std::ignore = std::atexit([] {
      clients.clear();
      std::ignore = arrow::fs::EnsureS3Finalized();
    });
  };
  try {
    client = make_client(bucket);
  } catch (const Error&) {
    shut_down_at_exit();
    throw;
  }
  shut_down_at_exit();
  return *client;
}

struct Location {
  explicit Location(const std::string& url) {
    const std::size_t start = url.find("://") + 3;
    scheme = url.substr(0, start);
    path = url.substr(start, url.find_last_not_of('/') + 1 - start);
    bucket = path.substr(0, path.find('/'));
    // Arrow's own URLs can have a secret in either place, so the message repeats none of it.
    static const std::regex bucket_name("[A-Za-z0-9._-]{1,255}");
    static const std::regex option(R"(\?[a-z_]{1,40}=)");
    if (!std::regex_match(bucket, bucket_name) || std::regex_search(path, option)) {
      fail(Code::invalid,
           "an S3 location is s3://BUCKET/KEY; give the rest in AWS_ENDPOINT_URL, AWS_REGION, "
           "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    }
  }

  std::string scheme;  // With its "://".
  std::string path;    // As Arrow takes it: BUCKET/KEY.
  std::string bucket;
};

// Runs `work`, and names the URL and the server in its failure.
template <class Work>
auto with_client(std::string_view verb, const std::string& url, const Work& work) {
  const Location location(url);
  try {
    return work(client_of(location.bucket), location);
  } catch (const Error& error) {
    if (error.code() != Code::io) throw;
    std::string server = variable("AWS_ENDPOINT_URL_S3");
    if (server.empty()) server = variable("AWS_ENDPOINT_URL");
    if (server.empty()) server = "Amazon, since AWS_ENDPOINT_URL is not set";
    throw error.within(fmt::format("cannot {} {} at {}", verb, in_quotes(url), server));
  }
}

}  // namespace

bool is_url(std::string_view path) {
  return path.starts_with("s3://") || path.starts_with("s3a://");
}

void list(const std::string& folder, Depth depth, const std::function<void(Entry)>& take) {
  with_client("list", folder, [&](arrow::fs::FileSystem& client, const Location& location) {
    arrow::fs::FileSelector selector;
    selector.base_dir = location.path;
    selector.recursive = depth == Depth::all_files;
    // In pages, so that `take` can refuse a huge folder early.
    const arrow::fs::FileInfoGenerator next_page = client.GetFileInfoGenerator(selector);
    for (;;) {
      const auto page = next_page().result();
      if (arrow::internal::ErrnoFromStatus(page.status()) == ENOENT) return;
      check(page.status(), Code::io);
      if (page->empty()) return;
      for (const arrow::fs::FileInfo& info : *page) {
        if (selector.recursive && info.IsDirectory()) continue;
        take({.url = location.scheme + info.path(),
              .name = info.path().substr(location.path.size() + 1),
              .is_folder = info.IsDirectory()});
      }
    }
  });
}

std::shared_ptr<arrow::io::RandomAccessFile> open(const std::string& url) {
  return with_client("read", url, [](arrow::fs::FileSystem& client, const Location& location) {
    std::shared_ptr<arrow::io::RandomAccessFile> file;
    if (location.path == location.bucket) return file;
    const arrow::Status status = client.OpenInputFile(location.path).Value(&file);
    if (arrow::internal::ErrnoFromStatus(status) != ENOENT) check(status, Code::io);
    return file;
  });
}

std::optional<Bytes> read(const std::string& url) {
  // The reply to open() gives no reason, such as a wrong key or bucket. That to a listing does.
  const auto ask_for_reason = [&] { list(url, Depth::one_level, [](const Entry&) {}); };
  std::shared_ptr<arrow::io::RandomAccessFile> file;
  try {
    file = open(url);
  } catch (const Error&) {
    ask_for_reason();
    throw;
  }
  if (!file) {
    ask_for_reason();
    return std::nullopt;
  }
  return with_client("read", url, [&](arrow::fs::FileSystem&, const Location&) {
    const auto buffer = unwrap(file->ReadAt(0, unwrap(file->GetSize())), Code::io);
    return Bytes(buffer, std::string_view(*buffer));
  });
}

void write(const std::string& url, std::string_view bytes) {
  with_client("write", url, [&](arrow::fs::FileSystem& client, const Location& location) {
    const auto stream = unwrap(client.OpenOutputStream(location.path), Code::io);
    arrow::Status status = stream->Write(bytes);
    if (status.ok()) status = stream->Close();
    // Otherwise its destructor would store what it has so far.
    if (!status.ok()) std::ignore = stream->Abort();
    check(status, Code::io);
  });
}

void remove(const std::string& url) {
  with_client("remove", url, [](arrow::fs::FileSystem& client, const Location& location) {
    check(client.DeleteFile(location.path), Code::io);
  });
}

}  // namespace hh::s3
