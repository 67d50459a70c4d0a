#include <algorithm>
#include <array>

#include "runtime/base/error.hpp"
#include "runtime/net/kafka/handle.hpp"

namespace hh::kafka {
namespace {

constexpr int request_timeout_ms = 5000;
constexpr int scram_iterations = 4096;  // The least allowed. Our passwords cannot be guessed.
constexpr std::string_view principal_type = "User:";
constexpr std::string_view no_topic_id = "AAAAAAAAAAAAAAAAAAAAAA";

using Event = Owned<rd_kafka_event_t>;
using Binding = Owned<rd_kafka_AclBinding_t>;
using Partitions = Owned<rd_kafka_topic_partition_list_t>;

// The library's lists come as a pointer and a count.
template <class Item, class From>
std::span<Item> list_of(Item* (*get)(const From*, std::size_t*), const From* from) {
  std::size_t count = 0;
  Item* items = get(from, &count);
  return {items, count};
}

struct AclForm {
  rd_kafka_ResourceType_t resource;
  rd_kafka_ResourcePatternType_t pattern;
  rd_kafka_AclOperation_t operation;

  bool operator==(const AclForm&) const = default;
};

// In the order of Permit::To. Reading and writing both imply describing.
constexpr std::array<AclForm, 4> acl_forms{
    {{RD_KAFKA_RESOURCE_TOPIC, RD_KAFKA_RESOURCE_PATTERN_LITERAL, RD_KAFKA_ACL_OPERATION_READ},
     {RD_KAFKA_RESOURCE_TOPIC, RD_KAFKA_RESOURCE_PATTERN_LITERAL, RD_KAFKA_ACL_OPERATION_WRITE},
     {RD_KAFKA_RESOURCE_GROUP, RD_KAFKA_RESOURCE_PATTERN_PREFIXED, RD_KAFKA_ACL_OPERATION_READ},
     {RD_KAFKA_RESOURCE_TRANSACTIONAL_ID, RD_KAFKA_RESOURCE_PATTERN_PREFIXED,
      RD_KAFKA_ACL_OPERATION_WRITE}}};

struct Bindings {
  explicit Bindings(const std::vector<Permit>& permits) {
    for (const Permit& permit : permits) {
      const AclForm form = acl_forms.at(raw(permit.to));
      const std::string principal = std::string(principal_type) + permit.login;
      pointers.push_back(rd_kafka_AclBinding_new(form.resource, permit.name.c_str(), form.pattern,
                                                 principal.c_str(), "*", form.operation,
                                                 RD_KAFKA_ACL_PERMISSION_TYPE_ALLOW, nullptr, 0));
      owned.emplace_back(pointers.back(), rd_kafka_AclBinding_destroy);
    }
  }

  std::vector<rd_kafka_AclBinding_t*> pointers;
  std::vector<Binding> owned;
};

class AdminClient final : public Admin {
 public:
  explicit AdminClient(const Settings& settings) : handle_(RD_KAFKA_PRODUCER, settings) {}

  std::vector<std::optional<TopicState>> describe(const std::vector<std::string>& topics) override {
    std::map<std::string, TopicState> found = find_topics(topics);
    list_offsets(found, RD_KAFKA_OFFSET_BEGINNING, &TopicState::first);
    list_offsets(found, RD_KAFKA_OFFSET_END, &TopicState::end);
    std::vector<std::optional<TopicState>> states(topics.size());
    for (std::size_t i = 0; i < topics.size(); ++i) {
      if (found.contains(topics[i])) states[i] = found.at(topics[i]);
    }
    return states;
  }

  void create_topic(const std::string& name, int partitions, Settings settings) override {
    const int copies = std::min(count_brokers(), 3);
    settings["min.insync.replicas"] = copies == 3 ? "2" : "1";
    std::array<char, 256> reason{};
    const Owned<rd_kafka_NewTopic_t> topic(
        rd_kafka_NewTopic_new(name.c_str(), partitions, copies, reason.data(), reason.size()),
        rd_kafka_NewTopic_destroy);
    if (!topic) handle_.check(RD_KAFKA_RESP_ERR__INVALID_ARG, reason.data());
    for (const auto& [key, value] : settings)
      handle_.check(rd_kafka_NewTopic_set_config(topic.get(), key.c_str(), value.c_str()));
    rd_kafka_NewTopic_t* one = topic.get();
    const Event reply = request(rd_kafka_CreateTopics, &one, 1);
    for (const auto* each : list_of(rd_kafka_CreateTopics_result_topics, reply.get()))
      handle_.check(rd_kafka_topic_result_error(each), rd_kafka_topic_result_error_string(each));
  }

  void drop_topic(const std::string& name) override {
    const Owned<rd_kafka_DeleteTopic_t> topic(rd_kafka_DeleteTopic_new(name.c_str()),
                                              rd_kafka_DeleteTopic_destroy);
    rd_kafka_DeleteTopic_t* one = topic.get();
    const Event reply = request(rd_kafka_DeleteTopics, &one, 1);
    for (const auto* each : list_of(rd_kafka_DeleteTopics_result_topics, reply.get())) {
      const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(each);
      if (code != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        handle_.check(code, rd_kafka_topic_result_error_string(each));
    }
  }

  std::set<std::string> logins(std::string_view prefix) override {
    const Event reply = request(rd_kafka_DescribeUserScramCredentials, nullptr, 0);
    std::set<std::string> found;
    for (const auto* each :
         list_of(rd_kafka_DescribeUserScramCredentials_result_descriptions, reply.get())) {
      const std::string_view login = rd_kafka_UserScramCredentialsDescription_user(each);
      if (login.starts_with(prefix)) found.emplace(login);
    }
    return found;
  }

  std::set<Permit> permits(std::string_view prefix) override {
    const Binding all(
        rd_kafka_AclBindingFilter_new(RD_KAFKA_RESOURCE_ANY, nullptr, RD_KAFKA_RESOURCE_PATTERN_ANY,
                                      nullptr, nullptr, RD_KAFKA_ACL_OPERATION_ANY,
                                      RD_KAFKA_ACL_PERMISSION_TYPE_ALLOW, nullptr, 0),
        rd_kafka_AclBinding_destroy);
    const Event reply = request(rd_kafka_DescribeAcls, all.get());
    const std::string ours = std::string(principal_type).append(prefix);
    std::set<Permit> found;
    for (const auto* each : list_of(rd_kafka_DescribeAcls_result_acls, reply.get())) {
      const std::string_view principal = rd_kafka_AclBinding_principal(each);
      const auto* form =
          std::ranges::find(acl_forms, AclForm{rd_kafka_AclBinding_restype(each),
                                               rd_kafka_AclBinding_resource_pattern_type(each),
                                               rd_kafka_AclBinding_operation(each)});
      if (!principal.starts_with(ours) || form == acl_forms.end()) continue;
      found.insert({std::string(principal.substr(principal_type.size())),
                    static_cast<Permit::To>(form - acl_forms.begin()),
                    rd_kafka_AclBinding_name(each)});
    }
    return found;
  }

  void set_login(const std::string& login, const std::optional<std::string>& password) override {
    constexpr auto mechanism = RD_KAFKA_SCRAM_MECHANISM_SHA_512;
    const Owned<rd_kafka_UserScramCredentialAlteration_t> change(
        password ? rd_kafka_UserScramCredentialUpsertion_new(
                       login.c_str(), mechanism, scram_iterations,
                       reinterpret_cast<const unsigned char*>(password->data()), password->size(),
                       nullptr, 0)
                 : rd_kafka_UserScramCredentialDeletion_new(login.c_str(), mechanism),
        rd_kafka_UserScramCredentialAlteration_destroy);
    auto* one = change.get();
    const Event reply = request(rd_kafka_AlterUserScramCredentials, &one, 1);
    for (const auto* each :
         list_of(rd_kafka_AlterUserScramCredentials_result_responses, reply.get())) {
      const auto* error = rd_kafka_AlterUserScramCredentials_result_response_error(each);
      if (rd_kafka_error_code(error) != RD_KAFKA_RESP_ERR_RESOURCE_NOT_FOUND) handle_.check(error);
    }
  }

  void grant(const std::vector<Permit>& permits) override {
    if (permits.empty()) return;
    Bindings bindings(permits);
    const Event reply = request(rd_kafka_CreateAcls, bindings.pointers.data(), permits.size());
    for (const auto* each : list_of(rd_kafka_CreateAcls_result_acls, reply.get()))
      handle_.check(rd_kafka_acl_result_error(each));
  }

  void revoke(const std::vector<Permit>& permits) override {
    if (permits.empty()) return;
    Bindings bindings(permits);
    const Event reply = request(rd_kafka_DeleteAcls, bindings.pointers.data(), permits.size());
    for (const auto* each : list_of(rd_kafka_DeleteAcls_result_responses, reply.get()))
      handle_.check(rd_kafka_DeleteAcls_result_response_error(each));
  }

 private:
  // Sends one request of the admin API, and waits for its reply.
  template <class Send, class... Arguments>
  Event request(Send send, Arguments... arguments) {
    rd_kafka_t* client = handle_.get();
    const Owned<rd_kafka_AdminOptions_t> options(
        rd_kafka_AdminOptions_new(client, RD_KAFKA_ADMIN_OP_ANY), rd_kafka_AdminOptions_destroy);
    rd_kafka_AdminOptions_set_request_timeout(options.get(), request_timeout_ms, nullptr, 0);
    const Owned<rd_kafka_queue_t> queue(rd_kafka_queue_new(client), rd_kafka_queue_destroy);
    send(client, arguments..., options.get(), queue.get());
    Event reply(rd_kafka_queue_poll(queue.get(), 2 * request_timeout_ms), rd_kafka_event_destroy);
    handle_.serve_callbacks();
    if (!reply) handle_.check(RD_KAFKA_RESP_ERR__TIMED_OUT);
    handle_.check(rd_kafka_event_error(reply.get()), rd_kafka_event_error_string(reply.get()));
    return reply;
  }

  int count_brokers() {
    const rd_kafka_metadata_t* cluster = nullptr;
    handle_.check(rd_kafka_metadata(handle_.get(), 0, nullptr, &cluster, request_timeout_ms));
    const Owned<const rd_kafka_metadata_t> owned(cluster, rd_kafka_metadata_destroy);
    return cluster->broker_cnt;
  }

  // Brokers before Kafka 2.8, and some that imitate them, give topics no id.
  std::string id_of(const rd_kafka_TopicDescription_t* topic) {
    std::string id = rd_kafka_Uuid_base64str(rd_kafka_TopicDescription_topic_id(topic));
    if (id != no_topic_id) return id;
    const std::unique_ptr<char, decltype(&std::free)> cluster(
        rd_kafka_clusterid(handle_.get(), request_timeout_ms), std::free);
    return cluster ? cluster.get() : id;
  }

  // With an offset of 0 for each partition.
  std::map<std::string, TopicState> find_topics(const std::vector<std::string>& topics) {
    std::map<std::string, TopicState> found;
    if (topics.empty()) return found;
    std::vector<const char*> names(topics.size());
    std::ranges::transform(topics, names.begin(), &std::string::c_str);
    const Owned<rd_kafka_TopicCollection_t> wanted(
        rd_kafka_TopicCollection_of_topic_names(names.data(), names.size()),
        rd_kafka_TopicCollection_destroy);
    const Event reply = request(rd_kafka_DescribeTopics, wanted.get());
    for (const auto* each : list_of(rd_kafka_DescribeTopics_result_topics, reply.get())) {
      const rd_kafka_error_t* error = rd_kafka_TopicDescription_error(each);
      if (rd_kafka_error_code(error) == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) continue;
      handle_.check(error);
      const std::string name = rd_kafka_TopicDescription_name(each);
      const Offsets zeros(list_of(rd_kafka_TopicDescription_partitions, each).size());
      found[name] = {name + '@' + id_of(each), zeros, zeros};
    }
    return found;
  }

  void list_offsets(std::map<std::string, TopicState>& topics, std::int64_t which,
                    Offsets TopicState::* field) {
    const Partitions wanted(rd_kafka_topic_partition_list_new(0),
                            rd_kafka_topic_partition_list_destroy);
    for (const auto& [name, state] : topics) {
      for (std::int32_t partition = 0; partition < std::ssize(state.end); ++partition)
        rd_kafka_topic_partition_list_add(wanted.get(), name.c_str(), partition)->offset = which;
    }
    if (wanted->cnt == 0) return;
    const Event reply = request(rd_kafka_ListOffsets, wanted.get());
    for (const auto* each : list_of(rd_kafka_ListOffsets_result_infos, reply.get())) {
      const auto* found = rd_kafka_ListOffsetsResultInfo_topic_partition(each);
      handle_.check(found->err);
      (topics.at(found->topic).*field).at(found->partition) = found->offset;
    }
  }

  Handle handle_;
};

}  // namespace

std::unique_ptr<Admin> make_admin(const Settings& settings) {
  return std::make_unique<AdminClient>(settings);
}

}  // namespace hh::kafka
