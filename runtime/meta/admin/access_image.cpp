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

// Gives the projects that the tables are shared with.
ProjectNames add_shares(const Directory& directory, const std::vector<Commit>& tables,
                        AccessImage& image) {
  ProjectNames others;
  for (const Commit& table : tables) {
    const Shares* shares = directory.shares.find(table.table.hex());
    if (shares == nullptr || table.is_dropped() || !image.projects.contains(table.name.project))
      continue;
    image.directory.shares.edit(table.lineage().hex()) = {table.lineage(), shares->since};
    for (const std::string& project : shares->since | std::views::keys) others.insert(project);
  }
  others.erase(Shares::anyone);
  return others;
}

void add_people(const Directory& directory, bool everyone, AccessImage& image) {
  Directory& taken = image.directory;
  for (User user : directory.users.values()) {
    std::erase_if(user.roles,
                  [&](const auto& role) { return !taken.projects.contains(role.first); });
    // One who came from elsewhere may have a role there that has been taken away here.
    if (!everyone && user.roles.empty() && !user.origin) continue;
    if (!user.origin) user.origin = image.cluster;
    taken.users.edit(user.name) = user;
  }
  for (Token token : directory.tokens.values()) {
    if (token.kind > TokenKind::SESSION || !taken.users.contains(token.user)) continue;
    if (!token.origin) token.origin = image.cluster;
    taken.tokens.edit(token.digest) = token;
  }
}

}  // namespace

AccessImage take_access_image(const Directory& directory, ClusterId cluster,
                              const std::vector<Commit>& tables,
                              const std::optional<std::vector<std::string>>& projects) {
  AccessImage image{cluster, {directory.revision}};
  if (projects) {
    image.projects = sending_projects(directory, tables, *projects);
  } else {
    for (const Project& project : directory.projects.values()) image.projects.insert(project.name);
    image.directory.peers = directory.peers;
  }
  ProjectNames all = add_shares(directory, tables, image);
  all.insert(image.projects.begin(), image.projects.end());
  for (const std::string& name : all) {
    Project& project = image.directory.projects.edit(name) = directory.project(name);
    if (!project.origin) project.origin = cluster;
    // They are of this cluster's brokers.
    project.topics.clear();
    project.ingests.clear();
  }
  add_people(directory, !projects, image);
  for (ProjectJob job : directory.jobs.values()) {
    if (job.kind == JobKind::NOTEBOOK || !image.projects.contains(job.project)) continue;
    std::erase_if(job.runs, [](const JobRun& run) { return run.is_active(); });
    image.directory.jobs.edit(job.key()) = job;
  }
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
