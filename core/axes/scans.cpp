// Scans with any operator. Along a dimension, each column is scanned in its own order and handed from rank to rank. The
// sequence of all elements is cut into columns too, which are scanned twice: for their totals, and from their starts.
#include <cstring>
#include <parterre/message.hpp>

#include "comm/job.hpp"
#include "core/axes/section_share.hpp"
#include "core/columns/relay.hpp"
#include "templates/box.hpp"
#include "util/fingerprint.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

/// The other strides are those of the destination.
struct ScanColumns {
  /// Through the first cell of each.
  CellLoops across;
  CellLoop along;
  /// Null if only the carries are wanted.
  MemoryHandle to;
  /// Dense, and null for identities.
  MemoryHandle taken_carries;
  /// May be null.
  MemoryHandle left_carries;
};

class ColumnScanner {
 public:
  /// Collective. The arguments must outlive this.
  ColumnScanner(const IntrinsicCall& call, const ErasedScan& op, bool is_inclusive)
      : call_(&call), op_(&op), bytes_(traits_of(op.builtin.element).bytes), is_inclusive_(is_inclusive) {
    if (call.device().is_host()) return;
    module_ = &call.group().library_module(concat("Parterre's kernel of scan, ", hash_of(key_of(op.builtin))),
                                           [&] { return scan_source(op.builtin); });
  }

  void run(const ScanColumns& columns) const { module_ == nullptr ? run_on_host(columns) : run_on_device(columns); }

  /// Replaces numbers on the host by what comes before each, from `carry` on, and updates that.
  void scan_on_host(std::span<std::byte> numbers, void* carry) const {
    op_->scan_block(op_->op,
                    {numbers.data(), numbers.data(), carry, 1, std::ssize(numbers) / bytes_, 0, 0, 1, 1, false});
  }

 private:
  void run_on_host(const ScanColumns& columns) const {
    constexpr Index block_columns = 1024;
    constexpr Index cells_per_thread = 16384;
    const pt_axes across = columns.across.axes(true);
    const Index to_scale = columns.to != nullptr ? 1 : 0;
    const auto scan_some = [&](Index first, Index count) {
      std::array<std::uint64_t, block_columns> room;
      auto* const carries = reinterpret_cast<std::byte*>(room.data());
      for (Index k = 0; k < count; ++k) std::memcpy(carries + k * bytes_, op_->identity, bytes_);
      if (columns.taken_carries != nullptr)
        std::memcpy(carries, static_cast<std::byte*>(columns.taken_carries) + first * bytes_, count * bytes_);
      Index from = columns.across.first;
      Index to = columns.across.first_other;
      PT_ADD_PLACE(across, 0, first, from, to)
      std::uint64_t dropped = 0;
      op_->scan_block(
          op_->op, {to_scale > 0 ? static_cast<std::byte*>(columns.to) + to * bytes_ : static_cast<void*>(&dropped),
                    static_cast<std::byte*>(columns.across.memory) + from * bytes_, carries, count, columns.along.count,
                    to_scale * across.other_strides[0], across.strides[0], to_scale * columns.along.other,
                    columns.along.stride, is_inclusive_});
      if (columns.left_carries != nullptr)
        std::memcpy(static_cast<std::byte*>(columns.left_carries) + first * bytes_, carries, count * bytes_);
    };
    share_out(columns.across.count(true), ceil_div(cells_per_thread, columns.along.count),
              call_->device().info().host_threads, [&](int /*share*/, Index first, Index last) {
                while (first < last) {
                  const Index count =
                      std::min({block_columns, last - first, across.counts[0] - first % across.counts[0]});
                  scan_some(first, count);
                  first += count;
                }
              });
  }

  void run_on_device(const ScanColumns& columns) const {
    const auto is_given = [](MemoryHandle memory) { return memory != nullptr ? 1 : 0; };
    const pt_scan scan{columns.across.axes(true),     columns.across.count(true),
                       columns.along.count,           columns.across.first,
                       columns.across.first_other,    columns.along.stride,
                       columns.along.other,           is_inclusive_ ? 1 : 0,
                       is_given(columns.to),          is_given(columns.taken_carries),
                       is_given(columns.left_carries)};
    const bool are_rows = scan.length > 1 && std::abs(scan.from_step) < scan.across.strides[0];
    call_->queue().launch(module_->kernel(are_rows ? "pt_scan_rows" : "pt_scan_columns"),
                          shape_for_threads(scan.columns, call_->device()),
                          std::array{by_value(scan), by_value(columns.to), by_value(columns.across.memory),
                                     KernelArgument{op_->identity, static_cast<std::size_t>(bytes_)},
                                     by_value(columns.taken_carries), by_value(columns.left_carries)});
  }

  const IntrinsicCall* call_;
  const ErasedScan* op_;
  Index bytes_;
  bool is_inclusive_;
  Module* module_ = nullptr;
};

/// Collective. The sections lie together in blocks, with steps of 1.
void scan_columns(const ColumnScanner& scanner, const ErasedSection& to, const ErasedSection& from, int dimension,
                  bool descends) {
  Group& group = from.array->group();
  if (!group.has_this_rank()) return;
  const Axis& axis = from.array->distribution().axis(dimension);
  const Box owned = clip(from.box, from.array->distribution().owned_box(group.node()));
  const ColumnRelay relay(group, axis, dimension, owned, [&](Index part) {
    return cell_count(owned) > 0 && !clip(from.box[dimension], axis.owned(part)).empty();
  });
  relay.run(descends, from.array->element.bytes, [&](const ColumnRelay::Batch& batch) {
    const SectionShare source({from.array, batch.cells});
    const SectionShare target({to.array, batch.cells});
    ScanColumns columns{{source.memory, source.first, target.first},
                        {source.counts[dimension], source.strides[dimension], target.strides[dimension]},
                        target.memory,
                        batch.from_before,
                        batch.to_next};
    for (const int d : source.order) {
      if (d != dimension) columns.across.nest({source.counts[d], source.strides[d], target.strides[d], true});
    }
    if (descends) {
      CellLoop& along = columns.along;
      columns.across.first += (along.count - 1) * along.stride;
      columns.across.first_other += (along.count - 1) * along.other;
      along = {along.count, -along.stride, -along.other};
    }
    scanner.run(columns);
  });
}

/// Collective.
void scan_along(const IntrinsicCall& call, const ColumnScanner& scanner, const ErasedSection& to,
                const ErasedSection& from, int dimension, bool descends) {
  const bool has_unit_steps = std::ranges::all_of(from.box, [](const Range& range) { return range.step == 1; });
  if (has_unit_steps && lie_together(to, from) && !interleaves(from) &&
      (to.array == from.array || !may_share_cells(*to.array, *from.array))) {
    scan_columns(scanner, to, from, dimension, descends);
    return;
  }
  const ErasedSection blocks = blocks_like(call, from);
  call.move(blocks, from);
  scan_columns(scanner, blocks, blocks, dimension, descends);
  call.move(to, blocks);
}

/// Collective.
void scan_sequence(const IntrinsicCall& call, const ColumnScanner& scanner, const ErasedScan& op,
                   const ErasedSection& to, const ErasedSection& from) {
  const Flat flat = call.flatten(from);
  const Column& own = flat.own;
  const Index each = own.element_bytes;
  constexpr Index length = 1024;
  const Index whole = own.count / length;
  const Column carries = call.column(whole + 1, each);
  const Column last_carry = call.column(1, each);
  // The whole columns, and then the rest.
  const auto scan_all = [&](bool writes) {
    for (const bool is_rest : {false, true}) {
      const Index first = is_rest ? whole * length : 0;
      const MemoryHandle list = (is_rest ? last_carry : carries).memory->handle();
      ScanColumns columns{
          {own.memory->handle(), first, first}, {is_rest ? own.count - first : length, 1, 1}, {}, {}, list};
      if (writes) columns = {columns.across, columns.along, own.memory->handle(), list, nullptr};
      columns.across.nest({is_rest ? 1 : whole, length, length, true});
      if (columns.across.count(true) * columns.along.count > 0) scanner.run(columns);
    }
  };
  scan_all(false);
  std::vector<std::byte> starts(carries.bytes());
  std::memcpy(&starts[whole * each], op.identity, each);
  if (own.count % length > 0) call.queue().download(&starts[whole * each], last_carry.memory->at(), each);
  call.read(starts.data(), carries, 0, whole);

  std::vector<std::byte> carry(each);
  std::memcpy(carry.data(), op.identity, each);
  std::vector<std::byte> totals = starts;
  scanner.scan_on_host(totals, carry.data());
  totals = call.group().communicator().all_gather(carry);
  std::memcpy(carry.data(), op.identity, each);
  scanner.scan_on_host(std::span(totals).first(call.group().node() * each), carry.data());
  scanner.scan_on_host(starts, carry.data());

  call.queue().upload(carries.memory->at(), starts.data(), starts.size());
  call.queue().upload(last_carry.memory->at(), &starts[whole * each], each);
  call.queue().finish();
  scan_all(true);
  call.move(to, flat.section);
}

ErasedSection backwards(ErasedSection section) {
  for (Range& range : section.box) {
    if (!range.empty()) range = {range[range.count() - 1], range.begin + (range.step > 0 ? -1 : 1), -range.step};
  }
  return section;
}

}  // namespace

void scan(const ErasedSection& to, const ErasedSection& from, const ErasedScan& op, const ScanOptions& options) {
  const bool is_sum = op.builtin.operators.front().kind == BuiltinOperator::Kind::sum;
  if (!options.dimension && (options.reverse || is_sum)) {
    options.reverse ? scan(backwards(to), backwards(from), op, {options.inclusive}) : scan(to, from, options);
    return;
  }
  const int dimension = options.dimension.value_or(-1);
  const IntrinsicCall call("scan", std::array{to, from}, [&] {
    check_same_shape("scan", to, from, "its source");
    from.array->context().device->check_supports(op.builtin.element, "this scan");
    if (options.dimension && (dimension < 0 || dimension >= from.box.size() || is_dropped(from, dimension))) {
      misuse("scan's .dimension is ", dimension, ", but ", from.array->label, " has ",
             counted(from.box.size(), "dimension"), "; use one from 0 to ", from.box.size() - 1,
             " that no single index drops");
    }
    return fingerprint_of(hash_of(key_of(op.builtin)), options.inclusive ? 1 : 0, dimension, options.reverse ? 1 : 0);
  });
  if (!call.has_this_rank() || cell_count(to.box) == 0) return;
  const ColumnScanner scanner(call, op, options.inclusive);
  or_abort([&] {
    options.dimension ? scan_along(call, scanner, to, from, dimension, options.reverse)
                      : scan_sequence(call, scanner, op, to, from);
  });
}

}  // namespace parterre::detail
