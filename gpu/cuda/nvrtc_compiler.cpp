#include "gpu/cuda/nvrtc_compiler.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <filesystem>
#include <parterre/message.hpp>

#include "gpu/compile/command.hpp"

#define PT_NVRTC(name) library_.find<decltype(nvrtc##name)>("nvrtc" #name)

namespace parterre::detail {
namespace {

std::vector<std::string> nvrtc_paths() {
  const std::string file = concat("libnvrtc.so.", CUDART_VERSION / 1000);
  return {file, PARTERRE_CUDA_LIBRARY_DIR "/" + file};
}

class Nvrtc final : public RuntimeCompiler {
 public:
  /// NVRTC opens its builtins by their bare name, which fails unless its folder is on the loader's path.
  Nvrtc() {
    Dl_info found{};
    if (dladdr(reinterpret_cast<void*>(PT_NVRTC(Version)), &found) == 0) return;
    const auto builtins = std::filesystem::path(found.dli_fname).replace_filename("libnvrtc-builtins.so." + release());
    dlopen(builtins.c_str(), RTLD_NOW);
  }

  std::string version() override { return "NVRTC " + release(); }

  std::string compile(const Source& source, const std::string& architecture,
                      const std::vector<std::string>& options) override {
    // A cubin, because a driver refuses PTX that is newer than itself. A GPU that is newer than NVRTC needs PTX.
    const int wanted = std::stoi(architecture.substr(architecture.find('_') + 1));
    const int known = newest_known(wanted);
    const bool as_cubin = known == wanted;
    const std::string target = concat("--gpu-architecture=", as_cubin ? "sm_" : "compute_", known);

    std::vector<const char*> words;
    words.reserve(options.size() + 2);
    for (const std::string& option : options) words.push_back(option.c_str());
    words.push_back(target.c_str());
    // NVRTC takes each option once.
    const auto sets_contraction = [](const std::string& option) {
      return option.find("fmad") != std::string::npos || option.find("use_fast_math") != std::string::npos;
    };
    if (std::ranges::none_of(options, sets_contraction)) words.push_back("--fmad=false");

    nvrtcProgram program = nullptr;
    check(PT_NVRTC(CreateProgram)(&program, source.text.c_str(), "generated.cu", 0, nullptr, nullptr));
    const std::unique_ptr<nvrtcProgram, decltype(nvrtcDestroyProgram)*> owner(&program, PT_NVRTC(DestroyProgram));
    const auto fetch = [&](auto* size_of, auto* contents_of) {
      std::size_t size = 0;
      check(size_of(program, &size));
      std::string bytes(size, '\0');
      check(contents_of(program, bytes.data()));
      return bytes;
    };
    const nvrtcResult status = PT_NVRTC(CompileProgram)(program, static_cast<int>(words.size()), words.data());
    if (status != NVRTC_SUCCESS) {
      const std::string log = fetch(PT_NVRTC(GetProgramLogSize), PT_NVRTC(GetProgramLog));
      reject_source(source, version(), log.size() > 1 ? log : PT_NVRTC(GetErrorString)(status));
    }
    return as_cubin ? fetch(PT_NVRTC(GetCUBINSize), PT_NVRTC(GetCUBIN)) : fetch(PT_NVRTC(GetPTXSize), PT_NVRTC(GetPTX));
  }

 private:
  void check(nvrtcResult status) const {
    if (status != NVRTC_SUCCESS) fail(Error::Kind::failure, "NVRTC failed: ", PT_NVRTC(GetErrorString)(status));
  }

  [[nodiscard]] std::string release() const {
    int major = 0;
    int minor = 0;
    check(PT_NVRTC(Version)(&major, &minor));
    return concat(major, '.', minor);
  }

  /// Up to `wanted`; `wanted` itself if all are newer, which NVRTC then refuses.
  [[nodiscard]] int newest_known(int wanted) const {
    int count = 0;
    check(PT_NVRTC(GetNumSupportedArchs)(&count));
    std::vector<int> ascending(count);
    check(PT_NVRTC(GetSupportedArchs)(ascending.data()));
    const auto beyond = std::ranges::upper_bound(ascending, wanted);
    return beyond == ascending.begin() ? wanted : beyond[-1];
  }

  SharedLibrary library_{nvrtc_paths(),
                         "kernels that are compiled at run time need the CUDA Toolkit's NVRTC, so add its "
                         "folder to LD_LIBRARY_PATH"};
};

}  // namespace

RuntimeCompiler& nvrtc_compiler() {
  static Nvrtc compiler;
  return compiler;
}

}  // namespace parterre::detail
