// Scripts three publishes through a driver actor, and reads the rows back by each key.
// It needs a cluster: run `hh up` first, or set HH_URL and HH_TOKEN.
#include <arrow/record_batch.h>
#include <arrow/status.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <hippos/driver.hpp>
#include <iostream>

namespace {

constexpr int sales_per_day = 1000;

hh::PublishOptions day_of_sales(const std::filesystem::path& folder, int day) {
  const std::string file = folder / ("day" + std::to_string(day) + ".csv");
  std::ofstream csv(file);
  csv << "day,customer,product,quantity\n";
  for (int sale = 0; sale < sales_per_day; ++sale) {
    csv << day << ',' << sale % 100 << ",P" << sale % 40 << ',' << 1 + sale % 5 << '\n';
  }

  hh::PublishOptions options;
  options.table = "example_sales";
  options.files = {file};
  options.shard_by = {"customer", "product"};
  options.id = "day-" + std::to_string(day);  // So running this again adds nothing.
  return options;
}

std::int64_t count_rows(hh::Driver& driver, const std::string& where) {
  hh::ScanOptions options;
  options.table = "example_sales";
  options.where = where;
  const auto reader = driver.scan(options);
  std::int64_t rows = 0;
  for (const auto& batch : *reader) {
    if (!batch.ok()) throw std::runtime_error(batch.status().message());
    rows += (*batch)->num_rows();
  }
  return rows;
}

void report(const hh::PublishResult& result) {
  std::cout << (result.already_published ? "already had " : "published ") << result.rows
            << " rows as version " << result.version << " of " << result.table << '\n';
}

void run(const std::filesystem::path& folder) {
  hh::Driver driver;
  report(driver.publish(day_of_sales(folder, 1)).get());

  // These two run side by side.
  auto second = driver.publish(day_of_sales(folder, 2));
  auto third = driver.publish(day_of_sales(folder, 3));
  report(second.get());
  report(third.get());

  for (const std::string where : {"true", "customer = 42", "product = 'P7'"}) {
    std::cout << where << ": " << count_rows(driver, where) << " rows\n";
  }
}

}  // namespace

int main() {
  std::error_code ignored;
  std::string folder = std::filesystem::temp_directory_path(ignored) / "hh-example-XXXXXX";
  int status = 0;
  try {
    if (::mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot make " + folder);
    run(folder);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    status = 1;
  }
  std::filesystem::remove_all(folder, ignored);
  return status;
}
