#include "gpu/opencl/api.hpp"

#include <parterre/message.hpp>

namespace parterre::detail {
namespace {

const char* meaning_of(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE: return "the device is busy; if it is in exclusive mode, launch one rank per GPU";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "the device is out of memory; use a smaller size or more devices";
    case CL_OUT_OF_HOST_MEMORY: return "the host is out of memory; use a smaller size or more hosts";
    case CL_OUT_OF_RESOURCES:
    case CL_INVALID_COMMAND_QUEUE:
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
      return "the device is out of resources, or an earlier kernel used an index outside its memory";
    case CL_INVALID_WORK_GROUP_SIZE:
    case CL_INVALID_WORK_ITEM_SIZE: return "the kernel cannot run with this block; use a smaller one";
    default: return "see CL/cl.h for this status";
  }
}

}  // namespace

void check_opencl(cl_int status, std::string_view action) {
  if (status == CL_SUCCESS) return;
  const bool full = status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
  fail(full ? Error::Kind::out_of_memory : Error::Kind::failure, "OpenCL failed to ", action, " (status ", status,
       "): ", meaning_of(status));
}

}  // namespace parterre::detail
