// C's integer types, conversions and divisions.
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum { RED = -3, GREEN = 7 };
#define MASK 0xfffffff0u

void integers(int n, int shift, const int in[restrict n], int whole[restrict n][16],
              unsigned bits[restrict n][6], long wide[restrict n][8], signed char tiny[restrict n][3],
              unsigned short half[restrict n][2], bool flags[restrict n][2], double real[restrict n][5])
{
#pragma scop
    for (int i = -n; i < 0; i++) {
        int v = in[i + n] * 37 + 5 * i, d = (i & 1 ? -1 : 1) * (in[i + n] + 2);
        whole[i + n][0] = v / d;
        whole[i + n][1] = v % d;
        whole[i + n][2] = i / 3 + 100 * (i % 3);
        whole[i + n][3] = v >> 2;
        whole[i + n][4] = (v < d) + 2 * !v + 4 * (v && d) + 8 * (v > 0 || d > 0);
        whole[i + n][5] = v < 1u;
        whole[i + n][6] = (int)(v * -0.3);
        whole[i + n][7] = v;
        whole[i + n][7] /= -4;
        whole[i + n][8] = v;
        whole[i + n][8] *= 1.5;
        whole[i + n][9] = abs(v) + RED * GREEN + 'a' + (int)sizeof(double);
        whole[i + n][10] = (v++, d--, v - -d);
        whole[i + n][11] = v % 2 ? ~v : +d;
        whole[i + n][12] = in[(i + 2 * n + 1) % n] + *(in + (i + n) / 2) + *in;
        whole[i + n][13] = (-2147483647 - 1) / (in[i + n] + 2);
        whole[i + n][14] = v;
        whole[i + n][14] %= 3u;
        whole[i + n][15] = shift - (unsigned char)v;
        bits[i + n][0] = v;
        bits[i + n][1] = (unsigned)v / 7 + (v & MASK);
        bits[i + n][2] = (unsigned)v >> 28 | 1u << (i & 15);
        bits[i + n][3] = 2654435761u * v;
        bits[i + n][4] = -(unsigned)d;
        bits[i + n][5] <<= 3L;
        wide[i + n][0] = (long)v * 100000000000;
        wide[i + n][1] = wide[i + n][0] / d + wide[i + n][0] % 1000003;
        wide[i + n][2] = (unsigned)v + 1L;
        wide[i + n][3] = (long)(0xfedcba9876543210ull * (uint64_t)v >> 7);
        wide[i + n][4] = labs(wide[i + n][0]) + (1L << 40);
        wide[i + n][5] = (long)(v * 1e12);
        wide[i + n][6] = (d < 0L) + 2 * (d <= -2L) + 4 * (d > 2L) + 8 * (d >= 3L) + 16 * (-3L > d);
        wide[i + n][7] = (d < 5UL) + 2 * (d >= 3UL) + 4 * ((unsigned)d < 5UL) + 100000000000L / d;
        tiny[i + n][0] = v * 9;
        tiny[i + n][1] += 200;
        tiny[i + n][2] = tiny[i + n][0] / 3 + tiny[i + n][1]++;
        half[i + n][0] = v;
        half[i + n][1] = half[i + n][0] * 3 >> 1;
        flags[i + n][0] = v & 256;
        flags[i + n][1] += v * 0.001;
        real[i + n][0] = v / 2 + v / 2.0;
        real[i + n][1] = (unsigned)v;
        real[i + n][2] = (float)wide[i + n][0];
        real[i + n][3] = flags[i + n][0] + tiny[i + n][0] * 0.1f;
        real[i + n][4] = 0x1.8p1 + 1e-320 * 0 + .5 + 3.;
    }
#pragma endscop
}
