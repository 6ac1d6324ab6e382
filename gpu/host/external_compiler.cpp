#include "gpu/host/external_compiler.hpp"

#include <algorithm>
#include <atomic>
#include <parterre/message.hpp>

#include "gpu/compile/command.hpp"
#include "gpu/compile/files.hpp"
#include "gpu/host/system.hpp"

namespace parterre::detail {
namespace {

class HostModule final : public Module {
 public:
  explicit HostModule(const std::string& path)
      : library_({path},
                 "check that the kernel calls only functions that its compile command links, and that TMPDIR is on a "
                 "file system that lets programs run") {}

  KernelHandle kernel(const std::string& name) override { return {library_.find<void>(name.c_str()), true}; }

 private:
  SharedLibrary library_;
};

class ExternalCompiler final : public Compiler {
 public:
  ExternalCompiler(Framework framework, std::vector<std::string> command)
      : framework_(framework), command_(std::move(command)) {
    const bool fortran = framework == Framework::fortran;
    if (command_.empty()) command_ = {fortran ? "gfortran" : "c++", "-O3"};
    version_ = run({"--version"}).output;

    // These come before the user's flags, which can therefore undo them.
    const bool gnu = version_.find("Free Software Foundation") != std::string::npos;
    std::vector<std::string> defaults;
    if (gnu || version_.find("clang") != std::string::npos) defaults.emplace_back("-ffp-contract=off");
    if (gnu && fortran) defaults.emplace_back("-ffree-line-length-none");
    if (!fortran) defaults.emplace_back("-std=c++17");
    const auto first_flag = std::ranges::find_if(command_, [](const auto& word) { return word.starts_with('-'); });
    command_.insert(first_flag, defaults.begin(), defaults.end());
  }

  // A flag such as -march=native depends on the CPU.
  std::string identity() override { return concat(join(command_, "\n"), '\n', version_, cpu_name(), cpu_features()); }

  Compiled compile(const Source& source) override {
    const TemporaryFolder folder;
    const std::string input = folder / (framework_ == Framework::fortran ? "kernel.f90" : "kernel.cpp");
    const std::string output = folder / "kernel.so";
    write_file(input, source.text);
    const Outcome outcome = run({"-shared", "-fPIC", "-o", output, input});
    if (!outcome.succeeded) reject_source(source, join(command_, " "), outcome.output);
    std::string binary = read_file(output);
    return {load(binary), std::move(binary)};
  }

  std::unique_ptr<Module> load(const std::string& binary) override { return load_host_module(binary); }

 private:
  /// Libraries must follow the file that needs them.
  [[nodiscard]] Outcome run(const std::vector<std::string>& more) const {
    std::vector<std::string> words = command_;
    const auto first_library = std::ranges::find_if(words, [](const auto& word) { return word.starts_with("-l"); });
    words.insert(first_library, more.begin(), more.end());
    Outcome outcome = run_program(words);
    if (outcome.start_error != 0) {
      fail(Error::Kind::unsupported, "cannot start the ", to_string(framework_), " compiler \"", command_.front(),
           "\": ", error_text(outcome.start_error), "; install it, or name a compiler and its flags in ",
           command_variable(framework_));
    }
    return outcome;
  }

  Framework framework_;
  std::vector<std::string> command_;
  std::string version_;
};

}  // namespace

// From a private copy, which no other process can replace, under a name that the loader has not seen.
std::unique_ptr<Module> load_host_module(const std::string& binary) {
  static std::atomic<unsigned long> loads = 0;
  const TemporaryFolder folder;
  const std::string path = folder / concat("kernel", loads++, ".so");
  write_file(path, binary);
  return std::make_unique<HostModule>(path);
}

std::unique_ptr<Compiler> make_external_compiler(Framework framework, std::vector<std::string> command) {
  return std::make_unique<ExternalCompiler>(framework, std::move(command));
}

}  // namespace parterre::detail
