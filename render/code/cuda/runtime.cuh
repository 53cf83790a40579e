// What pleach's kernels and launchers rely on. The kernels follow below.
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

namespace {

typedef unsigned uint;

enum pleach_mode {
  pleach_plain,
  pleach_early,    // It may start while the kernel before it ends, and calls pleach_follow first.
  pleach_resident, // It has as many blocks as the device holds.
  pleach_meeting,  // All its blocks run at once, so that they can wait for each other.
};

// The first failure of a call to CUDA in the current region.
thread_local const char *pleach_fault;

// Without a GPU, pleach's emulator defines this part.
#ifdef __CUDACC__
#pragma nv_diag_suppress 177, 550 // Not all of this is used.

bool pleach_check(cudaError_t status)
{
  if (status != cudaSuccess && !pleach_fault)
    pleach_fault = cudaGetErrorString(status);
  return status == cudaSuccess;
}

bool pleach_has_device()
{
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
}

void pleach_name_device(FILE *file)
{
  cudaDeviceProp properties;
  int device = 0;
  if (pleach_check(cudaGetDevice(&device)) && pleach_check(cudaGetDeviceProperties(&properties, device)))
    fputs(properties.name, file);
}

void *pleach_allocate(size_t bytes, size_t)
{
  void *memory = nullptr;
  return pleach_check(cudaMalloc(&memory, bytes)) ? memory : nullptr;
}

void pleach_release(void *memory) { pleach_check(cudaFree(memory)); }
void pleach_zero(void *memory, size_t bytes) { pleach_check(cudaMemsetAsync(memory, 0, bytes)); }
void pleach_finish() { pleach_check(cudaStreamSynchronize(0)); }

void pleach_move(void *to, const void *from, size_t bytes)
{
  pleach_check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
}

struct pleach_stopwatch {
  cudaEvent_t events[2] = {};
  pleach_stopwatch()
  {
    for (cudaEvent_t &event : events)
      pleach_check(cudaEventCreate(&event));
    pleach_check(cudaEventRecord(events[0]));
  }
  double stop()
  {
    float milliseconds = 0;
    pleach_check(cudaEventRecord(events[1]));
    pleach_check(cudaEventSynchronize(events[1]));
    pleach_check(cudaEventElapsedTime(&milliseconds, events[0], events[1]));
    for (cudaEvent_t event : events)
      pleach_check(cudaEventDestroy(event));
    return milliseconds / 1e3;
  }
};

struct pleach_facts {
  bool can_follow;
  int processors, each; // How many of the kernel's blocks one of those holds.
};

template <class Kernel> pleach_facts pleach_prepare(Kernel kernel, dim3 block, size_t shared)
{
  cudaFuncAttributes attributes = {};
  int device = 0, processors = 0, each = 0;
  pleach_check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)shared));
  pleach_check(cudaFuncGetAttributes(&attributes, kernel));
  pleach_check(cudaGetDevice(&device));
  pleach_check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device));
  pleach_check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, block.x * block.y * block.z, shared));
  return {attributes.ptxVersion >= 90, processors, each};
}

template <auto kernel, class... Arguments>
void pleach_start(pleach_mode mode, dim3 grid, dim3 block, size_t shared, Arguments... arguments)
{
  static const pleach_facts facts = pleach_prepare(kernel, block, shared);
  cudaLaunchAttribute attribute = {};
  cudaLaunchConfig_t config = {grid, block, shared, 0, &attribute, 0};
  if (mode == pleach_resident) {
    config.gridDim.x = facts.processors * facts.each;
  } else if (mode == pleach_meeting) {
    attribute.id = cudaLaunchAttributeCooperative;
    config.numAttrs = attribute.val.cooperative = 1;
    // A barrier among more blocks costs more than they gain.
    config.gridDim.x = facts.processors * (facts.each < 2 ? facts.each : 2);
  } else if (mode == pleach_early && facts.can_follow) {
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    config.numAttrs = attribute.val.programmaticStreamSerializationAllowed = 1;
  }
  pleach_check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

// Waits for the kernel before this one, and lets the next one get ready.
__device__ inline void pleach_follow()
{
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\ngriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// A barrier among a block's first threads, which are whole warps.
__device__ inline void pleach_barrier(int threads)
{
  asm volatile("bar.sync 1, %0;" ::"r"(threads) : "memory");
}

// A barrier among all blocks. `arrivals` starts at 0, and so does each thread's `goal`.
__device__ inline void pleach_grid_barrier(unsigned *arrivals, unsigned &goal)
{
  __syncthreads();
  goal += gridDim.x;
  if (threadIdx.x == 0 && gridDim.x > 1) {
    unsigned seen;
    asm volatile("red.release.gpu.add.u32 [%0], 1;" ::"l"(arrivals) : "memory");
    do
      asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(seen) : "l"(arrivals) : "memory");
    while ((int)(seen - goal) < 0);
  }
  __syncthreads();
}

// Counts a block's arrival, and gives the number of those before it.
__device__ inline int pleach_ticket(int &counter, int)
{
  __threadfence();
  const int before = atomicAdd(&counter, 1);
  __threadfence();
  return before;
}

// Updates of an element that other threads update too. CUDA has those of 64 bits for one type only.
template <class T> __device__ inline T *pleach_word(T &x) { return &x; }
__device__ inline unsigned long long *pleach_word(int64_t &x) { return (unsigned long long *)&x; }
__device__ inline unsigned long long *pleach_word(uint64_t &x) { return (unsigned long long *)&x; }
template <class T> __device__ inline void pleach_atomicAdd(T &x, T value) { atomicAdd(pleach_word(x), value); }
template <class T> __device__ inline void pleach_atomicAnd(T &x, T value) { atomicAnd(pleach_word(x), value); }
template <class T> __device__ inline void pleach_atomicOr(T &x, T value) { atomicOr(pleach_word(x), value); }
template <class T> __device__ inline void pleach_atomicXor(T &x, T value) { atomicXor(pleach_word(x), value); }

// Starts to copy 4, 8 or 16 aligned bytes to shared memory, if they are wanted. As a branch, that
// test would keep neighbouring copies from sharing the work on their addresses.
__device__ __forceinline__ void pleach_fetch(void *to, const void *from, int bytes, int is_wanted)
{
#if __CUDA_ARCH__ >= 800
  const unsigned address = (unsigned)__cvta_generic_to_shared(to);
#define PLEACH_COPY(cache, size) \
  asm volatile("{ .reg .pred p; setp.ne.s32 p, %2, 0; @p cp.async." cache ".shared.global [%0], [%1], " size "; }" \
               ::"r"(address), "l"(from), "r"(is_wanted) : "memory")
  if (bytes == 16)
    PLEACH_COPY("cg", "16");
  else if (bytes == 8)
    PLEACH_COPY("ca", "8");
  else
    PLEACH_COPY("ca", "4");
#else
  for (int k = 0; is_wanted && k < bytes / 4; k++)
    ((int *)to)[k] = ((const int *)from)[k];
#endif
}

// The same for elements that may not be needed, and that another thread may then be writing.
__device__ __forceinline__ void pleach_fetch_spare(void *to, const void *from, int bytes, int is_wanted)
{
  pleach_fetch(to, from, bytes, is_wanted);
}

// Ends a batch of such copies.
__device__ inline void pleach_commit()
{
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for all but this thread's latest batches.
template <int latest> __device__ inline void pleach_await()
{
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(latest) : "memory");
#endif
}

// What pleach_mma computes, as chains of fused or of separate operations.
template <bool fuses> __device__ inline void pleach_mma_chains(double (&c)[4], double a0, double a1, double b)
{
  const int lane = threadIdx.x % 32;
  for (int k = 0; k < 4; k++)
    for (int x = 0; x < 4; x++) {
      const double left = __shfl_sync(~0u, x < 2 ? a0 : a1, lane / 4 * 4 + k);
      const double right = __shfl_sync(~0u, b, (lane % 4 * 2 + x % 2) * 4 + k);
      c[x] = fuses ? fma(left, right, c[x]) : __dadd_rn(c[x], __dmul_rn(left, right));
    }
}

// A warp adds a 16 x 4 matrix A times a 4 x 8 matrix B to C, in the order of k. With g = lane / 4
// and q = lane % 4, a lane has A[g][q], A[g + 8][q], B[q][g], and as c_x C[g + x / 2 * 8][2 q + x % 2].
__device__ __forceinline__ void pleach_mma(double &c0, double &c1, double &c2, double &c3, double a0, double a1, double b)
{
  double c[4] = {c0, c1, c2, c3};
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3},{%4,%5},{%6},{%0,%1,%2,%3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3]) : "d"(a0), "d"(a1), "d"(b));
#elif __CUDA_ARCH__ >= 800
  for (int x = 0; x < 4; x += 2)
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1},{%2},{%3},{%0,%1};"
        : "+d"(c[x]), "+d"(c[x + 1]) : "d"(x ? a1 : a0), "d"(b));
#else
  pleach_mma_chains<true>(c, a0, a1, b);
#endif
#ifdef PLEACH_EXACT
  // `verify` holds the tensor cores to a chain of fma, and goes on without contraction.
  double fused[4] = {c0, c1, c2, c3}, separate[4] = {c0, c1, c2, c3};
  pleach_mma_chains<true>(fused, a0, a1, b);
  pleach_mma_chains<false>(separate, a0, a1, b);
  for (int x = 0; x < 4; x++) {
    if (__double_as_longlong(c[x]) != __double_as_longlong(fused[x]) && !(isnan(c[x]) && isnan(fused[x])))
      __trap();
    c[x] = separate[x];
  }
#endif
  c0 = c[0], c1 = c[1], c2 = c[2], c3 = c[3];
}

// The value that another lane of the warp has, or any value if there is no such lane.
template <class T> __device__ inline T pleach_from_lane(T value, int offset)
{
  return offset < 0 ? __shfl_up_sync(~0u, value, -offset) : __shfl_down_sync(~0u, value, offset);
}

// The same value, from which addresses are computed anew and not kept in registers until here.
// A whole warp calls it.
__device__ __forceinline__ int pleach_anew(int value)
{
  return __shfl_sync(~0u, value, threadIdx.x % 32);
}

// The same in a loop, and for any lanes: what follows from it is not computed before the loop.
__device__ __forceinline__ int pleach_opaque(int value)
{
  asm volatile("" : "+r"(value));
  return value;
}

// A product that is rounded before anything is added to it.
__device__ inline float pleach_product(float x, float y) { return __fmul_rn(x, y); }
__device__ inline double pleach_product(double x, double y) { return __dmul_rn(x, y); }

extern __shared__ __align__(16) char pleach_shared[];
#else
#include PLEACH_EMULATOR
#endif

template <class T> __device__ inline T &pleach_shared_at(int offset) { return *(T *)(pleach_shared + offset); }
template <class T> __host__ __device__ inline T pleach_floord(T n, int d) { return n / d - (n % d < 0); }
inline long pleach_least(long x, long y) { return x < y ? x : y; }
inline long pleach_most(long x, long y) { return x > y ? x : y; }
template <class T> __device__ inline int pleach_isinf_sign(T x) { return isinf(x) ? (x < 0 ? -1 : 1) : 0; }
__device__ inline double pleach_inf() { return HUGE_VAL; }
__device__ inline double pleach_nan() { return NAN; }
template <class... T> __device__ inline bool pleach_is_aligned(const T *...places) { return (... | (uintptr_t)places) % 16 == 0; }
__device__ inline int pleach_rank(dim3 index, dim3 size) { return (index.z * size.y + index.y) * size.x + index.x; }

// The blocks of a kernel, one for each of its tiles.
__host__ __device__ inline dim3 pleach_grid(int x, int y, int z)
{
  return x <= 0 || y <= 0 || z <= 0 ? dim3(0, 0, 0) : dim3(x, y, z);
}

__device__ inline dim3 pleach_after(dim3 first, dim3 index) { return dim3(first.x + index.x, first.y + index.y, first.z + index.z); }

__host__ __device__ inline long pleach_count(dim3 size) { return (long)size.x * size.y * size.z; }

// CUDA starts only so many blocks along y and z, so a launch is told which is its first.
template <auto kernel, class... Arguments>
void pleach_launch(pleach_mode mode, dim3 grid, dim3 block, size_t shared, Arguments... arguments)
{
  const unsigned most = 65535;
  for (unsigned z = 0; z < grid.z; z += most)
    for (unsigned y = 0; y < grid.y && grid.x > 0 && !pleach_fault; y += most)
      pleach_start<kernel>(mode, dim3(grid.x, pleach_least(grid.y - y, most), pleach_least(grid.z - z, most)),
                           block, shared, dim3(0, y, z), arguments...);
}

// Runs a kernel as a part of a fused one, whose blocks play the part's in turn. Parts that need
// not wait for each other start where the one before them ended, which is `next`.
template <int x, int y, int z, bool has_barrier, class Part>
__device__ __forceinline__ void pleach_share(int &next, dim3 grid, Part part)
{
  const unsigned long count = pleach_count(grid), plane = (unsigned long)grid.x * grid.y;
  const unsigned thread = threadIdx.x;
  for (unsigned long block = blockIdx.x + (blockIdx.x < next ? gridDim.x : 0) - next; block < count; block += gridDim.x) {
    if (thread < x * y * z)
      part(dim3(block % plane % grid.x, block % plane / grid.x, block / plane),
           dim3(thread % x, thread / x % y, thread / (x * y)));
    if (has_barrier)
      __syncthreads();
  }
  next = (next + count) % gridDim.x;
}

// One subscript of a set of elements: its bounds, and its values in the set's first and last one.
struct pleach_axis {
  long stride, least, greatest, first, last;
};

// Those elements, by their positions in the array.
struct pleach_range {
  long low = 0, high = 0;  // Around the box of the subscripts.
  long first = 0, end = 0; // Around the elements themselves.
  bool is_known = true;
  bool is_dense = true; // The box has no gaps.

  pleach_range() {}
  template <size_t rank> pleach_range(const pleach_axis (&axes)[rank])
  {
    bool rows_are_apart = true;
    long corner[2] = {0, 0}, element[2] = {0, 0};
    for (size_t k = rank; k-- > 0;) {
      const pleach_axis &axis = axes[k];
      if (axis.greatest < axis.least)
        return;
      if (axis.greatest > axis.least) {
        rows_are_apart &= corner[1] - corner[0] <= axis.stride;
        is_dense &= corner[1] - corner[0] + 1 == axis.stride;
      }
      corner[0] += axis.least * axis.stride, corner[1] += axis.greatest * axis.stride;
      element[0] += axis.first * axis.stride, element[1] += axis.last * axis.stride;
      is_known &= axis.stride >= 0;
    }
    low = corner[0], high = corner[1] + 1, first = element[0], end = element[1] + 1;
    is_known &= (rows_are_apart || (first == low && end == high)) && low > INT_MIN / 2 && high < INT_MAX;
  }
};

// Memory on the device, as long as the region runs.
template <class T> struct pleach_buffer {
  char *memory = nullptr;
  long capacity = 0;
  T *data = nullptr; // Where element 0 would be. It is aligned, wherever the elements start.

  ~pleach_buffer()
  {
    if (memory)
      pleach_release(memory);
  }

  T *cover(long low, long high)
  {
    low = pleach_floord(low, 256) * 256;
    if (high >= INT_MAX && !pleach_fault)
      pleach_fault = "an array has too many elements";
    if (high - low <= capacity || pleach_fault)
      return data;
    if (memory)
      pleach_release(memory);
    capacity = high - low;
    memory = (char *)pleach_allocate((capacity * sizeof(T) + 15) / 16 * 16, alignof(T));
    return data = (T *)((uintptr_t)memory - low * sizeof(T));
  }
};

enum { pleach_reads = 1, pleach_fills_box = 2 };

// One of the program's variables.
template <class T> struct pleach_array : pleach_buffer<T> {
  T *host;
  pleach_range touched, written;
  bool is_filled; // Every element from the first that is written to the last is.
  bool is_needed;

  pleach_array(const void *host, pleach_range touched, pleach_range written, int traits)
    : host((T *)host), touched(touched), written(written),
      is_filled(traits & pleach_fills_box && written.is_dense), is_needed(traits & pleach_reads || !is_filled)
  {
  }

  // In bytes. It is endless if the elements cannot be told apart from memory that may not exist.
  double traffic() const
  {
    const long count = is_needed * (touched.end - touched.first) + written.end - written.first;
    return touched.is_known && written.is_known ? double(count) * sizeof(T) : HUGE_VAL;
  }

  T *copy_in()
  {
    T *data = this->cover(touched.low, touched.high);
    if (is_needed && touched.first < touched.end && !pleach_fault)
      pleach_move(data + touched.first, host + touched.first, (touched.end - touched.first) * sizeof(T));
    return data;
  }

  // The same for a snapshot of an array, which may have brought its elements along already.
  T *copy_in(const pleach_array &original)
  {
    if (original.is_needed && original.touched.first <= touched.first && touched.end <= original.touched.end)
      host = original.data;
    return copy_in();
  }

  // Between the elements that were written lie others, to which the loops store nothing.
  void copy_out(const T *data)
  {
    struct word { char bytes[alignof(T)]; };
    const size_t bytes = (written.end - written.first) * sizeof(T), chunk = 1 << 22;
    const char *from = (const char *)(data + written.first);
    char *to = (char *)(host + written.first);
    word *fresh = is_filled || !bytes ? nullptr : (word *)malloc(chunk);
    if (!fresh && bytes)
      pleach_move(to, from, bytes);
    for (size_t done = 0; fresh && done < bytes && !pleach_fault; done += chunk) {
      const size_t size = bytes - done < chunk ? bytes - done : chunk;
      word *old = (word *)(to + done);
      pleach_move(fresh, from + done, size);
      for (size_t k = 0; k < size / sizeof(word); k++)
        if (memcmp(&old[k], &fresh[k], sizeof(word)) != 0)
          old[k] = fresh[k];
    }
    free(fresh);
  }

  // A second buffer with the same contents.
  T *twin(pleach_buffer<T> &other, const T *data)
  {
    T *copy = other.cover(touched.low, touched.high);
    if (touched.first < touched.end && !pleach_fault)
      pleach_move(copy + touched.first, data + touched.first, (touched.end - touched.first) * sizeof(T));
    return copy;
  }
};

template <class T> T *pleach_cleared(T *counter)
{
  if (!pleach_fault)
    pleach_zero(counter, sizeof *counter);
  return counter;
}

template <class T> void pleach_swap(T *&first, T *&second)
{
  T *kept = first;
  first = second, second = kept;
}

// Whether the device is worth its transfers for so many operations. Starting it takes a quarter of
// a second, so that waits until as much could have been gained. PLEACH_OFFLOAD=always or never decides.
bool pleach_pays(double operations, double bytes)
{
  static thread_local double forgone;
#ifdef PLEACH_NOTES
  const char *wish = "always";
#else
  const char *wish = getenv("PLEACH_OFFLOAD");
#endif
  const double gain = operations * 0.5e-9 - bytes / 10e9 - 1e-3;
  pleach_fault = nullptr;
  if (wish && (strcmp(wish, "always") == 0 || strcmp(wish, "never") == 0))
    return *wish == 'a' && bytes < HUGE_VAL && pleach_has_device();
  return gain > 0 && (forgone += gain) > 0.25 && pleach_has_device();
}

// The launches of one region. With PLEACH_NOTES, their time and the device go to that file.
struct pleach_run {
  const char *name;
#ifdef PLEACH_NOTES
  pleach_stopwatch watch;
#endif

  // The program's memory is as it was, so after a failure the processor can take over.
  bool succeeded()
  {
#ifdef PLEACH_NOTES
    const double seconds = watch.stop();
    if (FILE *notes = fopen(PLEACH_NOTES, "a")) {
      fprintf(notes, "%.9f ", seconds);
      pleach_name_device(notes);
      fputc('\n', notes);
      fclose(notes);
    }
    end();
#endif
    pleach_finish();
    if (pleach_fault)
      fprintf(stderr, "%s: CUDA: %s; running on the processor\n", name, pleach_fault);
    return !pleach_fault;
  }

  // Now it is not, so a failure ends the program.
  int end()
  {
    if (pleach_fault) {
      fprintf(stderr, "%s: CUDA: %s\n", name, pleach_fault);
      exit(EXIT_FAILURE);
    }
    return 1;
  }
};

} // namespace
