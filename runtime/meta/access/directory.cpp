#include "runtime/meta/access/directory.hpp"

#include <algorithm>
#include <ranges>

#include "runtime/base/error.hpp"
#include "runtime/model/table/codec.hpp"
#include "runtime/model/table/table_name.hpp"

namespace hh {
namespace {

using Stored = schema::Directory;

void encode_project(const Project& project, Stored::Project::Builder out) {
  out.setName(project.name);
  out.setCreatedMs(project.created_ms);
  if (project.quota_bytes) out.getQuota().setBytes(*project.quota_bytes);
  auto members = out.initMembers(project.members.size());
  for (unsigned i = 0; const auto& [user, role] : project.members) {
    members[i].setUser(user);
    members[i++].setRole(role);
  }
  if (project.topics.empty() && project.ingests.empty()) return;
  encode_all(project.topics | std::views::values, out.initTopics(project.topics.size()));
  encode_all(project.ingests | std::views::values, out.initIngests(project.ingests.size()));
}

Project decode_project(Stored::Project::Reader in) {
  Project project{.name = text_of(in.getName()), .created_ms = in.getCreatedMs()};
  if (in.getQuota().isBytes()) {
    project.quota_bytes = in.getQuota().getBytes();
  } else if (!in.getQuota().isNone()) {
    fail(Code::unsupported, "a project has a quota from a newer version; upgrade this program");
  }
  for (const auto member : in.getMembers()) {
    if (member.getRole() > ProjectRole::OWNER) {
      fail(Code::unsupported, "a newer version has added roles; upgrade this program");
    }
    project.members[text_of(member.getUser())] = member.getRole();
  }
  for (const auto topic : in.getTopics()) project.topics[text_of(topic.getName())] = decode(topic);
  for (const auto ingest : in.getIngests())
    project.ingests[text_of(ingest.getName())] = decode(ingest);
  return project;
}

void encode_token(const std::string& digest, const Token& token, Stored::Token::Builder out) {
  out.setId(token.id);
  out.setDigest(digest);
  out.setUser(token.user);
  if (!token.project.empty()) out.setProject(token.project);
  if (!token.label.empty()) out.setLabel(token.label);
  out.setCreatedMs(token.created_ms);
  out.setExpiresMs(token.expires_ms);
  if (!token.made_by.empty()) out.setMadeBy(token.made_by);
}

}  // namespace

std::string_view role_name(ProjectRole role) {
  return role == ProjectRole::OWNER ? "owner" : "scientist";
}

const Topic& Project::topic(std::string_view given) const {
  if (const auto found = topics.find(given); found != topics.end()) return found->second;
  fail(Code::not_found, "project {} has no topic {}; `hh topic ls` lists the topics",
       in_quotes(name), in_quotes(given));
}

const Ingest& Project::ingest(std::string_view given) const {
  if (const auto found = ingests.find(clean_name(given)); found != ingests.end())
    return found->second;
  fail(Code::not_found, "project {} has no ingest {}; `hh ingest ls` lists the ingests",
       in_quotes(name), in_quotes(given));
}

bool Directory::has_streams() const {
  return std::ranges::any_of(projects | std::views::values, [](const Project& project) {
    return !project.topics.empty() || !project.ingests.empty();
  });
}

std::string Directory::user_named(std::string_view given) const {
  return users.contains(given) ? std::string(given) : clean_name(given);
}

std::string Directory::project_named(std::string_view given) const {
  return projects.contains(given) ? std::string(given) : clean_name(given);
}

const User& Directory::user(std::string_view name) const {
  if (const auto found = users.find(user_named(name)); found != users.end()) return found->second;
  fail(Code::not_found, "there is no user {}; an administrator adds one with `hh user add`",
       in_quotes(name));
}

const Project& Directory::project(std::string_view name) const {
  if (const auto found = projects.find(project_named(name)); found != projects.end())
    return found->second;
  fail(Code::not_found,
       "there is no project {}; an administrator makes one with `hh project create`",
       in_quotes(name));
}

void encode(const AuditEntry& entry, schema::AuditEntry::Builder out) {
  out.setTimeMs(entry.time_ms);
  out.setNode(entry.node);
  out.setUser(entry.user);
  out.setToken(entry.token);
  out.setProject(entry.project);
  out.setAction(entry.action);
  out.setDetail(entry.detail);
  out.setRevision(entry.revision);
}

AuditEntry decode(schema::AuditEntry::Reader in) {
  return {in.getTimeMs(),          text_of(in.getNode()),    text_of(in.getUser()),
          text_of(in.getToken()),  text_of(in.getProject()), text_of(in.getAction()),
          text_of(in.getDetail()), in.getRevision()};
}

void encode(const Directory& directory, schema::Directory::Builder out) {
  out.setRevision(directory.revision);
  auto users = out.initUsers(directory.users.size());
  for (unsigned i = 0; const User& user : directory.users | std::views::values) {
    users[i].setName(user.name);
    users[i++].setAdmin(user.admin);
  }
  auto tokens = out.initTokens(directory.tokens.size());
  for (unsigned i = 0; const auto& [digest, token] : directory.tokens)
    encode_token(digest, token, tokens[i++]);
  auto projects = out.initProjects(directory.projects.size());
  for (unsigned i = 0; const Project& project : directory.projects | std::views::values) {
    encode_project(project, projects[i++]);
  }
  auto shares = out.initShares(directory.shares.size());
  for (unsigned i = 0; const auto& [share, since] : directory.shares) {
    shares[i].setSince(raw(since));
    encode(share.table, shares[i].initTable());
    shares[i++].setProject(share.project);
  }
  encode_texts(directory.seeds, out.initSeeds(directory.seeds.size()));
  encode_all(directory.recent, out.initRecent(directory.recent.size()));
}

Directory decode(schema::Directory::Reader in) {
  Directory directory{in.getRevision()};
  for (const auto user : in.getUsers()) {
    directory.users[text_of(user.getName())] = {text_of(user.getName()), user.getAdmin()};
  }
  for (const auto token : in.getTokens()) {
    directory.tokens[text_of(token.getDigest())] = {
        text_of(token.getId()),    text_of(token.getUser()), text_of(token.getProject()),
        text_of(token.getLabel()), token.getCreatedMs(),     token.getExpiresMs(),
        text_of(token.getMadeBy())};
  }
  for (const auto project : in.getProjects())
    directory.projects[text_of(project.getName())] = decode_project(project);
  for (const auto share : in.getShares()) {
    directory.shares[{decode_id<TableId>(share.getTable()), text_of(share.getProject())}] =
        Version{share.getSince()};
  }
  for (const auto digest : in.getSeeds()) directory.seeds.insert(text_of(digest));
  for (const auto entry : in.getRecent()) directory.recent.push_back(decode(entry));
  return directory;
}

}  // namespace hh
