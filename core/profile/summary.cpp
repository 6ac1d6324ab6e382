#include "core/profile/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <parterre/message.hpp>

#include "gpu/compile/files.hpp"
#include "util/record.hpp"

namespace parterre::detail {

template <class Visit>
void for_each_field(ProfileRow& row, Visit& visit) {
  visit(row.kind, row.name, row.is_part, row.calls, row.seconds, row.waiting_seconds, row.bytes);
}

template <class Visit>
void for_each_field(TraceEvent& event, Visit& visit) {
  visit(event.row, event.is_resumed, event.start, event.seconds, event.waiting_seconds, event.bytes);
}

template <class Visit>
void for_each_field(RankProfile& profile, Visit& visit) {
  visit(profile.rank, profile.seconds, profile.rows, profile.events, profile.dropped_events, profile.notes);
}

namespace {

/// The bytes of the UTF-8 character that `text` starts with; 0 if it starts with none.
std::size_t utf8_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(first));
  if (length == 0) return 1;
  if (length == 1 || length > std::min<std::size_t>(text.size(), 4)) return 0;
  unsigned code = first & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3FU);
  }
  constexpr std::array least{0x80U, 0x800U, 0x10000U};
  const bool is_surrogate = code >= 0xD800 && code < 0xE000;
  return code >= least[length - 2] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

/// A byte that is not UTF-8 counts as Latin-1, so names that differ there stay apart.
std::string json_text(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    const int code = static_cast<unsigned char>(text.front());
    const bool is_escaped = length == 0 || code < ' ' || code == '"' || code == '\\';
    quoted += is_escaped ? fmt::format("\\u{:04x}", code) : std::string(text.substr(0, length));
    text.remove_prefix(is_escaped ? 1 : length);
  }
  return quoted + '"';
}

}  // namespace

std::string encode(const RankProfile& profile) { return to_text(profile); }

ProfileSummary::ProfileSummary(std::string trace_path) : trace_path_(std::move(trace_path)) {
  if (trace_path_.empty()) return;
  trace_.open(trace_path_);
  if (!trace_) {
    misuse("cannot write the trace \"", trace_path_, "\": ", error_text(errno),
           "; set PARTERRE_TRACE to a file that rank 0 can write");
  }
  trace_ << R"({"traceEvents": [)";
}

void ProfileSummary::add(const std::string& encoded) {
  const RankProfile profile = std::move(from_texts<RankProfile>({encoded}).front());
  if (!trace_path_.empty()) add_to_trace(profile);
  ++ranks_;
  notes_ += profile.notes;
  seconds_ = std::max(seconds_, profile.seconds);
  dropped_events_ += profile.dropped_events;
  for (const ProfileRow& row : profile.rows) {
    Total& total = totals_.try_emplace(row.title(), Total{{row.kind, row.name}, 0, row.seconds}).first->second;
    ++total.ranks;
    total.least_seconds = std::min(total.least_seconds, row.seconds);
    total.most_seconds = std::max(total.most_seconds, row.seconds);
    total.sum.calls = std::max(total.sum.calls, row.calls);
    total.sum.seconds += row.seconds;
    total.sum.waiting_seconds += row.waiting_seconds;
    total.sum.bytes += row.bytes;
  }
}

void ProfileSummary::add_to_trace(const RankProfile& profile) {
  trace_ << (ranks_ == 0 ? "\n" : ",\n")
         << fmt::format(R"({{"ph": "M", "name": "process_name", "pid": {0}, "args": {{"name": "rank {0}"}}}})",
                        profile.rank);
  for (const TraceEvent& event : profile.events) {
    const ProfileRow& row = profile.rows[event.row];
    trace_ << fmt::format(
        ",\n"
        R"({{"ph": "X", "name": {}, "cat": {}, "pid": {}, "tid": 0, "ts": {:.3f}, "dur": {:.3f}, )"
        R"("args": {{"bytes": {}, "waiting_microseconds": {:.3f}}}}})",
        json_text(event.is_resumed ? row.title() + " (wait)" : row.title()), json_text(row.kind), profile.rank,
        1e6 * event.start, 1e6 * event.seconds, event.bytes, 1e6 * event.waiting_seconds);
  }
}

std::string ProfileSummary::table() const {
  std::vector<Total> totals;
  std::size_t width = 4;
  for (const auto& [title, total] : totals_) {
    totals.push_back(total);
    width = std::max(width, title.size());
  }
  std::ranges::stable_sort(totals, std::greater(), &Total::most_seconds);
  std::string text = fmt::format("parterre: profile of {} over {:.3f} s\n", counted(ranks_, "rank"), seconds_);
  text += fmt::format("{:{}}{:>12}{:>12}{:>12}{:>12}{:>12}{:>12}{:>12}\n", "call", width, "calls", "min s", "mean s",
                      "max s", "waiting s", "bytes", "GB/s");
  for (const auto& [sum, ranks, least, most] : totals) {
    const bool moves = sum.bytes > 0 && most > 0;
    text +=
        fmt::format("{:{}}{:12}{:12.6f}{:12.6f}{:12.6f}{:12.6f}{:>12}{:>12}\n", sum.title(), width, sum.calls, least,
                    sum.seconds / ranks, most, sum.waiting_seconds / ranks, moves ? describe_bytes(sum.bytes) : "-",
                    moves ? fmt::format("{:.3f}", 1e-9 * sum.bytes / most) : "-");
  }
  return notes_.empty() ? text : concat(text, "parterre: what the stencils chose\n", notes_);
}

void ProfileSummary::finish(bool prints_table) {
  std::string text = prints_table ? table() : "";
  if (!trace_path_.empty()) {
    trace_ << "\n]}\n";
    trace_.close();
    if (!trace_) text += concat("parterre: warning: the trace \"", trace_path_, "\" is cut short; is the disk full?\n");
    if (dropped_events_ > 0)
      text += concat("parterre: warning: the trace lacks the last ", dropped_events_, " events; trace a shorter run\n");
  }
  std::fputs(text.c_str(), stderr);
}

}  // namespace parterre::detail
