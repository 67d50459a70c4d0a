#include "apps/hh/local/certificate_files.hpp"

#include "apps/hh/local/home_files.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/client/local_home.hpp"
#include "runtime/net/http/certificates.hpp"

namespace hh::cli {

std::vector<std::filesystem::path> issue_certificate(const std::filesystem::path& folder,
                                                     const std::vector<std::string>& hosts,
                                                     int days) {
  namespace fs = std::filesystem;
  if (fold_case(hosts.at(0)) == "ca")
    fail(Code::invalid, "a node's first name cannot be 'ca', which names the CA's files");
  const auto certificate = read_home_file(folder / "ca.pem");
  const auto key = read_home_file(folder / "ca.key");
  if (certificate.has_value() != key.has_value()) {
    fail(Code::invalid,
         "{} has only one of ca.pem and ca.key; bring the other back, or use an empty folder for a "
         "new CA",
         folder.string());
  }
  const tls::Issued authority =
      certificate && key ? tls::Issued{*certificate, *key} : tls::make_authority();
  // This has checked that the names are hosts', so they are safe as files' names.
  const tls::Issued node = tls::make_certificate(authority, hosts, days);

  fs::create_directories(folder);
  std::vector<fs::path> written;
  const auto write = [&](const std::string& name, const tls::Issued& issued) {
    write_home_file(written.emplace_back(folder / (name + ".key")), issued.key);
    write_home_file(written.emplace_back(folder / (name + ".pem")), issued.certificate);
    fs::permissions(written.back(), fs::perms::group_read | fs::perms::others_read,
                    fs::perm_options::add);
  };
  if (!key) write("ca", authority);
  write(hosts.front(), node);
  return written;
}

}  // namespace hh::cli
