#pragma once

#include <map>
#include <memory>
#include <string>

#include "comm/communicator.hpp"
#include "comm/transfer.hpp"
#include "gpu/accelerator/process_group.hpp"
#include "gpu/reduce/cell_reduction.hpp"
#include "templates/members.hpp"
#include "util/lru_cache.hpp"

namespace parterre::detail {

class CompiledStencil;
struct Context;

/// Transfers that run one after another.
using Rounds = std::vector<std::shared_ptr<const Transfer>>;

/// Ranks of a runtime that make collective calls together, and what they have agreed on. Other ranks may know of the
/// group; for them its collectives do not communicate.
class Group final : public ProcessGroup {
 public:
  /// `context` must outlive this.
  Group(Context& context, Members members);

  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] const Members& members() const { return members_; }
  /// This rank's number, or no_node.
  [[nodiscard]] int node() const { return node_; }
  [[nodiscard]] bool has_this_rank() const { return node_ != no_node; }

  /// Throws on a rank that is not a member, or once MPI has been finalised. `call` is for the message.
  void check_member(std::string_view call) const;

  /// For members. Collective the first time.
  Communicator& communicator();

  /// Comes first in every collective call that does not start with agree(). In the checking mode it is collective,
  /// and throws unless all members describe their call alike.
  void announce(FunctionRef<std::string()> describe);

  [[nodiscard]] bool is_root() const override { return node_ == 0; }
  void agree(std::string_view subject, FunctionRef<std::uint64_t()> work) override;
  void all_reduce(std::span<std::byte> value, FunctionRef<void(void*, const void*)> combine) override;
  Module& build_on(Device& device, Framework framework, const std::string& command, const Source& source) override;
  void run_kernel(const std::string& name, std::int64_t bytes, FunctionRef<void()> launch) override;

  /// Collective, and not for use within agree(). Builds each member's `source` on the runtime's device, where
  /// Device::build then finds it. Sources may differ; each distinct one is compiled or read from disk by one member.
  /// All throw if it fails on any. A call communicates even if all have the code, so keep the result.
  Module& build(Framework framework, const std::string& command, const Source& source);

  /// Collective the first time that it meets a `name`, and not for the host. Builds library_prelude() and `text()`.
  Module& library_module(const std::string& name, FunctionRef<std::string()> text);

  /// The compiled moves of gmove, by their fingerprints.
  LruCache<std::uint64_t, Rounds> moves{128};
  /// Those that other calls make for their own work. Planning them does not communicate, so members need not miss
  /// together.
  LruCache<std::uint64_t, Rounds> work_moves{128};
  // Those that every member has.
  std::map<std::string, CellKernels> cell_kernels;
  std::map<std::string, KernelHandle> row_kernels;
  Module* item_kernels = nullptr;
  LruCache<std::uint64_t, std::shared_ptr<CompiledStencil>> stencils{64};

 private:
  Context* context_;
  Communicator* runtime_;
  Members members_;
  int node_;
  bool is_everyone_;
  std::unique_ptr<Communicator> own_;
  std::map<std::string, Module*> library_modules_;
};

}  // namespace parterre::detail
