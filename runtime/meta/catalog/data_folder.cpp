#include "runtime/meta/catalog/data_folder.hpp"

namespace hh {

void sync_folders(Disk& disk, const DataFolder& folder, std::string path) {
  for (; path.size() > folder.root.size(); path.resize(path.rfind('/'))) disk.sync_folder(path);
  disk.sync_folder(folder.root);
}

void write_whole(const Env& env, const DataFolder& folder, const std::string& path,
                 const Bytes& bytes) {
  const std::string temporary = fmt::format("{}/{:016x}", folder.scratch(), env.random.next());
  try {
    const auto file = env.disk.create(temporary);
    file->write(0, bytes.view());
    file->sync();
    env.disk.rename(temporary, path);
  } catch (const Error&) {
    env.disk.remove(temporary);
    throw;
  }
}

void remove_sql_copies(Disk& disk, const DataFolder& folder, TableId table) {
  for (const std::string& project : disk.list(folder.sql_copies()))
    disk.remove(fmt::format("{}/{}/{}", folder.sql_copies(), project, table.hex()));
}

std::shared_ptr<File> unnamed_file(const Env& env, const DataFolder& folder) {
  const std::string path = fmt::format("{}/{:016x}", folder.scratch(), env.random.next());
  auto file = env.disk.create(path);
  env.disk.remove(path);
  return file;
}

std::optional<Bytes> read_whole(Disk& disk, const std::string& path) {
  try {
    const auto file = disk.open(path);
    return file->read({0, file->size()});
  } catch (const Error& error) {
    if (error.code() != Code::not_found) throw;
    return std::nullopt;
  }
}

}  // namespace hh
