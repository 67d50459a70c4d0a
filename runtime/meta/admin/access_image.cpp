#include "runtime/meta/admin/access_image.hpp"

#include "runtime/meta/access/directory_codec.hpp"
#include "runtime/meta/catalog/envelope.hpp"

namespace hh {
namespace {

using ProjectNames = std::set<std::string, NameOrder>;

// Those of the projects that have a table to send. Of the others, this cluster is only a standby.
ProjectNames sending_projects(const Directory& directory, const std::vector<Commit>& tables,
                              const std::vector<std::string>& asked) {
  ProjectNames with_replicas;
  ProjectNames with_others;
  for (const Commit& table : tables) {
    if (!table.is_dropped())
      (table.is_replica() ? with_replicas : with_others).insert(table.name.project);
  }
  ProjectNames sending;
  for (const std::string& given : asked) {
    const std::string& name = directory.project(given).name;
    if (with_others.contains(name) || !with_replicas.contains(name)) sending.insert(name);
  }
  return sending;
}

void add_shares_and_jobs(const Directory& directory, const std::vector<Commit>& tables,
                         AccessImage& image) {
  for (const Commit& table : tables) {
    const Shares* shares = directory.shares.find(table.table.hex());
    if (shares != nullptr && !table.is_dropped() && image.projects.contains(table.name.project))
      image.directory.shares.edit(table.lineage().hex()) = {table.lineage(), shares->since};
  }
  for (ProjectJob job : directory.jobs.values()) {
    if (job.kind == JobKind::NOTEBOOK || !image.projects.contains(job.project)) continue;
    std::erase_if(job.runs, [](const JobRun& run) { return run.is_active(); });
    image.directory.jobs.edit(job.key()) = job;
  }
}

void add_people(const Directory& directory, AccessImage& image) {
  Directory& taken = image.directory;
  for (User user : directory.users.values()) {
    user.id = person_id(user, image.cluster);
    if (!user.origin) user.origin = image.cluster;
    taken.users.edit(user.name) = user;
  }
  for (Token token : directory.tokens.values()) {
    if (!token.origin) token.origin = image.cluster;
    if (token.kind <= TokenKind::SESSION) taken.tokens.edit(token.digest) = token;
  }
  taken.removed_users = directory.removed_users;
}

}  // namespace

std::uint64_t person_id(const User& user, ClusterId own_cluster) {
  if (user.id != 0) return user.id;
  return std::stoull(sha256_hex(own_cluster.hex() + user.name).substr(0, 16), nullptr, 16);
}

AccessImage take_access_image(const Directory& directory, ClusterId cluster,
                              const std::vector<Commit>& tables,
                              const std::optional<std::vector<std::string>>& projects) {
  AccessImage image{cluster, {directory.revision}};
  for (Project project : directory.projects.values()) {
    if (!project.origin) project.origin = cluster;
    // Only their names matter, since they are of this cluster's brokers.
    for (auto& [name, ingest] : project.ingests) ingest = {name};
    image.directory.projects.edit(project.name) = project;
    if (!projects) image.projects.insert(project.name);
  }
  if (projects) image.projects = sending_projects(directory, tables, *projects);
  image.directory.peers = directory.peers;
  add_people(directory, image);
  add_shares_and_jobs(directory, tables, image);
  return image;
}

Bytes seal(const AccessImage& image) {
  const auto fill = [&](schema::AccessImage::Builder out) {
    encode(image.cluster, out.initCluster());
    encode_texts(image.projects, out.initProjects(image.projects.size()));
    encode_whole(image.directory, out.initDirectory());
  };
  return seal<schema::AccessImage>(fill, 2);
}

AccessImage unseal_access_image(const Bytes& envelope) {
  try {
    const auto message = unseal<schema::AccessImage>(envelope);
    AccessImage image{decode_id<ClusterId>(message.get().getCluster()),
                      decode(message.get().getDirectory())};
    for (const auto name : message.get().getProjects())
      image.projects.insert(image.directory.project(text_of(name)).name);
    return image;
  } catch (...) {
    const Error error = current_error();
    if (error.code() == Code::unsupported) throw;
    fail(Code::invalid, "this is no sound image of users and projects: {}", error.what());
  }
}

}  // namespace hh
