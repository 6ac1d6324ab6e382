#include <parterre/message.hpp>

#include "gpu/opencl/api.hpp"

namespace parterre::detail {
namespace {

using OpenclProgram = OpenclOwner<cl_program, clReleaseProgram>;

class OpenclModule final : public Module {
 public:
  explicit OpenclModule(OpenclProgram program) : program_(std::move(program)) {}

  KernelHandle kernel(const std::string& name) override {
    auto& kernel = kernels_[name];
    cl_int status = CL_SUCCESS;
    if (!kernel) kernel.reset(clCreateKernel(program_.get(), name.c_str(), &status));
    check_opencl(status, "find a kernel");
    return {kernel.get(), true};
  }

 private:
  OpenclProgram program_;
  std::map<std::string, OpenclOwner<cl_kernel, clReleaseKernel>> kernels_;
};

class OpenclCompiler final : public Compiler {
 public:
  OpenclCompiler(cl_context context, cl_device_id device, const std::vector<std::string>& options)
      : context_(context), device_(device), options_("-cl-std=CL1.2") {
    const auto floats = device_property<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG).value_or(0);
    if ((floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0) options_ += " -cl-fp32-correctly-rounded-divide-sqrt";
    for (const std::string& option : options) {
      if (option.starts_with("-cl-std=")) options_.erase(0, options_.find(' '));
      options_ += option.find(' ') == std::string::npos ? ' ' + option : concat(" \"", option, '"');
    }
  }

  std::string identity() override {
    std::string text = options_;
    for (const cl_device_info name : {CL_DEVICE_VENDOR, CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION}) {
      text += '\n' + device_text(device_, name);
    }
    return text;
  }

  Compiled compile(const Source& source) override {
    const char* text = source.text.c_str();
    cl_int status = CL_SUCCESS;
    OpenclProgram program(clCreateProgramWithSource(context_, 1, &text, nullptr, &status));
    check_opencl(status, "take a kernel's text");
    status = build(program);
    if (status == CL_BUILD_PROGRAM_FAILURE || status == CL_INVALID_BUILD_OPTIONS) reject(source, program, status);
    check_opencl(status, "compile a kernel");

    std::size_t size = 0;
    clGetProgramInfo(program.get(), CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
    std::string binary(size, '\0');
    char* destination = binary.data();
    if (size > 0 && clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof(char*),
                                     static_cast<void*>(&destination), nullptr) != CL_SUCCESS) {
      binary.clear();
    }
    return {std::make_unique<OpenclModule>(std::move(program)), std::move(binary)};
  }

  std::unique_ptr<Module> load(const std::string& binary) override {
    const std::size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    cl_int status = CL_SUCCESS;
    OpenclProgram program(clCreateProgramWithBinary(context_, 1, &device_, &size, &bytes, nullptr, &status));
    check_opencl(status, "take compiled code");
    check_opencl(build(program), "load compiled code");
    return std::make_unique<OpenclModule>(std::move(program));
  }

 private:
  cl_int build(const OpenclProgram& program) {
    return clBuildProgram(program.get(), 1, &device_, options_.c_str(), nullptr, nullptr);
  }

  [[noreturn]] void reject(const Source& source, const OpenclProgram& program, cl_int status) const {
    std::string log = query_text(
        [&](auto... tail) { return clGetProgramBuildInfo(program.get(), device_, CL_PROGRAM_BUILD_LOG, tail...); });
    if (status == CL_INVALID_BUILD_OPTIONS) log += concat("\nthese options are not valid: ", options_);
    if (log.find("double") != std::string::npos &&
        device_property<cl_device_fp_config>(device_, CL_DEVICE_DOUBLE_FP_CONFIG).value_or(0) == 0) {
      log += "\nthis device has no doubles (no cl_khr_fp64); use float, or another device";
    }
    reject_source(source, "the OpenCL compiler", log);
  }

  cl_context context_;
  cl_device_id device_;
  std::string options_;
};

}  // namespace

std::unique_ptr<Compiler> make_opencl_compiler(cl_context context, cl_device_id device,
                                               const std::vector<std::string>& options) {
  return std::make_unique<OpenclCompiler>(context, device, options);
}

}  // namespace parterre::detail
