#include "runtime/net/zookeeper/ensemble_address.hpp"

#include <fmt/format.h>

#include <optional>
#include <set>
#include <sstream>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/net/http/host_names.hpp"

namespace hh {

EnsembleAddress::EnsembleAddress(std::string_view setting) {
  const std::size_t slash = std::min(setting.find('/'), setting.size());
  chroot_ = setting.substr(slash);
  std::istringstream list{std::string(setting.substr(0, slash))};
  try {
    for (std::string server; std::getline(list, server, ',');) {
      std::erase(server, ' ');
      // ZooKeeper writes an IPv6 address with no brackets.
      if (const auto colon = server.rfind(':'); server.find(':') != colon && server[0] != '[')
        server.insert(colon, "]").insert(0, "[");
      if (!server.empty()) servers_.push_back(http::Endpoint::parse(server));
    }
  } catch (const Error&) {
    servers_.clear();
  }
  if (servers_.empty()) {
    fail(Code::invalid, "cannot use {} as ZooKeeper's address; write host:port,host:port",
         in_quotes(setting));
  }
}

std::string EnsembleAddress::numeric() const {
  constexpr std::chrono::milliseconds patience{100};
  std::set<std::string> found;  // In order, so that the text changes only if the addresses do.
  std::optional<Error> fault;
  for (const http::Endpoint& server : servers_) {
    try {
      for (const std::string& address : http::addresses_of(server.host, patience))
        found.insert(fmt::format("{}:{}", address, server.port));
    } catch (const Error& error) {
      fault = error.within("ZooKeeper");
    }
  }
  if (fault && found.empty()) throw Error(*fault);
  return fmt::format("{}{}", fmt::join(found, ","), chroot_);
}

}  // namespace hh
