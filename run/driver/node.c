/* Prints what plans and compilers need to know of the machine that it runs on:
 *   pleach-node THREADS VECTOR-BYTES L1 L2 L3 FLAG...
 * The sizes of caches are in KiB, and 0 if Linux does not give them. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <sched.h>
#include <stdio.h>

static long cache_size(int index)
{
    char path[80];
    char text[32] = "";
    long size = 0;
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%d/size", index);
    FILE *file = fopen(path, "r");
    if (!file)
        return 0;
    for (const char *digit = fgets(text, sizeof text, file);
         digit && *digit >= '0' && *digit <= '9';)
        size = 10 * size + *digit++ - '0';
    fclose(file);
    return size;
}

int main(void)
{
    cpu_set_t allowed;
    int width = 16;
    fputs("pleach-started\n", stderr);
#ifdef __x86_64__
    width = __builtin_cpu_supports("avx") ? 32 : width;
    width = __builtin_cpu_supports("avx512f") ? 64 : width;
#endif
    fprintf(stderr, "pleach-node %d %d %ld %ld %ld",
            sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1, width,
            cache_size(0), cache_size(2), cache_size(3));
#ifdef __x86_64__
#define FLAG(name) fputs(__builtin_cpu_supports(name) ? " -m" name : "", stderr)
    fputs(" -march=x86-64", stderr);
    FLAG("ssse3"), FLAG("sse4.1"), FLAG("sse4.2"), FLAG("popcnt"), FLAG("bmi"), FLAG("bmi2");
    FLAG("avx"), FLAG("avx2"), FLAG("fma");
    FLAG("avx512f"), FLAG("avx512vl"), FLAG("avx512bw"), FLAG("avx512dq"), FLAG("avx512cd");
    FLAG("avx512vbmi"), FLAG("avx512vbmi2"), FLAG("avx512vnni");
#endif
    fputs("\n", stderr);
    return 0;
}
