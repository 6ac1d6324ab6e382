// The vector instructions that the compilers' vector types lack. They are written in assembly, because <immintrin.h>
// takes too long to compile. A `V` is a vector of float or of double, unless a function says otherwise.
#pragma once

#include <cstdint>
#include <parterre/annotations.hpp>
#include <type_traits>

// With loose flags, two uses of one value must not be recognised either.
#if defined(PT_LOOSE_MATH)
#define PT_HIDING asm volatile
#else
#define PT_HIDING asm
#endif

namespace parterre::detail {

/// The widest vector that the flags of this file allow.
inline constexpr int native_register_bytes =
#if defined(__AVX512F__) && defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__)
    64;
#elif defined(__AVX2__)
    32;
#else
    16;
#endif

/// What any CPU can do.
struct PortableInstructions {
  static constexpr bool has_sqrt = false;
  static constexpr bool has_avx2 = false;
  static constexpr bool has_fma = false;
  static constexpr bool may_contract = true;

  template <class V, class... T>
  static PT_INLINE void build(V& value, T... lanes) {
    value = V{lanes...};
  }

  /// Keeps the compiler from merging the operation that gave a value with one that uses it.
  template <class V>
  static PT_INLINE void hide([[maybe_unused]] V& value) {
#if defined(__aarch64__) && !defined(PT_DEVICE_PASS)
    PT_HIDING("" : "+w"(value));
#elif !defined(PT_DEVICE_PASS)
    PT_HIDING("" : "+m"(value));
#endif
  }
};

/// What code for registers of this size may use. Sizes above 16 are for x86 with AVX2.
template <int RegisterBytes>
struct Instructions : PortableInstructions {};

#if defined(__x86_64__) && !defined(PT_DEVICE_PASS)

// The instruction for floats or for doubles.
#define PT_PACKED(name, operands, ...)      \
  if constexpr (sizeof(value[0]) == 4) {    \
    asm(name "ps " operands : __VA_ARGS__); \
  } else {                                  \
    asm(name "pd " operands : __VA_ARGS__); \
  }

template <>
struct Instructions<16> : PortableInstructions {
  static constexpr bool has_sqrt = true;
#if !defined(__FMA__) && !defined(__FMA4__) && !defined(__AVX512F__)
  static constexpr bool may_contract = false;
#endif

  template <class V>
  static PT_INLINE void hide(V& value) {
    PT_HIDING("" : "+x"(value));
  }

  template <class V>
  static PT_INLINE void sqrt(V& value) {
#if defined(__AVX__)
    PT_PACKED("vsqrt", "%0, %0", "+x"(value))
#else
    PT_PACKED("sqrt", "%0, %0", "+x"(value))
#endif
  }
};

// In a file that is built without AVX2, these functions are inlined only once their caller is part of a driver.
#if defined(__AVX2__)
#define PT_WIDE PT_INLINE
#else
#define PT_WIDE inline __attribute__((target("avx2,fma")))
#endif

template <int RegisterBytes>
  requires(RegisterBytes > 16)
struct Instructions<RegisterBytes> : PortableInstructions {
  static_assert(RegisterBytes == 32 || RegisterBytes == native_register_bytes, "64 bytes need a build for AVX-512");

  static constexpr bool has_sqrt = true;
  static constexpr bool has_avx2 = true;
#if defined(__FMA__) || !defined(__AVX2__)
  static constexpr bool has_fma = true;
#endif

#if !defined(__clang__)
  /// GCC's drivers forbid contraction. Clang has no attribute for that.
  static constexpr bool may_contract = false;

  /// In a function without AVX, GCC would turn this into one store for each lane.
  template <class V, class... T>
  static PT_WIDE void build(V& value, T... lanes) {
    value = V{lanes...};
  }
#endif

  template <class V>
  static PT_WIDE void hide(V& value) {
    PT_HIDING("" : "+v"(value));
  }

  template <class V>
  static PT_WIDE void sqrt(V& value) {
    PT_PACKED("vsqrt", "%0, %0", "+x"(value))
  }

  /// `value < other ? value : other`.
  template <class V>
  static PT_WIDE void keep_lesser(V& value, const V& other) {
    PT_PACKED("vmin", "{%1, %0, %0|%0, %0, %1}", "+x"(value) : "x"(other))
  }

  /// For integers of 8 bytes: the product of their lower halves.
  template <class V>
  static PT_WIDE void multiply_halves(V& value, const V& other) {
    asm("vpmuludq {%2, %1, %0|%0, %1, %2}" : "=x"(value) : "x"(value), "x"(other));
  }

  /// Adds a * b.
  template <class V>
  static PT_WIDE void fma(V& value, const V& a, const V& b) {
    PT_PACKED("vfmadd231", "{%2, %1, %0|%0, %1, %2}", "+x"(value) : "x"(a), "x"(b))
  }

  /// To a whole number: 9 is down, 10 up, and 11 towards zero.
  template <int Direction, class V>
  static PT_WIDE void round(V& value) {
    if constexpr (RegisterBytes == 64) {
      PT_PACKED("vrndscale", "{%1, %0, %0|%0, %0, %1}", "+v"(value) : "n"(Direction))
    } else {
      PT_PACKED("vround", "{%1, %0, %0|%0, %0, %1}", "+x"(value) : "n"(Direction))
    }
  }

  /// Writes the lanes of 4 or 8 bytes whose `mask` is negative.
  template <class T, class V, class Mask>
  static PT_WIDE void store_where(T* cells, const V& value, const Mask& mask) {
    auto& memory = *reinterpret_cast<T(*)[sizeof(V) / sizeof(T)]>(cells);
    PT_PACKED("vmaskmov", "{%2, %1, %0|%0, %1, %2}", "+m"(memory) : "x"(mask), "x"(value))
  }

  /// Writes the lanes whose bit is set, with AVX-512. Cells of 1 or 2 bytes come from lanes of 4.
  template <class T, class V>
  static PT_WIDE void store_chosen(T* cells, const V& value, std::uint16_t lanes) {
    auto& memory = *reinterpret_cast<T(*)[sizeof(V) / sizeof(value[0])]>(cells);
#define PT_MASKED "{%1, %0%{%2%}|%0%{%2%}, %1}"
    if constexpr (sizeof(T) == 1) {
      asm("vpmovdb " PT_MASKED : "+m"(memory) : "v"(value), "Yk"(lanes));
    } else if constexpr (sizeof(T) == 2) {
      asm("vpmovdw " PT_MASKED : "+m"(memory) : "v"(value), "Yk"(lanes));
    } else {
      PT_PACKED("vmovu", PT_MASKED, "+m"(memory) : "v"(value), "Yk"(lanes))
    }
#undef PT_MASKED
  }
};

#undef PT_WIDE
#undef PT_PACKED
#endif

}  // namespace parterre::detail
