// The one header to include.
#pragma once

#include <parterre/core/array.hpp>
#include <parterre/core/array_argument.hpp>
#include <parterre/core/axes.hpp>
#include <parterre/core/collectives.hpp>
#include <parterre/core/component_array.hpp>
#include <parterre/core/files.hpp>
#include <parterre/core/forall.hpp>
#include <parterre/core/gmove.hpp>
#include <parterre/core/histogram.hpp>
#include <parterre/core/intrinsics.hpp>
#include <parterre/core/nodes.hpp>
#include <parterre/core/pictures.hpp>
#include <parterre/core/points.hpp>
#include <parterre/core/random.hpp>
#include <parterre/core/reduce.hpp>
#include <parterre/core/reflect.hpp>
#include <parterre/core/runtime.hpp>
#include <parterre/core/stencil.hpp>
#include <parterre/core/template.hpp>
#include <parterre/core/tridiagonal.hpp>
#include <parterre/error.hpp>
#include <parterre/gpu/accelerator.hpp>
#include <parterre/gpu/atomics.hpp>
#include <parterre/gpu/blocks.hpp>
#include <parterre/gpu/diff.hpp>
#include <parterre/gpu/intrinsics.hpp>
#include <parterre/gpu/kernel.hpp>
#include <parterre/gpu/thread_mapping.hpp>
#include <parterre/math.hpp>

/// Distributed arrays on MPI and GPUs. A call is collective only if its comment says so. "The queue" is the runtime's
/// in-order queue on this rank's device.
///
/// There are four public macros. `PT_KERNEL` marks a lambda or a function that a loop may call on any back end,
/// `PT_INLINE` one that is always inlined, and `PT_PRINT` is printf within them. `PT_DEVICE_COMPILER` is defined where
/// a GPU's compiler reads the file.
namespace parterre {}
