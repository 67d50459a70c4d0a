#include "apps/hh/local/zookeeper_server.hpp"

#include <array>

#include "apps/hh/local/home_files.hpp"
#include "apps/hh/local/java.hpp"
#include "runtime/base/error.hpp"
#include "runtime/net/http/connection.hpp"

namespace hh::cli {
namespace {

// The data folder is relative because Java's properties would need most other paths escaped.
constexpr const char* zookeeper_config = R"(# hh writes this file at each start.
dataDir=./data
clientPortAddress=127.0.0.1
clientPort={}
maxClientCnxns=256
tickTime=500
maxSessionTimeout=120000
preAllocSize=1024
autopurge.purgeInterval=1
admin.enableServer=false
4lw.commands.whitelist=srvr
)";

}  // namespace

void start_zookeeper(Daemon& daemon, std::uint16_t port) {
  const auto programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const std::string jar = programs.parent_path() / "lib/hungry-hippos/zookeeper.jar";
  if (!std::filesystem::exists(jar)) fail(Code::not_found, "{} is missing; install hh again", jar);
  write_home_file(daemon.folder() / "zoo.cfg", fmt::format(zookeeper_config, port));
  // It keeps its last 500 changes in memory, and with 100,000 users each may have 256 KiB.
  daemon.start({find_java(), "-Xms256m", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
                "-XX:-UsePerfData", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
                "-Dorg.slf4j.simpleLogger.showDateTime=true",
                "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd HH:mm:ss", "-cp", jar,
                "org.apache.zookeeper.server.ZooKeeperServerMain", "./zoo.cfg"},
               {java_locale});
}

// `ruok` is answered before the server takes sessions; only then does `srvr` give a mode.
bool zookeeper_serves(std::uint16_t port) {
  constexpr http::Millis timeout(1000);
  try {
    http::Connection connection(http::dial(on_loopback(port), timeout), -1);
    connection.write("srvr", timeout);
    std::array<char, 4096> reply{};
    std::size_t size = 0;
    while (const auto more = connection.read_some(std::span(reply).subspan(size), timeout)) {
      size += more;
    }
    return std::string_view(reply.data(), size).find("Mode:") != std::string_view::npos;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace hh::cli
