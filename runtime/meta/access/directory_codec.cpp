#include "runtime/meta/access/directory_codec.hpp"

#include "runtime/base/error.hpp"
#include "runtime/model/table/codec.hpp"

namespace hh {
namespace {

using Stored = schema::Directory;

// Calls `use` with the member of Directory that page `number` is of, and the page's index there.
template <class Use>
auto with_map_of(std::uint16_t number, const Use& use) {
  const std::size_t index = number % pages_a_map;
  switch (number / pages_a_map) {
    case 0:
      return use(&Directory::users, index);
    case 1:
      return use(&Directory::tokens, index);
    case 2:
      return use(&Directory::projects, index);
    case 3:
      return use(&Directory::shares, index);
    default:
      return use(&Directory::jobs, index);
  }
}

template <class Enum>
Enum known(Enum value, Enum last, std::string_view what) {
  if (value > last)
    fail(Code::unsupported, "a newer version has added {}; upgrade this program", what);
  return value;
}

template <class Value>
using Listed = std::vector<const Value*>;

template <class Range>
auto listed(Range&& values) {
  Listed<std::ranges::range_value_t<Range>> pointers;
  for (const auto& value : values) pointers.push_back(&value);
  return pointers;
}

void encode_sign_in(const SignIn& sign_in, Stored::SignIn::Builder out) {
  out.setMethod(sign_in.method);
  out.setPasswordHash(sign_in.password_hash);
  out.setIdentity(sign_in.identity);
  out.setTotpSecret(sign_in.totp_secret);
  out.setChangedMs(sign_in.changed_ms);
}

void encode_list(const Listed<User>& users, Stored::Builder page) {
  auto list = page.initUsers(users.size());
  for (unsigned i = 0; const User* user : users) {
    auto out = list[i++];
    out.setName(user->name);
    out.setAdmin(user->admin);
    out.setId(user->id);
    auto roles = out.initRoles(user->roles.size());
    for (unsigned r = 0; const auto& [project, role] : user->roles) {
      roles[r].setProject(project);
      roles[r++].setRole(role);
    }
    if (user->sign_in != SignIn{}) encode_sign_in(user->sign_in, out.initSignIn());
    if (user->origin) encode(user->origin, out.initOrigin());
    encode_texts(user->ended_tokens, out.initEndedTokens(user->ended_tokens.size()));
  }
}

void encode_list(const Listed<Token>& tokens, Stored::Builder page) {
  auto list = page.initTokens(tokens.size());
  for (unsigned i = 0; const Token* token : tokens) {
    auto out = list[i++];
    out.setId(token->id);
    out.setDigest(token->digest);
    out.setUser(token->user);
    if (!token->project.empty()) out.setProject(token->project);
    if (!token->label.empty()) out.setLabel(token->label);
    out.setCreatedMs(token->created_ms);
    out.setExpiresMs(token->expires_ms);
    if (!token->made_by.empty()) out.setMadeBy(token->made_by);
    out.setKind(token->kind);
    if (token->origin) encode(token->origin, out.initOrigin());
  }
}

void encode_list(const Listed<Project>& projects, Stored::Builder page) {
  auto list = page.initProjects(projects.size());
  for (unsigned i = 0; const Project* project : projects) {
    auto out = list[i++];
    out.setName(project->name);
    out.setCreatedMs(project->created_ms);
    if (project->quota_bytes) out.getQuota().setBytes(*project->quota_bytes);
    if (project->cpu_quota_s) out.setCpuQuotaS(static_cast<std::int64_t>(*project->cpu_quota_s));
    if (project->origin) encode(project->origin, out.initOrigin());
    encode_all(project->topics | std::views::values, out.initTopics(project->topics.size()));
    encode_all(project->ingests | std::views::values, out.initIngests(project->ingests.size()));
  }
}

void encode_list(const Listed<Shares>& tables, Stored::Builder page) {
  std::size_t count = 0;
  for (const Shares* shares : tables) count += shares->since.size();
  auto list = page.initShares(count);
  for (unsigned i = 0; const Shares* shares : tables) {
    for (const auto& [project, since] : shares->since) {
      auto out = list[i++];
      encode(shares->table, out.initTable());
      out.setProject(project);
      out.setSince(raw(since));
    }
  }
}

void encode_list(const Listed<ProjectJob>& jobs, Stored::Builder page) {
  auto list = page.initJobs(jobs.size());
  for (unsigned i = 0; const ProjectJob* job : jobs) encode(*job, list[i++]);
}

// Format 1 keeps roles with the projects, and a node of 0.1.0 knows no others.
void move_roles_to_projects(const Directory& directory, Stored::Builder out) {
  for (auto user : out.getUsers()) user.disownRoles();
  for (auto project : out.getProjects()) {
    const ByName<ProjectRole> members = directory.members_of(text_of(project.getName()));
    auto list = project.initMembers(members.size());
    for (unsigned i = 0; const auto& [user, role] : members) {
      list[i].setUser(user);
      list[i++].setRole(role);
    }
  }
}

User decode_user(Stored::User::Reader in) {
  const auto sign_in = in.getSignIn();
  User user{.name = text_of(in.getName()),
            .admin = in.getAdmin(),
            .sign_in = {known(sign_in.getMethod(), SignInMethod::OIDC, "ways to sign in"),
                        text_of(sign_in.getPasswordHash()), text_of(sign_in.getIdentity()),
                        text_of(sign_in.getTotpSecret()), sign_in.getChangedMs()},
            .origin = decode_id<ClusterId>(in.getOrigin()),
            .ended_tokens = decode_texts(in.getEndedTokens()),
            .id = in.getId()};
  for (const auto role : in.getRoles())
    user.roles[text_of(role.getProject())] = known(role.getRole(), ProjectRole::OWNER, "roles");
  return user;
}

Token decode_token(Stored::Token::Reader in) {
  return {text_of(in.getDigest()),
          text_of(in.getId()),
          text_of(in.getUser()),
          text_of(in.getProject()),
          text_of(in.getLabel()),
          in.getCreatedMs(),
          in.getExpiresMs(),
          text_of(in.getMadeBy()),
          known(in.getKind(), TokenKind::BACKUP, "kinds of token"),
          decode_id<ClusterId>(in.getOrigin())};
}

Project decode_project(Stored::Project::Reader in) {
  Project project{.name = text_of(in.getName()),
                  .created_ms = in.getCreatedMs(),
                  .origin = decode_id<ClusterId>(in.getOrigin())};
  if (in.getQuota().isBytes()) {
    project.quota_bytes = in.getQuota().getBytes();
  } else if (!in.getQuota().isNone()) {
    fail(Code::unsupported, "a project has a quota from a newer version; upgrade this program");
  }
  if (in.getCpuQuotaS() >= 0) project.cpu_quota_s = in.getCpuQuotaS();
  for (const auto topic : in.getTopics()) project.topics[text_of(topic.getName())] = decode(topic);
  for (const auto ingest : in.getIngests())
    project.ingests[text_of(ingest.getName())] = decode(ingest);
  return project;
}

void encode_unpaged_fields(const Directory& directory, Stored::Builder out) {
  out.setRevision(directory.revision);
  encode_texts(directory.seeds, out.initSeeds(directory.seeds.size()));
  encode_all(directory.recent, out.initRecent(directory.recent.size()));
  encode_numbers(directory.removed_users, out.initRemovedUsers(directory.removed_users.size()));
  auto peers = out.initPeers(directory.peers.size());
  for (unsigned i = 0; const PeerCluster& peer : directory.peers | std::views::values) {
    peers[i].setName(peer.name);
    peers[i].setUrl(peer.url);
    peers[i++].setCa(peer.ca);
  }
}

}  // namespace

void encode_whole(const Directory& directory, Stored::Builder out) {
  encode_unpaged_fields(directory, out);
  encode_list(listed(directory.users.values()), out);
  encode_list(listed(directory.tokens.values()), out);
  encode_list(listed(directory.projects.values()), out);
  encode_list(listed(directory.shares.values()), out);
  encode_list(listed(directory.jobs.values()), out);
}

void encode_page(const Directory& directory, std::uint16_t number, Stored::Builder out) {
  with_map_of(number, [&](auto map, std::size_t index) {
    encode_list(listed((directory.*map).page(index) | std::views::values), out);
  });
}

void encode_root(const Directory& directory, Stored::Builder out) {
  if (directory.pages.empty()) {
    encode_whole(directory, out);
    return move_roles_to_projects(directory, out);
  }
  encode_unpaged_fields(directory, out);
  auto pages = out.initPages(directory.pages.size());
  for (unsigned i = 0; const auto& [number, page] : directory.pages) {
    pages[i].setNumber(number);
    pages[i].setStamp(page.stamp);
    pages[i++].setRevision(page.revision);
  }
}

void add_entries(Stored::Reader in, Directory& directory) {
  for (const auto user : in.getUsers())
    directory.users.edit(text_of(user.getName())) = decode_user(user);
  for (const auto token : in.getTokens())
    directory.tokens.edit(text_of(token.getDigest())) = decode_token(token);
  for (const auto project : in.getProjects()) {
    const std::string name = text_of(project.getName());
    directory.projects.edit(name) = decode_project(project);
    for (const auto member : project.getMembers()) {
      directory.users.edit(text_of(member.getUser())).roles[name] =
          known(member.getRole(), ProjectRole::OWNER, "roles");
    }
  }
  for (const auto share : in.getShares()) {
    const auto table = decode_id<TableId>(share.getTable());
    Shares& shares = directory.shares.edit(table.hex());
    shares.table = table;
    shares.since[text_of(share.getProject())] = Version{share.getSince()};
  }
  for (const auto stored : in.getJobs()) {
    const ProjectJob job = decode(stored);
    directory.jobs.edit(job.key()) = job;
  }
}

Directory decode(Stored::Reader in) {
  Directory directory{in.getRevision()};
  add_entries(in, directory);
  for (const auto peer : in.getPeers()) {
    directory.peers[text_of(peer.getName())] = {text_of(peer.getName()), text_of(peer.getUrl()),
                                                text_of(peer.getCa())};
  }
  for (const auto digest : in.getSeeds()) directory.seeds.insert(text_of(digest));
  for (const std::uint64_t id : in.getRemovedUsers()) directory.removed_users.push_back(id);
  for (const auto entry : in.getRecent()) directory.recent.push_back(decode(entry));
  for (const auto page : in.getPages()) {
    const auto number = known<std::uint16_t>(page.getNumber(), directory_page_count - 1, "pages");
    directory.pages[number] = {number, page.getStamp(), page.getRevision()};
  }
  return directory;
}

bool is_empty_page(const Directory& directory, std::uint16_t number) {
  return with_map_of(
      number, [&](auto map, std::size_t index) { return (directory.*map).page(index).empty(); });
}

bool is_same_page(const Directory& a, const Directory& b, std::uint16_t number) {
  return with_map_of(
      number, [&](auto map, std::size_t index) { return (a.*map).has_same_page(b.*map, index); });
}

void share_page(const Directory& from, std::uint16_t number, Directory& to) {
  with_map_of(number, [&](auto map, std::size_t index) { (to.*map).share_page(from.*map, index); });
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

}  // namespace hh
