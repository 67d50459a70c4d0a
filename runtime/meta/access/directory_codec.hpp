// The directory as the messages of schema/access.capnp: a root, and pages.
#pragma once

#include "runtime/meta/access/directory.hpp"

namespace hh {

constexpr std::uint16_t directory_page_count = 5 * pages_a_map;

// If the directory has no stored pages, its root has everything, as in format 1.
void encode_root(const Directory& directory, schema::Directory::Builder out);
void encode_page(const Directory& directory, std::uint16_t number, schema::Directory::Builder out);
void encode_whole(const Directory& directory, schema::Directory::Builder out);  // In one message.
Directory decode(schema::Directory::Reader in);  // Whichever of these it is.
void add_entries(schema::Directory::Reader in, Directory& directory);

bool is_empty_page(const Directory& directory, std::uint16_t number);
bool is_same_page(const Directory& a, const Directory& b, std::uint16_t number);
void share_page(const Directory& from, std::uint16_t number, Directory& to);

}  // namespace hh
