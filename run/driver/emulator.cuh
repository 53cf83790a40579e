// Stands for CUDA where render/code/cuda/runtime.cuh has no nvcc. emulator.c runs the threads.
#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __builtin_assume(fact)

} // namespace

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

extern "C" {
extern dim3 threadIdx, blockIdx, blockDim, gridDim;
extern char *pleach_shared;
void *pleach_allocate(size_t bytes, size_t grain);
void pleach_release(void *memory);
void pleach_move(void *to, const void *from, size_t bytes);
void pleach_emulate(void (*kernel)(void *), void *data, const dim3 *grid, const dim3 *block, size_t shared, bool resident);
void pleach_barrier(int threads);
void pleach_all_blocks_meet(void);
void pleach_fetch(void *to, const void *from, int bytes, int is_wanted);
void pleach_fetch_spare(void *to, const void *from, int bytes, int is_wanted);
int pleach_ticket(int &counter, int last);
void pleach_commit(void);
void pleach_await_batches(int latest);
void pleach_warp_exchange(void *value, size_t bytes, int offset);
void pleach_warp_product(double c[4], double a0, double a1, double b);
}

namespace {

inline int min(int x, int y) { return x < y ? x : y; }
inline int max(int x, int y) { return x > y ? x : y; }
inline long min(long x, long y) { return x < y ? x : y; }
inline long max(long x, long y) { return x > y ? x : y; }
inline void __syncthreads() { pleach_barrier(blockDim.x * blockDim.y * blockDim.z); }
inline bool pleach_has_device() { return true; }
inline void pleach_name_device(FILE *file) { fputs("an emulator of CUDA on the processor, not on a GPU", file); }
inline void pleach_zero(void *memory, size_t bytes) { memset(memory, 0, bytes); }
inline void pleach_finish() {}
inline int pleach_anew(int value) { return value; }
inline int pleach_opaque(int value) { return value; }
inline void pleach_follow() {}
inline void pleach_grid_barrier(unsigned *, unsigned &) { pleach_all_blocks_meet(); }
template <int latest> void pleach_await() { pleach_await_batches(latest); }
template <class T> T pleach_product(T x, T y) { return x * y; }

// Fibres take turns, and pleach_move checks only the bounds.
#define PLEACH_ATOMIC(name, op)                       \
  template <class T> void name(T &element, T value)   \
  {                                                   \
    T old;                                            \
    pleach_move(&old, &element, sizeof old);          \
    value = old op value;                             \
    pleach_move(&element, &value, sizeof value);      \
  }
PLEACH_ATOMIC(pleach_atomicAdd, +)
PLEACH_ATOMIC(pleach_atomicAnd, &)
PLEACH_ATOMIC(pleach_atomicOr, |)
PLEACH_ATOMIC(pleach_atomicXor, ^)

template <class T> T pleach_from_lane(T value, int offset)
{
  pleach_warp_exchange(&value, sizeof value, offset);
  return value;
}

struct pleach_stopwatch {
  double stop() { return 0; }
};

template <auto kernel, class... Arguments>
void pleach_start(pleach_mode mode, dim3 grid, dim3 block, size_t shared, Arguments... arguments)
{
  auto call = [&] { kernel(arguments...); };
  if (mode >= pleach_resident)
    grid.x = 3;
  pleach_emulate([](void *data) { (*(decltype(call) *)data)(); }, &call, &grid, &block, shared, mode == pleach_meeting);
}

inline void pleach_mma(double &c0, double &c1, double &c2, double &c3, double a0, double a1, double b)
{
  double c[4] = {c0, c1, c2, c3};
  pleach_warp_product(c, a0, a1, b);
  c0 = c[0], c1 = c[1], c2 = c[2], c3 = c[3];
}
