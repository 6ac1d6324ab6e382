// In HIP files, Clang 15 crashes on the constraints of libstdc++ 12's std::pair in some uses of std::map, such as
// GoogleTest's. This header stands before the library's own, and selects its equivalent pair without constraints.
#include <compare>
#include <concepts>

#pragma push_macro("__cpp_lib_concepts")
#if defined(__HIP__) && _GLIBCXX_RELEASE == 12
#undef __cpp_lib_concepts
#endif
#include_next <bits/stl_pair.h>
#pragma pop_macro("__cpp_lib_concepts")
