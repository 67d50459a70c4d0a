#include <doctest/doctest.h>

#include <fstream>

#include "runtime/net/http/call.hpp"
#include "runtime/net/http/certificates.hpp"
#include "runtime/net/http/server.hpp"
#include "test/support/scratch_folder.hpp"

namespace hh::tls {
namespace {

struct WithAuthority {
  std::string file(const std::string& text) {
    std::string path = fmt::format("{}/{}", folder.path(), ++files);
    std::ofstream(path) << text;
    return path;
  }
  ContextRef context_of(const Issued& node) {
    return std::make_shared<Context>(
        Files{file(authority.certificate), file(node.certificate), file(node.key)});
  }

  ScratchFolder folder;
  int files = 0;
  Issued authority = make_authority();
};

}  // namespace

TEST_CASE_FIXTURE(WithAuthority, "a certificate is good only for its hosts, its time and its CA") {
  const auto node = context_of(make_certificate(authority, {"db1", "10.0.0.3", "::1"}, 1));
  for (const char* host : {"db1", "DB1", "10.0.0.3", "::1"})
    CHECK_NOTHROW(check_own_certificate(*node, host));
  for (const char* host : {"db2", "db1.example", "10.0.0.4"}) {
    CHECK_THROWS_WITH(check_own_certificate(*node, host), doctest::Contains("mismatch"));
  }
  CHECK_THROWS_WITH(
      check_own_certificate(*context_of(make_certificate(authority, {"db1"}, -1)), "db1"),
      doctest::Contains("renew"));
  CHECK_THROWS_WITH(
      check_own_certificate(*context_of(make_certificate(make_authority(), {"db1"}, 1)), "db1"),
      doctest::Contains("ca.pem"));
  for (const char* host : {"", "a,DNS:b", "*.example", "../a", "a b"})
    CHECK_THROWS(make_certificate(authority, {host}, 1));
  CHECK_THROWS_WITH(
      context_of({make_certificate(authority, {"db1"}, 1).certificate, authority.key}),
      doctest::Contains("key"));
}

TEST_CASE_FIXTURE(WithAuthority,
                  "bodies of any size pass through TLS, and a client with it never goes without") {
  const auto echo = [](const http::Request& request, http::Response& response) {
    response.send(200, "text/plain", request.body);
  };
  const http::Server server("127.0.0.1", 0, echo, {}, {}, {},
                            context_of(make_certificate(authority, {"127.0.0.1"}, 1)));
  const http::Credentials client{.tls =
                                     std::make_shared<Context>(Files{file(authority.certificate)})};
  for (const std::size_t size : {std::size_t{0}, std::size_t{1}, 16 * kib, 64 * kib + 1, 5 * mib}) {
    std::string body(size, '\0');
    for (std::size_t i = 0; i < size; ++i) body[i] = static_cast<char>(i % 251);
    CHECK((http::Call({"127.0.0.1", server.port(), true}, {"POST", "/", client, body})
               .read_all(8 * mib) == body));
  }
  CHECK_THROWS_WITH(http::Call({"127.0.0.1", server.port()}, {"GET", "/", client}),
                    doctest::Contains("all use TLS, or none"));
  CHECK(http::Call({"127.0.0.1", server.port()}, {"GET", "/"}).read_all(kib).find("https://") !=
        std::string::npos);
}

}  // namespace hh::tls
