// The HTTP routes' handlers, and what their files lend each other. apps/node/openapi.json gives
// each route's path and rule, and names its handler by `operationId`.
#pragma once

#include "apps/node/api/exchange.hpp"

namespace hh {

using Handlers = std::map<std::string_view, void (*)(Exchange&)>;

template <Json (*answer)(Exchange&)>
void as_json(Exchange& x) {
  x.response.send(200, http::json_type, as_text(answer(x)));
}

Handlers audit_handlers();
Handlers change_handlers();
Handlers cluster_handlers();
Handlers console_handlers();
Handlers file_handlers();
Handlers image_handlers();
Handlers ingest_handlers();
Handlers job_handlers();
Handlers metadata_handlers();
Handlers operator_handlers();
Handlers project_handlers();
Handlers public_handlers();
Handlers replication_handlers();
Handlers sign_in_handlers();
Handlers sql_handlers();
Handlers stream_handlers();
Handlers table_handlers();
Handlers topic_handlers();
Handlers upload_handlers();
Handlers user_handlers();
Handlers write_handlers();

// Those that the caller may read, each with its entry in a list of tables.
std::vector<std::pair<Commit, Json>> readable_tables(Exchange& x, bool dropped);
Json describe_listed(const Commit& table, std::string_view access, bool is_public);
// With no words, it gives them all.
Json search_among(const Api& api, std::vector<std::pair<Commit, Json>> tables,
                  const std::optional<std::string>& words);
Json describe_annotations(const TableVersion& table);
Json describe_new_token(const Directory& directory, const std::string& secret);
std::string change_name(Change change);
Json describe_columns(const Schema& schema);
Json describe_order_column(const Layout& layout);
Json describe_sharding(const Layout& layout, const Key& key);
Json describe_change(const Changed& result);
Json describe_project(const Exchange& x, std::string_view name);
Json replication_status(Exchange& x);
std::string replication_metrics(const Api& api);
std::string ingest_metrics(const Api& api, const Rights& caller);

DirectoryRef change_directory(const Exchange& x, DirectoryEdit edit);
Schema given_columns(const RequestFields& fields);
Json change_table(Exchange& x, TableChange change);  // Stops the change if the client goes.
LayoutRequest layout_request(Exchange& x);

// These run before the body is read, and send it to a file.
void admit_upload(Api& api, http::Request& request, RequestState& state);
void admit_part(Api& api, http::Request& request, RequestState& state);

int run_upload_task(const Json& task);  // In a side process.

}  // namespace hh
