#include "apps/node/jobs/run_order.hpp"

#include "apps/node/api/python_process.hpp"
#include "apps/node/jobs/local_run.hpp"
#include "runtime/client/local_home.hpp"

namespace hh {
namespace {

Json hidden_paths(const Api& api) {
  const NodeSettings& settings = api.settings();
  Json paths{api.node().folder.root};
  for (const std::string& file :
       {settings.secret_file, settings.admin_token_file, settings.tls.key, settings.config_file,
        settings.kafka_file, settings.sign_in_file}) {
    if (!file.empty()) paths.push_back(absolute_path(file));
  }
  return paths;
}

std::string tools_folder(const JobSettings& settings) {
  if (!settings.tools_dir.empty()) return absolute_path(settings.tools_dir);
  const std::string cache = environment_variable("XDG_CACHE_HOME");
  return (cache.empty() ? environment_variable("HOME") + "/.cache" : cache) +
         "/hungry-hippos/tools";
}

void add_addresses(const Api& api, Json& order) {
  const Member& self = api.node().self;
  order["urls"] = {self.url};
  order["addresses"] = api.settings().jobs.reach;
  order["addresses"].push_back(api.sql_address.text());
  for (const Member& member : api.node().membership.last_known().ring->everyone()) {
    if (member.id != self.id) order["urls"].push_back(member.url);
    order["addresses"].push_back(http::Endpoint::parse_url(member.url).text());
    order["addresses"].push_back(member.address);
  }
}

}  // namespace

Json run_order(const Api& api, const ProjectJob& job, const JobRun& run, const std::string& token,
               const std::string& folder) {
  const NodeSettings& settings = api.settings();
  std::vector<std::string> names;
  names.reserve(job.files.size());
  for (const std::string& path : job.files) names.push_back(path.substr(path.rfind('/') + 1));
  const std::string program = names.empty() ? "" : names.front();
  if (!names.empty()) names.erase(names.begin());
  Json order{{"kind", kind_name(job.kind)},
             {"folder", folder},
             {"work", folder + "/work"},
             {"file", program},
             {"with", names},
             {"arguments", run.arguments},
             {"main_class", job.main_class},
             {"project", job.project},
             {"user", run.user},
             {"job", job.name},
             {"run", run.number},
             {"token", token},
             {"sql_url", api.sql_url(run.user, job.project)},
             {"ca_file", absolute_path(settings.tls.ca)},
             {"hh", hh_program()},
             {"hidden", hidden_paths(api)},
             {"memory_bytes", settings.jobs.memory},
             {"disk_bytes", settings.jobs.disk},
             {"cores", api.node().env.cores},
             {"network", settings.jobs.network},
             {"spark_master", settings.jobs.spark_master},
             {"tools_dir", tools_folder(settings.jobs)}};
  add_addresses(api, order);
  order["notebook"] = {{"host", http::Endpoint::parse(settings.http_listen).host},
                       {"advertise", http::Endpoint::parse_url(api.node().self.url).host},
                       {"secret", notebook_secret(run)},
                       {"idle_s", settings.jobs.notebook_idle_s},
                       {"cert_file", absolute_path(settings.tls.certificate)},
                       {"key_file", absolute_path(settings.tls.key)}};
  return order;
}

}  // namespace hh
