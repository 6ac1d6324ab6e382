// Each macro plants a mistake that the compiler has to refuse. Without any, this compiles.
#include <parterre/parterre.hpp>

namespace must_not_compile {

namespace pt = parterre;

#if defined(MISSING_PT_KERNEL)
#define ANNOTATION
#else
#define ANNOTATION PT_KERNEL
#endif

struct Store {
  pt::View<int, 2> a;

  ANNOTATION void operator()(pt::Index i, pt::Index j) const {
#if defined(TOO_FEW_INDICES)
    a(i + j) = 1;
#else
    a(i, j) = 1;
#endif
  }
};

void store_ones(pt::Array<int, 2>& a) {
#if defined(BODY_OF_ANOTHER_RANK)
  pt::forall(pt::Template<1>(a.grid().nodes(), {4}), Store{a.view()});
#elif defined(GPU_DEMANDED)
  pt::forall(a.grid(), pt::gpu_eligible(Store{a.view()}));
#else
  pt::forall(a.grid(), Store{a.view()});
#endif
}

#if defined(BRANCH_ON_TRACED) || defined(FAST_MATH)
void clamp(pt::Array<int, 2>& a) {
  const auto kernel = [](auto cells) {
#if defined(BRANCH_ON_TRACED)
    if (cells(0, 0) > 0) return;
#endif
    cells(0, 0) = 0;
  };
  pt::run_stencil(kernel, std::tie(a));
}
#endif

}  // namespace must_not_compile
