// A whole program in C: it smooths a picture, and then correlates its columns
#include <stdio.h>
#include <stdlib.h>

static void smooth(int n, float *out, const float *in)
{
    for (int x = 1; x < n - 1; x++)
        for (int y = 1; y < n - 1; y++)
            out[y * n + x] = 0.25f * (in[(y - 1) * n + x] + in[(y + 1) * n + x] +
                                      in[y * n + x - 1] + in[y * n + x + 1]);
}

static void correlate(int n, float *table, const float *in)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            table[i * n + j] = 0;
            for (int y = 0; y < n; y++)
                table[i * n + j] += in[y * n + i] * in[y * n + j];
        }
}

int main(int count, char **words)
{
    const int n = count > 1 ? atoi(words[1]) : 500;
    float *picture = calloc(n * n, sizeof(float)), *other = calloc(n * n, sizeof(float));
    for (int k = 0; k < n * n; k++)
        picture[k] = k % 251;
    for (int pass = 0; pass < 100; pass++) {
        smooth(n, other, picture);
        smooth(n, picture, other);
    }
    correlate(n, other, picture);
    printf("%.0f\n", other[n * n / 2 + n / 2]);
    free(picture), free(other);
    return 0;
}
