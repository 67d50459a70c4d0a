// A project's Kafka topics. Each is a topic at the cluster's brokers and an entry in the directory.
#include <numeric>
#include <ranges>

#include "apps/node/routes/routes.hpp"
#include "runtime/engine/stream/broker_access.hpp"
#include "runtime/meta/admin/project_edits.hpp"

namespace hh {
namespace {

constexpr std::size_t max_topic_name_bytes = 100;
constexpr std::uint64_t max_partitions = 256;
constexpr std::uint64_t usual_partitions = 4;

void check_topic_name(const std::string& name) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  };
  if (!name.empty() && name.size() <= max_topic_name_bytes && std::ranges::all_of(name, is_plain))
    return;
  fail(Code::invalid, "{} is not a topic's name: write 1 to {} of a-z, A-Z, 0-9, _ and -",
       in_quotes(name), max_topic_name_bytes);
}

template <class Work>
auto ask_brokers(const Exchange& x, const Work& work) {
  Brokers& brokers = x.api.brokers();
  return x.api.wait(brokers.run([&brokers, work] { return work(*brokers.own()); }));
}

Json describe_topic(const Rights& caller, const Project& project, const Topic& topic,
                    const std::optional<kafka::TopicState>& state) {
  const auto role = caller.reads_all_of(project.name) ? caller.role_in(project.name) : std::nullopt;
  const auto sum = [](const Offsets& each) { return std::reduce(each.begin(), each.end()); };
  return {{"name", project.name + '.' + topic.name},
          {"topic", topic.broker_name},
          {"access", Grant{.role = role}.access()},
          {"columns", describe_columns(topic.schema)},
          {"shared_with", role ? Json(topic.shared_with) : Json::array()},
          {"partitions", state ? Json(state->end.size()) : Json()},
          {"records", state ? Json(sum(state->end) - sum(state->first)) : Json()}};
}

// Without the brokers' figures if they do not answer.
Json describe_topics(const Exchange& x, const std::function<bool(const Topic&)>& is_wanted) {
  const Rights caller = x.rights();
  std::vector<std::pair<const Project*, const Topic*>> topics;
  std::vector<std::string> names;
  for (const Project* each : sorted_by_name(caller.directory().projects)) {
    const Project& project = *each;
    for (const Topic& topic : project.topics | std::views::values) {
      if (!caller.reads_topic(project, topic) || !is_wanted(topic)) continue;
      topics.emplace_back(&project, &topic);
      names.push_back(topic.broker_name);
    }
  }
  std::vector<std::optional<kafka::TopicState>> states(names.size());
  Json fault;
  try {
    if (!names.empty())
      states = ask_brokers(x, [names](kafka::Admin& admin) { return admin.describe(names); });
  } catch (const Error& error) {
    fault = error.what();
  }
  Json listed = Json::array();
  for (std::size_t i = 0; i < topics.size(); ++i) {
    listed.push_back(describe_topic(caller, *topics[i].first, *topics[i].second, states[i]));
    listed.back()["fault"] = states[i] || !fault.is_null() ? fault : Json("the brokers lack it");
  }
  return listed;
}

Json list_topics(Exchange& x) {
  x.rights().require_place();
  return describe_topics(x, [](const Topic&) { return true; });
}

Json one_topic(const Exchange& x, const std::string& name) {
  const std::string wanted =
      x.rights().require_topic_reader(x.segment("project"), name).broker_name;
  return describe_topics(x, [&](const Topic& each) { return each.broker_name == wanted; }).at(0);
}

Json get_topic(Exchange& x) { return one_topic(x, x.segment("topic")); }

bool is_at_brokers(const Exchange& x, const std::string& name) {
  const auto describe = [name](kafka::Admin& admin) { return admin.describe({name}); };
  return ask_brokers(x, describe).front().has_value();
}

// A broker learns of a new topic a moment after the controller has made it.
void await_topic(const Exchange& x, const std::string& name) {
  for (int tries = 0; tries < 100; ++tries) {
    try {
      if (is_at_brokers(x, name)) return;
    } catch (const Error& error) {
      if (error.code() != Code::unavailable) throw;
    }
    x.api.wait(x.api.node().env.clock.sleep(Duration(50)));
  }
}

void make_at_brokers(Exchange& x, const std::string& name) {
  const std::uint64_t partitions = x.fields().count("partitions").value_or(usual_partitions);
  if (partitions == 0 || partitions > max_partitions)
    fail(Code::invalid, "a topic has 1 to {} partitions", max_partitions);
  kafka::Settings settings;
  if (const auto seconds = x.fields().count("retention_s"))
    settings["retention.ms"] = std::to_string(std::min<std::uint64_t>(*seconds, UINT32_MAX) * 1000);
  if (is_at_brokers(x, name)) {
    fail(Code::conflict,
         "the brokers already have a topic {}; an administrator can give it to the project with "
         "--adopt",
         in_quotes(name));
  }
  x.api.wait(close_to_strangers(x.api.node(), x.api.brokers(), name));
  ask_brokers(x, [=](kafka::Admin& admin) {
    admin.create_topic(name, static_cast<int>(partitions), settings);
  });
  await_topic(x, name);
}

Json create_topic(Exchange& x) {
  const Rights caller = x.rights();
  const Project& project = caller.directory().project(x.segment("project"));
  const std::string name = x.fields().required_text("name");
  check_topic_name(name);
  const Topic topic{name, broker_topic_name(project.name, name), given_columns(x.fields())};
  const auto add = [topic](Project& edited, const Rights& /*caller*/) {
    if (!edited.topics.emplace(topic.name, topic).second)
      fail(Code::conflict, "there is already a topic {}", in_quotes(topic.name));
    return in_quotes(topic.name);
  };
  // A refusal after the brokers have made the topic would leave it there, in the way of a retry.
  Project trial = project;
  add(trial, caller);
  x.api.wait(x.api.node().membership.require_upgraded_nodes("a topic or ingest"));

  if (x.fields().flag("adopt")) {
    caller.require_administrator();
    if (!is_at_brokers(x, topic.broker_name))
      fail(Code::not_found, "the brokers have no topic {}", in_quotes(topic.broker_name));
    x.api.wait(close_to_strangers(x.api.node(), x.api.brokers(), topic.broker_name));
  } else {
    make_at_brokers(x, topic.broker_name);
  }
  change_directory(x, streams_edit(project.name, "topic create", add));
  return one_topic(x, name);
}

void edit_topic(const Exchange& x, const char* action,
                const std::function<std::string(Project&, Topic&, const Directory&)>& edit) {
  const auto apply = [edit, name = x.segment("topic")](Project& project, const Rights& caller) {
    return edit(project, project.topics.at(project.topic(name).name), caller.directory());
  };
  change_directory(x, streams_edit(x.segment("project"), action, apply));
}

// The records go first, so that no failure leaves them where no one sees them.
Json drop_topic(Exchange& x) {
  const std::string name =
      x.rights().require_topic_reader(x.segment("project"), x.segment("topic")).broker_name;
  ask_brokers(x, [name](kafka::Admin& admin) { admin.drop_topic(name); });
  edit_topic(x, "topic drop", [](Project& project, Topic& topic, const Directory&) {
    return in_quotes(project.topics.extract(topic.name).key());
  });
  return Json::object();
}

Json set_topic_schema(Exchange& x) {
  const Schema schema = given_columns(x.fields());
  edit_topic(x, "topic schema", [schema](Project&, Topic& topic, const Directory&) {
    topic.schema = schema;
    return fmt::format("{} has {} columns", in_quotes(topic.name), schema.columns.size());
  });
  return get_topic(x);
}

Json set_topic_share(Exchange& x) {
  const bool shared = x.request.method != "DELETE";
  const auto edit = [shared, given = x.segment("other")](Project& project, Topic& topic,
                                                         const Directory& directory) {
    const std::string& other = directory.project(given).name;
    if (other == project.name)
      fail(Code::invalid, "the topic is in project {} already", in_quotes(other));
    topic.shared_with.erase(other);
    if (shared) topic.shared_with.insert(other);
    return fmt::format("{} with {}", in_quotes(topic.name), in_quotes(other));
  };
  edit_topic(x, shared ? "topic share" : "topic unshare", edit);
  return get_topic(x);
}

Json topic_config(Exchange& x) {
  const std::string name =
      x.rights().require_topic_reader(x.segment("project"), x.segment("topic")).broker_name;
  Json settings = x.api.wait(issue_login(x.api.node(), x.api.brokers(), x.state.bearer));
  x.api.wait(x.api.actors().broker_guard->ask({}));
  settings["topic"] = name;
  return settings;
}

}  // namespace

Handlers topic_handlers() {
  return {
      {"listTopics", as_json<list_topics>},
      {"createTopic", as_json<create_topic>},
      {"getTopic", as_json<get_topic>},
      {"dropTopic", as_json<drop_topic>},
      {"setTopicSchema", as_json<set_topic_schema>},
      {"shareTopic", as_json<set_topic_share>},
      {"unshareTopic", as_json<set_topic_share>},
      {"topicConfig", as_json<topic_config>},
  };
}

}  // namespace hh
