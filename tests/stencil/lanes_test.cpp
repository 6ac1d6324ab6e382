// Lanes against Computing and against plain loops, for each size of register that this build and this CPU have.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <parterre/core/stencil/lanes.hpp>
#include <parterre/core/stencil/values.hpp>
#include <random>
#include <vector>

namespace parterre::detail {
namespace {
namespace lanes_test {

// Rows are further apart than they are wide, and are not aligned.
constexpr Index pitch = 51;
constexpr Index block_cells = 4 * pitch;

/// Runs `Work::run` as a stencil's driver would.
template <class Mode>
struct Driver {
  template <class Work, class... Arguments>
  __attribute__((flatten)) static void run(Arguments... arguments) {
    Work::template run<Mode>(arguments...);
  }
};

using Narrow = Lanes<4, 1, 16>;

#if defined(__x86_64__) && !defined(__AVX2__)
template <int Width, int Rows>
struct Driver<Lanes<Width, Rows, 32>> {
  template <class Work, class... Arguments>
#if !defined(__clang__)
  __attribute__((optimize("fp-contract=off")))
#endif
  __attribute__((flatten, target("avx2,fma"))) static void
  run(Arguments... arguments) {
    Work::template run<Lanes<Width, Rows, 32>>(arguments...);
  }
};
constexpr int widest = 32;
bool has_widest() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }
#else
constexpr int widest = native_register_bytes;
bool has_widest() { return true; }
#endif

// In the first, a row of doubles takes two registers. In the second, a row of floats takes half of one.
using Wide = Lanes<widest / 4, 1, widest>;
using Tall = Lanes<std::max(4, widest / 8), 3, widest>;

/// The edges of the type and of the conversions, and then seeded numbers of every size.
template <class T>
std::vector<Wrapping<T>> draw_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<Wrapping<T>> values;
  const auto add = [&](auto value) {
    values.push_back(static_cast<T>(value));
    values.push_back(static_cast<T>(Wrapping<T>{0} - values.back()));
  };
  for (const T value : {Limits::max(), Limits::min(), Limits::infinity(), Limits::quiet_NaN(), Limits::denorm_min()}) {
    add(value);
  }
  for (const int value : {0, 1, 2, 3, 7, 31, 32, 33, 64, 65, 255}) add(value);
  std::mt19937_64 random(1);
  if constexpr (std::is_floating_point_v<T>) {
    const T whole = 1 / Limits::epsilon();
    for (const T value : {T{0.5}, T{1.5}, T{2.5}, std::nextafter(T{0.5}, T{0}), whole - T{0.5}, whole + 1}) add(value);
    values.push_back(-T{0});
    for (int k = 0; k < 24; ++k) add(std::ldexp(static_cast<double>(random() | 1ULL << 63), 3 * k - 70));
  } else {
    // By way of a double, the first would round to the wrong float.
    for (const auto value : {(1ULL << 60) + (1ULL << 36) + 1, (1ULL << 53) + 1, (1ULL << 50) - 1}) add(value);
    for (int k = 0; k < 24; ++k) add(random() >> (5 * k / 2));
  }
  return values;
}

// To compile quickly, the checks see a value only as the bits in a word.
using Word = std::uint64_t;
using Words = std::vector<Word>;

template <class T>
T from_word(Word word) {
  T value;
  std::memcpy(&value, &word, sizeof value);
  return value;
}

/// All NaNs give the same word.
template <class T>
Word to_word(T value) {
  return padded_bits(alike(value, std::numeric_limits<T>::quiet_NaN()) ? std::numeric_limits<T>::quiet_NaN() : value);
}

struct Kind {
  std::size_t bytes;
  Words values;
  Word (*normal)(Word);
};

template <class T>
const Kind& kind_of() {
  static const Kind kind = [] {
    Words words;
    for (const auto value : draw_values<T>()) words.push_back(to_word(static_cast<T>(value)));
    return Kind{sizeof(T), words, [](Word word) { return to_word(from_word<T>(word)); }};
  }();
  return kind;
}

struct Block {
  void set(const Kind& kind, Index cell, Word word) { std::memcpy(at(kind, cell), &word, kind.bytes); }
  Word get(const Kind& kind, Index cell) {
    Word word = 0;
    std::memcpy(&word, at(kind, cell), kind.bytes);
    return kind.normal(word);
  }
  std::byte* at(const Kind& kind, Index cell) { return bytes + (1 + cell) * kind.bytes; }

  alignas(64) std::byte bytes[8 * (1 + block_cells)] = {};
};

template <class T>
auto rows_of(void* cells) {
  return [cells](int row) { return static_cast<T*>(cells) + row * pitch; };
}

struct Computation {
  const char* name;
  int width;
  int rows;
  const Kind& result;
  std::vector<const Kind*> operands;
  void (*on_lanes)(void* out, void* const* in);
  /// Empty where C++ leaves the result open.
  std::optional<Word> (*expected)(const Word* in);
};

/// Meets every pair of values in the last two operands.
void check(const Computation& computation) {
  const auto& [name, width, rows, result, operands, on_lanes, expected] = computation;
  const std::size_t count = operands.back()->values.size();
  const std::size_t cases = operands.size() == 1 ? count : count * count;
  const auto operand = [&](std::size_t k, std::size_t number) {
    const Words& values = computation.operands[k]->values;
    const std::size_t picks[] = {number, number / count, number / 3};
    return values[picks[computation.operands.size() - 1 - k] % values.size()];
  };
  Block out;
  Block in[3];
  void* cells[3] = {};
  const int lanes = width * rows;
  for (std::size_t first = 0; first < cases; first += lanes) {
    Word words[64][3] = {};
    for (std::size_t k = 0; k < operands.size(); ++k) {
      cells[k] = in[k].at(*operands[k], 0);
      for (int lane = 0; lane < lanes; ++lane) {
        words[lane][k] = operand(k, first + lane);
        in[k].set(*operands[k], lane / width * pitch + lane % width, words[lane][k]);
      }
    }
    on_lanes(out.at(result, 0), cells);
    for (int lane = 0; lane < lanes; ++lane) {
      const Word got = out.get(result, lane / width * pitch + lane % width);
      ASSERT_EQ(got, expected(words[lane]).value_or(got))
          << name << std::hex << " of " << words[lane][0] << ", " << words[lane][1] << ", " << words[lane][2];
    }
  }
}

/// `Function::in<Mode>(operands...)` gives a Result.
template <class Function, class Result, class... T>
struct Case {
  template <class Mode>
  static PT_INLINE void run(void* out, void* const* in) {
    [&]<std::size_t... K>(std::index_sequence<K...>) PT_INLINE_LAMBDA {
      Mode::template store<Result>(rows_of<Result>(out),
                                   Function::template in<Mode>(Mode::template load<T>(rows_of<const T>(in[K]))...));
    }(std::index_sequence_for<T...>{});
  }

  static std::optional<Word> expected(const Word* in) {
    return [&]<std::size_t... K>(std::index_sequence<K...>) -> std::optional<Word> {
      if (!(Function::takes(from_word<T>(in[K])) && ...)) return std::nullopt;
      return to_word<Result>(Function::template in<Computing>(from_word<T>(in[K])...));
    }(std::index_sequence_for<T...>{});
  }

  template <class Mode>
  static void check_in() {
    check({__PRETTY_FUNCTION__,
           Mode::width,
           Mode::rows,
           kind_of<Result>(),
           {&kind_of<T>()...},
           &Driver<Mode>::template run<Case, void*, void* const*>,
           &expected});
  }
};

struct Total {
  static bool takes(auto /*value*/) { return true; }
};

template <Operation Op, class Result>
struct Plain {
  template <class Mode>
  static PT_INLINE auto in(const auto&... operands) {
    return Mode::template apply<Op, Result>(operands...);
  }

  template <class T>
  static bool takes(T value) {
    if constexpr (Op == Operation::convert && std::is_floating_point_v<T> && std::is_integral_v<Result>) {
      using Limits = std::numeric_limits<Result>;
      const T whole = std::trunc(value);
      return std::is_same_v<Result, bool> || (whole >= Limits::min() && whole < std::ldexp(T{1}, Limits::digits));
    }
    return true;
  }
};

template <Operation Op, auto Divisor>
struct ByConstant : Total {
  template <class Mode>
  static PT_INLINE auto in(const auto& a) {
    return Mode::template apply<Op, decltype(Divisor)>(a, Mode::template number<Operation::constant>(Divisor));
  }
};

struct ProductAndSum : Total {
  template <class Mode>
  static PT_INLINE auto in(const auto& a, const auto& b, const auto& c) {
    return Mode::template apply<Operation::add, double>(Mode::template apply<Operation::multiply, double>(a, b), c);
  }
};

template <class Mode, class T, class Result, Operation... Op>
void check_unary() {
  (Case<Plain<Op, Result>, Result, T>::template check_in<Mode>(), ...);
}

template <class Mode, class T, class Result, Operation... Op>
void check_binary() {
  (Case<Plain<Op, Result>, Result, T, T>::template check_in<Mode>(), ...);
}

template <class Mode, class... T>
void check_where() {
  (Case<Plain<Operation::where, T>, T, bool, T, T>::template check_in<Mode>(), ...);
}

template <class Mode, auto... Divisor>
void check_constants() {
  (Case<ByConstant<Operation::divide, Divisor>, decltype(Divisor), decltype(Divisor)>::template check_in<Mode>(), ...);
  (Case<ByConstant<Operation::remainder, Divisor>, decltype(Divisor), decltype(Divisor)>::template check_in<Mode>(),
   ...);
}

template <class Mode, class T>
void check_operations() {
  using enum Operation;
  check_unary<Mode, T, T, negate, abs>();
  check_binary<Mode, T, T, add, subtract, multiply, divide, min, max>();
  check_binary<Mode, T, bool, less, less_equal, equal, not_equal>();
  check_where<Mode, T>();
  if constexpr (std::is_integral_v<T>) {
    check_binary<Mode, T, T, remainder, bit_and, bit_or, bit_xor, shift_left, shift_right, multiply_halves>();
  } else {
    check_unary<Mode, T, T, sqrt, floor, ceil, trunc, round, exp>();
    check_unary<Mode, T, SignedLane<sizeof(T)>, reinterpret>();
    check_binary<Mode, T, T, copysign, pow>();
    Case<Plain<fma, T>, T, T, T, T>::template check_in<Mode>();
  }
}

template <class Mode, class From, class... To>
void check_conversions_from() {
  (check_unary<Mode, From, To, Operation::convert>(), ...);
}

template <class Mode, class... T>
void check_conversions() {
  (check_conversions_from<Mode, T, T...>(), ...);
}

/// The loads and stores, each from one block to another.
enum class Move : std::uint8_t { broadcast, second, third, twice, thrice, lookup, chosen, pairs, chosen_pairs };

constexpr std::uint64_t table_size = 5;

template <class T>
struct Mover {
  template <class Mode>
  static PT_INLINE void run(Move move, void* to, void* from, int phase, const std::uint32_t* bits) {
    const auto out = rows_of<T>(to);
    const auto in = rows_of<const T>(from);
    typename Mode::Chosen lanes;
    std::copy_n(bits, Mode::rows, lanes.begin());
    auto value = Mode::template load<T>(in);
    if (move == Move::chosen) return Mode::template store<T>(out, value, lanes);
    if (move == Move::broadcast) value = Mode::template broadcast<T>(in);
    if (move == Move::second) value = Mode::template load_every<T, 2>(in);
    if (move == Move::third) value = Mode::template load_every<T, 3>(in);
    if (move == Move::twice) value = Mode::template load_repeated<T, 2>(in, phase % 2);
    if (move == Move::thrice) value = Mode::template load_repeated<T, 3>(in, phase % 3);
    if (move == Move::lookup) {
      const auto index = Mode::template apply<Operation::convert, std::uint64_t>(Mode::count(-phase, 3, 2));
      value = Mode::lookup(in(0), table_size, index);
    }
    if constexpr (std::is_floating_point_v<T>) {
      const auto next = Mode::template load<T>([&](int row) { return in(row) + 1; });
      if (move == Move::pairs) return Mode::template store_pairs<T>(out, value, next);
      if (move == Move::chosen_pairs) return Mode::template store_pairs<T>(out, value, next, lanes);
    }
    Mode::template store<T>(out, value);
  }
};

/// The cell that a move copies to column k of a row, if any.
std::optional<Index> source_of(Move move, int width, Index row, Index k, int phase, std::uint32_t bits) {
  const Index lane = move >= Move::pairs ? k / 2 : k;
  const bool is_chosen = move == Move::chosen || move == Move::chosen_pairs;
  if (lane >= width || (is_chosen && (bits >> lane & 1) == 0)) return std::nullopt;
  switch (move) {
    case Move::broadcast: return row * pitch;
    case Move::second: return row * pitch + 2 * k;
    case Move::third: return row * pitch + 3 * k;
    case Move::twice: return row * pitch + (k + phase % 2) / 2;
    case Move::thrice: return row * pitch + (k + phase % 3) / 3;
    case Move::lookup: return std::min<std::uint64_t>(3 * row + 2 * k - phase, table_size);
    case Move::chosen: return row * pitch + k;
    default: return row * pitch + lane + k % 2;
  }
}

void check_move(Move move, int width, int rows, const Kind& kind,
                void (*run)(Move, void*, void*, int, const std::uint32_t*)) {
  std::mt19937 random(2);
  for (int phase = 0; phase < 6; ++phase) {
    Block from;
    Block to;
    for (Index cell = 0; cell < block_cells; ++cell) {
      from.set(kind, cell, kind.values[random() % kind.values.size()]);
      to.set(kind, cell, kind.values[random() % kind.values.size()]);
    }
    std::uint32_t bits[4];
    for (std::uint32_t& row : bits) row = static_cast<std::uint32_t>(random());
    Block before = to;
    run(move, to.at(kind, 0), from.at(kind, 0), phase, bits);
    for (Index cell = 0; cell < block_cells; ++cell) {
      const Index row = cell / pitch;
      const auto source = row < rows ? source_of(move, width, row, cell % pitch, phase, bits[row]) : std::nullopt;
      ASSERT_EQ(to.get(kind, cell), source ? from.get(kind, *source) : before.get(kind, cell))
          << "move " << static_cast<int>(move) << " of " << kind.bytes << " bytes, cell " << cell;
    }
  }
}

template <class Mode, class... T>
void check_moves() {
  for (int move = 0; move <= static_cast<int>(Move::chosen_pairs); ++move) {
    ((std::is_floating_point_v<T> || Move(move) < Move::pairs
          ? check_move(Move(move), Mode::width, Mode::rows, kind_of<T>(),
                       &Driver<Mode>::template run<Mover<T>, Move, void*, void*, int, const std::uint32_t*>)
          : void()),
     ...);
  }
}

class StencilLanes : public testing::Test {
  void SetUp() override {
    if (!has_widest()) GTEST_SKIP() << "this CPU has no AVX2";
  }
};

TEST_F(StencilLanes, ComputeAsOneCellDoes) {
  check_operations<Wide, std::int32_t>();
  check_operations<Wide, std::uint32_t>();
  check_operations<Wide, std::int64_t>();
  check_operations<Wide, unsigned long long>();
  check_operations<Wide, float>();
  check_operations<Wide, double>();
  check_binary<Wide, bool, bool, Operation::bit_and, Operation::bit_or>();
  check_where<Wide, bool, std::int8_t>();
}

TEST_F(StencilLanes, ComputeInOtherShapes) {
  using enum Operation;
  check_operations<Narrow, double>();
  check_unary<Narrow, float, float, sqrt, floor, ceil, trunc, round>();
  check_binary<Narrow, std::int64_t, std::int64_t, divide>();
  check_binary<Tall, float, float, min, pow>();
  check_binary<Tall, float, bool, less>();
  check_binary<Tall, int, int, remainder>();
  check_where<Tall, float, double>();
}

TEST_F(StencilLanes, RaiseToPowersWithTheBitsOfTheLibrary) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> up_to_9(-9, 9);
  constexpr int count = 400'003;
  std::vector<double> bases(count);
  std::vector<double> exponents(count);
  const std::vector<double> edges = draw_values<double>();
  for (int k = 0; k < count; ++k) {
    const int nearness_to_1 = 1 + k % 64 / 8 * 9;
    bases[k] = k % 11 == 0 ? edges[random() % edges.size()] : std::exp(up_to_9(random) / nearness_to_1);
    if (k % 3 == 0) bases[k] = -bases[k];
    exponents[k] = k % 13 == 0 ? edges[random() % edges.size()] : up_to_9(random);
    if (k % 4 == 0) exponents[k] = std::round(exponents[k]);
  }
  std::vector<double> powers = bases;
  compute_each<Operation::pow>(powers.data(), exponents.data(), count);
  for (int k = 0; k < count; ++k)
    ASSERT_EQ(padded_bits(powers[k]), padded_bits(std::pow(bases[k], exponents[k]))) << bases[k] << '^' << exponents[k];
}

TEST_F(StencilLanes, DivideByConstants) { check_constants<Wide, 7, 3U, -1, Index{0}, Index{3}, Index{4}, 8ULL>(); }

TEST_F(StencilLanes, RoundAProductBeforeASum) {
  Case<ProductAndSum, double, double, double, double>::check_in<Wide>();
  Case<ProductAndSum, double, double, double, double>::check_in<Narrow>();
}

TEST_F(StencilLanes, ConvertAsCppDoes) {
  check_conversions<Wide, bool, std::int8_t, std::uint16_t, int, unsigned, Index, std::uint64_t, float, double>();
  check_conversions<Tall, bool, Index, float>();
  check_conversions_from<Narrow, long long, char, std::uint8_t, std::int16_t, float, double>();
}

TEST_F(StencilLanes, LoadAndStoreOnlyTheirCells) {
  check_moves<Wide, bool, std::int16_t, float, double>();
  check_moves<Tall, std::uint8_t, float, long long>();
  check_moves<Narrow, bool, double>();
}

}  // namespace lanes_test
}  // namespace
}  // namespace parterre::detail
