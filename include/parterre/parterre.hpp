// The one header to include.
#pragma once

#include <parterre/core/array.hpp>
#include <parterre/core/forall.hpp>
#include <parterre/core/nodes.hpp>
#include <parterre/core/reduce.hpp>
#include <parterre/core/reflect.hpp>
#include <parterre/core/runtime.hpp>
#include <parterre/core/template.hpp>
#include <parterre/error.hpp>
#include <parterre/gpu/thread_mapping.hpp>
#include <parterre/math.hpp>
