// The mode in which a kernel computes a block of cells at once, with vector instructions and the bits of Computing.
#pragma once

#include <array>
#include <parterre/core/stencil/pack_math.hpp>
#include <parterre/index.hpp>

namespace parterre::detail {

template <int Width, int Rows, int RegisterBytes>
struct LaneShape {
  static constexpr int width = Width;
  static constexpr int rows = Rows;
  static constexpr int register_bytes = RegisterBytes;
};

/// `Rows` rows of `Width` neighbouring cells, in registers of at most `RegisterBytes`. `Width` is 4, 8 or 16.
/// In a file that is built without AVX2, 32 bytes need a driver with the target "avx2,fma". Under GCC that driver must
/// have "fp-contract=off", and keep trapping math and errno as the file has them: else packs are not inlined into it.
/// `at(row)` gives the address of a row's first lane, which need not be aligned.
template <int Width, int Rows, int RegisterBytes>
struct Lanes {
 private:
  using Shape = LaneShape<Width, Rows, RegisterBytes>;
  using Math = PackMath<Shape>;
  using Cpu = Instructions<RegisterBytes>;

  /// Small integers are held as C++ promotes them.
  template <class T>
  using Promotion = decltype(T{} + 0);
  using Masks = Pack<SignedLane<(RegisterBytes / Width >= 8 ? 8 : 4)>, Shape>;

  /// All ones or all zeros, in lanes of the size that fills a register with a row.
  struct Truths : Masks {
    Truths() = default;
    PT_INLINE Truths(const Masks& masks) : Masks(masks) {}
  };

 public:
  static constexpr int width = Width;
  static constexpr int rows = Rows;

  template <class T>
  using Held = std::conditional_t<std::is_same_v<T, bool>, Truths, Pack<Promotion<T>, Shape>>;
  /// For each row, a bit for each lane.
  using Chosen = std::array<std::uint32_t, Rows>;

  template <Operation Kind, class T>
  static PT_INLINE Held<T> number(T value) {
    return Held<T>::all(lane_of(value));
  }

  template <Operation Op, class Result, class First, class... Rest>
  static PT_INLINE Held<Result> apply(const First& first, const Rest&... rest) {
    if constexpr (loose_math && std::is_floating_point_v<typename First::Lane>) {
      return apply_strictly<Op, Result>(Math::hidden(first), Math::hidden(rest)...);
    } else {
      return apply_plainly<Op, Result>(first, rest...);
    }
  }

  /// Lane k is `first + row * per_row + k * per_lane`.
  static PT_INLINE Held<Index> count(Index first, Index per_row, Index per_lane) {
    return Held<Index>::from_lanes([&](int row, int) PT_INLINE_LAMBDA { return first + row * per_row; }) +
           Held<Index>::from_lanes([&](int, int k) PT_INLINE_LAMBDA { return k * per_lane; });
  }

  template <class T, class At>
  static PT_INLINE Held<T> load(const At& at) {
    return load_parts<T>([&](int row, int k) PT_INLINE_LAMBDA { return at(row) + k; });
  }

  /// Every lane is `*at(row)`.
  template <class T, class At>
  static PT_INLINE Held<T> broadcast(const At& at) {
    return gather<T>([&](int row, int) PT_INLINE_LAMBDA { return at(row); });
  }

  /// Lane k is `at(row)[k * Step]`. May read `Width * Step` cells.
  template <class T, int Step, class At>
  static PT_INLINE Held<T> load_every(const At& at) {
    if constexpr (Step == 1) {
      return load<T>(at);
    } else if constexpr (Step == 2) {
      return Held<T>::template shuffle<0, 2>(
          load_parts<T>([&](int row, Index k) PT_INLINE_LAMBDA { return at(row) + 2 * k; }),
          load_parts<T>([&](int row, Index k) PT_INLINE_LAMBDA { return at(row) + 2 * k + Held<T>::length; }));
    } else {
      return gather<T>([&](int row, Index k) PT_INLINE_LAMBDA { return at(row) + k * Step; });
    }
  }

  /// Lane k is `at(row)[(k + phase) / Ratio]`, where `0 <= phase < Ratio`. May read `Width` cells.
  template <class T, int Ratio, class At>
  static PT_INLINE Held<T> load_repeated(const At& at, int phase) {
    if constexpr (Ratio == 1) {
      return load<T>(at);
    } else if constexpr (Ratio == 2) {
      const auto cells = load_parts<T>([&](int row, int k) PT_INLINE_LAMBDA { return at(row) + k / 2; });
      if (phase == 0) return Held<T>::template shuffle<0, 1, 2, 0>(cells, cells);
      return Held<T>::template shuffle<0, 1, 2, 1>(cells, cells);
    } else {
      return gather<T>([&](int row, int k) PT_INLINE_LAMBDA { return at(row) + (k + phase) / Ratio; });
    }
  }

  /// Lane k is `*at(row, k)`.
  template <class T, class At>
  static PT_INLINE Held<T> gather(const At& at) {
    return Held<T>::from_lanes([&](int row, int k) PT_INLINE_LAMBDA { return lane_of<T>(*at(row, k)); });
  }

  /// An index beyond `size` counts as `size`.
  template <class T>
  static PT_INLINE Held<T> lookup(const T* entries, std::uint64_t size, const Held<std::uint64_t>& index) {
    return gather<T>([&](int row, int k)
                         PT_INLINE_LAMBDA { return entries + parterre::min(index.lane(row, k), size); });
  }

  template <class T, class At>
  static PT_INLINE void store(const At& at, const Held<T>& value) {
    const auto cells = convert<Cell<T>>(value);
    cells.for_each_part([&](int p, int row, int k) PT_INLINE_LAMBDA { write<T>(at(row) + k, cells.parts[p]); });
  }

  /// Whether a store of chosen lanes is as fast as one of all.
  static constexpr bool masks_are_free = RegisterBytes == 64;

  /// The cells of the other lanes are neither read nor written.
  template <class T, class At>
  static PT_INLINE void store(const At& at, const Held<T>& value, const Chosen& lanes) {
    const auto cells = convert<Cell<T>>(value);
    cells.for_each_part([&](int p, int row, int k)
                            PT_INLINE_LAMBDA { write<T>(at(row) + k, cells.parts[p], lanes[row] >> k); });
  }

  /// Lane k of `re` goes to `at(row)[2 * k]`, and that of `im` after it.
  template <class T, class At>
  static PT_INLINE void store_pairs(const At& at, const Held<T>& re, const Held<T>& im) {
    interleave(re, im, [&](const auto& part, int row, int k) PT_INLINE_LAMBDA { write<T>(at(row) + k, part); });
  }

  /// The cells of the other lanes are neither read nor written.
  template <class T, class At>
  static PT_INLINE void store_pairs(const At& at, const Held<T>& re, const Held<T>& im, const Chosen& lanes) {
    interleave(re, im, [&](const auto& part, int row, int k) PT_INLINE_LAMBDA {
      write<T>(at(row) + k, part, each_bit_twice(lanes[row]) >> k);
    });
  }

 private:
  /// As that of Computing.
  template <Operation Op, class Result, class... Floats>
  static PT_INLINE Held<Result> apply_strictly(const Floats&... operands) {
    const Held<Result> plain = apply_plainly<Op, Result>(operands...);
    if constexpr (std::is_same_v<Result, bool>) {
      constexpr bool of_nan = Op == Operation::not_equal || Op == Operation::convert;
      return Masks::select(Masks::cast((Math::is_nan(operands) | ...)), Masks::all(lane_of(of_nan)), plain);
    } else {
      return plain;
    }
  }

  template <Operation Op, class Result, class First, class... Rest>
  static PT_INLINE Held<Result> apply_plainly(const First& first, const Rest&... rest) {
    if constexpr (Op == Operation::convert) {
      return convert<Result>(first);
    } else if constexpr (Op == Operation::reinterpret) {
      return Held<Result>::bits_of(first);
    } else if constexpr (Op == Operation::where) {
      return Held<Result>::select(Held<Result>::Mask::cast(first), rest...);
    } else if constexpr (std::is_same_v<Result, bool>) {
      return Masks::cast(Math::template compute<Op, typename First::Lane>(first, rest...));
    } else {
      return Math::template compute<Op, typename First::Lane>(first, rest...);
    }
  }

  /// How a T lies in memory.
  template <class T>
  using Cell = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

  template <class T>
  static PT_INLINE typename Held<T>::Lane lane_of(T value) {
    if constexpr (std::is_same_v<T, bool>) {
      return -int{value};
    } else {
      return value;
    }
  }

  template <class To, class From>
  static PT_INLINE Held<To> convert(const From& from) {
    if constexpr (std::is_same_v<From, Truths>) {
      return Held<To>::bits_of(Held<To>::Mask::cast(from) & Held<To>::Mask::bits_of(Held<To>::all(lane_of(To{1}))));
    } else if constexpr (std::is_same_v<To, bool>) {
      return Masks::cast(from != From::all(0));
    } else if constexpr (sizeof(To) >= 4) {
      return Math::template convert<To>(from);
    } else if constexpr (std::is_signed_v<To>) {
      const auto spare = Held<int>::all(32 - 8 * sizeof(To));
      return Math::template compute<Operation::shift_left>(Held<int>::cast(from), spare) >> spare;
    } else {
      return Held<int>::cast(from) & Held<int>::all(std::numeric_limits<To>::max());
    }
  }

  /// Each part comes from `at(row, column)`, for the place of its first lane.
  template <class T, class At>
  static PT_INLINE Held<T> load_parts(const At& at) {
    using Out = std::conditional_t<std::is_same_v<T, bool>, Masks, Held<T>>;
    using Memory = typename VectorOf<Cell<T>, Out::length>::Unaligned;
    Out out;
    Out::for_each_part([&](int p, int row, int k) PT_INLINE_LAMBDA {
      const T* first = at(row, k);
      const typename VectorOf<Cell<T>, Out::length>::Type cells = *reinterpret_cast<const Memory*>(first);
      if constexpr (sizeof(T) < 4) {
        Out::widen(out.parts[p], cells);
      } else {
        out.parts[p] = cells;
      }
    });
    if constexpr (std::is_same_v<T, bool>) {
      return Out::all(0) < out;
    } else {
      return out;
    }
  }

  template <class T, class Part>
  static PT_INLINE void write(T* first, const Part& part) {
    constexpr int length = sizeof(Part) / sizeof(part[0]);
    using Stored = VectorOf<Cell<T>, length>;
    using Memory = typename Stored::Unaligned;
    if constexpr (sizeof(T) == 1 && RegisterBytes < 64) {
      // GCC has vector code only for halving the lanes.
      using Halved = typename VectorOf<std::int16_t, length>::Type;
      *reinterpret_cast<Memory*>(first) =
          __builtin_convertvector(__builtin_convertvector(part, Halved), typename Stored::Type);
    } else {
      *reinterpret_cast<Memory*>(first) = __builtin_convertvector(part, typename Stored::Type);
    }
  }

  template <class T, class Part>
  static PT_INLINE void write(T* first, const Part& part, std::uint32_t lanes) {
    constexpr int length = sizeof(Part) / sizeof(part[0]);
    if constexpr (Cpu::has_avx2 && RegisterBytes == 64) {
      Cpu::store_chosen(first, part, static_cast<std::uint16_t>(lanes));
    } else if constexpr (Cpu::has_avx2 && sizeof(T) >= 4) {
      using Mask = Pack<std::make_unsigned_t<SignedLane<sizeof(T)>>, LaneShape<length, 1, RegisterBytes>>;
      const auto to_sign = Mask::from_lanes([](int, int k) PT_INLINE_LAMBDA { return 8 * sizeof(T) - 1 - k; });
      Cpu::store_where(first, part, (Mask::all(lanes) << to_sign).parts[0]);
    } else {
      T cells[length];
      write(cells, part);
      for (lanes &= (1U << length) - 1; lanes != 0; lanes &= lanes - 1) {
        first[std::countr_zero(lanes)] = cells[std::countr_zero(lanes)];
      }
    }
  }

  /// Calls `visit(part, row, column)` for each part of the rows in which the lanes of `a` and `b` alternate.
  template <class In, class Visit>
  static PT_INLINE void interleave(const In& a, const In& b, const Visit& visit) {
    const auto low = In::template shuffle<0, 1, 2, In::length>(a, b);
    const auto high = In::template shuffle<In::length / 2, 1, 2, In::length>(a, b);
    In::for_each_part([&](int p, int row, int k) PT_INLINE_LAMBDA {
      visit(low.parts[p], row, 2 * k);
      visit(high.parts[p], row, 2 * k + In::length);
    });
  }

  static PT_INLINE std::uint32_t each_bit_twice(std::uint32_t bits) {
    bits = (bits & 0xff) | (bits & 0xff00) << 8;
    bits = (bits | bits << 4) & 0x0f0f0f0f;
    bits = (bits | bits << 2) & 0x33333333;
    return 3 * ((bits | bits << 1) & 0x55555555);
  }
};

}  // namespace parterre::detail
