// librdkafka's header, and the later calls that we use where that is as old as Debian 12's.
#pragma once

#include <librdkafka/rdkafka.h>

#include <cstddef>

#if RD_KAFKA_VERSION < 0x020300ff
// NOLINTBEGIN(readability-identifier-naming, performance-enum-size)
constexpr auto RD_KAFKA_RESOURCE_TRANSACTIONAL_ID = static_cast<rd_kafka_ResourceType_t>(5);
enum rd_kafka_ScramMechanism_t { RD_KAFKA_SCRAM_MECHANISM_SHA_512 = 2 };

extern "C" {

struct rd_kafka_Uuid_t;
const char* rd_kafka_Uuid_base64str(const rd_kafka_Uuid_t*);

struct rd_kafka_TopicCollection_t;
rd_kafka_TopicCollection_t* rd_kafka_TopicCollection_of_topic_names(const char**, std::size_t);
void rd_kafka_TopicCollection_destroy(rd_kafka_TopicCollection_t*);

struct rd_kafka_TopicDescription_t;
void rd_kafka_DescribeTopics(rd_kafka_t*, const rd_kafka_TopicCollection_t*,
                             const rd_kafka_AdminOptions_t*, rd_kafka_queue_t*);
const rd_kafka_TopicDescription_t** rd_kafka_DescribeTopics_result_topics(const rd_kafka_event_t*,
                                                                          std::size_t*);
const char* rd_kafka_TopicDescription_name(const rd_kafka_TopicDescription_t*);
const rd_kafka_error_t* rd_kafka_TopicDescription_error(const rd_kafka_TopicDescription_t*);
const rd_kafka_Uuid_t* rd_kafka_TopicDescription_topic_id(const rd_kafka_TopicDescription_t*);
struct rd_kafka_TopicPartitionInfo_t;
const rd_kafka_TopicPartitionInfo_t** rd_kafka_TopicDescription_partitions(
    const rd_kafka_TopicDescription_t*, std::size_t*);

struct rd_kafka_ListOffsetsResultInfo_t;
void rd_kafka_ListOffsets(rd_kafka_t*, rd_kafka_topic_partition_list_t*,
                          const rd_kafka_AdminOptions_t*, rd_kafka_queue_t*);
const rd_kafka_ListOffsetsResultInfo_t** rd_kafka_ListOffsets_result_infos(const rd_kafka_event_t*,
                                                                           std::size_t*);
const rd_kafka_topic_partition_t* rd_kafka_ListOffsetsResultInfo_topic_partition(
    const rd_kafka_ListOffsetsResultInfo_t*);

struct rd_kafka_UserScramCredentialsDescription_t;
void rd_kafka_DescribeUserScramCredentials(rd_kafka_t*, const char** users, std::size_t,
                                           const rd_kafka_AdminOptions_t*, rd_kafka_queue_t*);
const rd_kafka_UserScramCredentialsDescription_t**
rd_kafka_DescribeUserScramCredentials_result_descriptions(const rd_kafka_event_t*, std::size_t*);
const char* rd_kafka_UserScramCredentialsDescription_user(
    const rd_kafka_UserScramCredentialsDescription_t*);

struct rd_kafka_UserScramCredentialAlteration_t;
rd_kafka_UserScramCredentialAlteration_t* rd_kafka_UserScramCredentialUpsertion_new(
    const char* user, rd_kafka_ScramMechanism_t, int32_t iterations, const unsigned char* password,
    std::size_t, const unsigned char* salt, std::size_t);
rd_kafka_UserScramCredentialAlteration_t* rd_kafka_UserScramCredentialDeletion_new(
    const char* user, rd_kafka_ScramMechanism_t);
void rd_kafka_UserScramCredentialAlteration_destroy(rd_kafka_UserScramCredentialAlteration_t*);

struct rd_kafka_AlterUserScramCredentials_result_response_t;
void rd_kafka_AlterUserScramCredentials(rd_kafka_t*, rd_kafka_UserScramCredentialAlteration_t**,
                                        std::size_t, const rd_kafka_AdminOptions_t*,
                                        rd_kafka_queue_t*);
const rd_kafka_AlterUserScramCredentials_result_response_t**
rd_kafka_AlterUserScramCredentials_result_responses(const rd_kafka_event_t*, std::size_t*);
const rd_kafka_error_t* rd_kafka_AlterUserScramCredentials_result_response_error(
    const rd_kafka_AlterUserScramCredentials_result_response_t*);
}
// NOLINTEND(readability-identifier-naming, performance-enum-size)
#endif
