#include "apps/hh/output/progress_bar.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "apps/hh/output/console.hpp"
#include "runtime/base/text.hpp"
#include "runtime/client/local_home.hpp"

namespace hh::cli {
namespace {

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

// A line that wrapped could not be erased, so it stays within `width`.
std::string progress_line(const PublishProgress& progress, double seconds, std::size_t width) {
  const auto done = static_cast<double>(progress.bytes_done);
  auto text =
      fmt::format("{}  {}  {}/s", format_size(progress.bytes_done), counted(progress.rows, "row"),
                  format_size(static_cast<std::uint64_t>(done / std::max(seconds, 0.1))));
  if (progress.bytes_total == 0) return text.substr(0, width);

  const double fraction = std::min(done / static_cast<double>(progress.bytes_total), 1.0);
  text = fmt::format("{:3}%  {}", static_cast<int>(100 * fraction), text);
  if (fraction == 1) {
    text += "  committing";
  } else if (fraction > 0) {
    text += fmt::format("  {:.0f} s left", seconds * (1 - fraction) / fraction);
  }
  const std::size_t bar_width = std::min<std::size_t>(width - std::min<std::size_t>(width, 62), 40);
  if (bar_width < 5) return text.substr(0, width);
  return fmt::format("[{}] {}", bar(fraction, bar_width), text.substr(0, width - bar_width - 3));
}

}  // namespace

ProgressBar::ProgressBar()
    : on_terminal_(isatty(STDERR_FILENO) != 0 && environment_variable("TERM") != "dumb") {}

void ProgressBar::update(const PublishProgress& progress) {
  const std::lock_guard lock(mutex_);
  progress_ = progress;
}

void ProgressBar::note(const std::string& text) {
  const std::lock_guard lock(mutex_);
  erase_locked();
  print_note(text);
}

void ProgressBar::draw() {
  if (!on_terminal_) return;
  const std::lock_guard lock(mutex_);
  const auto line = "\r" + progress_line(progress_, seconds(), terminal_width() - 1) + "\x1b[K";
  std::fputs(line.c_str(), stderr);
  drawn_ = true;
}

void ProgressBar::erase() {
  const std::lock_guard lock(mutex_);
  erase_locked();
}

double ProgressBar::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void ProgressBar::erase_locked() {
  if (std::exchange(drawn_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace hh::cli
