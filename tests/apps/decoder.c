/* Runs sentences through a small transformer: normalisation, projections, attention and a gated layer. */
#include <math.h>
#include <string.h>
#include "harness.h"

typedef struct { int width, hidden, heads, length; } Shape;
typedef struct { float *gain, *query, *key, *value, *up, *gate, *down; } Weights;
typedef struct { float *x, *normed, *q, *k, *v, *scores, *mixed, *up, *gate; } State;

static volatile int model_width = 128, hidden_width = 320, head_count = 4, sentence_length = 160, layer_count = 10;

static float *random_floats(int count, float range, unsigned seed)
{
    float *values = malloc(count * sizeof *values);
    for (int k = 0; k < count; k++) {
        seed = seed * 1664525u + 1013904223u;
        values[k] = range * ((seed >> 8) / 8388608.0f - 1);
    }
    return values;
}

static float dot(const float *a, const float *b, int n)
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

void normalise(float *out, const float *x, const float *gain, int rows, int width)
{
    for (int t = 0; t < rows; t++) {
        float scale = 1 / sqrtf(dot(x + t * width, x + t * width, width) / width + 1e-5f);
        for (int i = 0; i < width; i++)
            out[t * width + i] = gain[i] * scale * x[t * width + i];
    }
}

void project(float *out, const float *in, const float *weights, int rows, int inputs, int outputs)
{
#pragma omp parallel for
    for (int t = 0; t < rows; t++)
        for (int o = 0; o < outputs; o++)
            out[t * outputs + o] = dot(in + t * inputs, weights + o * inputs, inputs);
}

void attend(State *s, const Shape *p)
{
    int size = p->width / p->heads;
    for (int h = 0; h < p->heads; h++)
        for (int t = 0; t < p->length; t++) {
            float *row = s->scores + (h * p->length + t) * p->length;
            float most = -1e30f, total = 0;
            for (int u = 0; u <= t; u++) {
                row[u] = dot(s->q + t * p->width + h * size, s->k + u * p->width + h * size, size) / sqrtf(size);
                if (row[u] > most)
                    most = row[u];
            }
            for (int u = 0; u <= t; u++) {
                row[u] = 1 / (1 + (most - row[u]) * (most - row[u]));
                total += row[u];
            }
            float *out = s->mixed + t * p->width + h * size;
            memset(out, 0, size * sizeof *out);
            for (int u = 0; u <= t; u++)
                for (int i = 0; i < size; i++)
                    out[i] += row[u] / total * s->v[u * p->width + h * size + i];
        }
}

void accumulate(float *x, const float *more, int count)
{
    for (int i = 0; i < count; i++)
        x[i] += more[i];
}

void layer(State *s, const Weights *w, const Shape *p)
{
    normalise(s->normed, s->x, w->gain, p->length, p->width);
    project(s->q, s->normed, w->query, p->length, p->width, p->width);
    project(s->k, s->normed, w->key, p->length, p->width, p->width);
    project(s->v, s->normed, w->value, p->length, p->width, p->width);
    attend(s, p);
    accumulate(s->x, s->mixed, p->length * p->width);
    normalise(s->normed, s->x, w->gain, p->length, p->width);
    project(s->up, s->normed, w->up, p->length, p->width, p->hidden);
    project(s->gate, s->normed, w->gate, p->length, p->width, p->hidden);
    for (int i = 0; i < p->length * p->hidden; i++)
        s->up[i] *= s->gate[i] / (1 + fabsf(s->gate[i]));
    project(s->mixed, s->up, w->down, p->length, p->hidden, p->width);
    accumulate(s->x, s->mixed, p->length * p->width);
}

int main(void)
{
    Shape p = {model_width, hidden_width, head_count, sentence_length};
    int square = p.width * p.width, wide = p.width * p.hidden, rows = p.length * p.width;
    Weights w = {random_floats(p.width, 1, 1),   random_floats(square, 0.1f, 2), random_floats(square, 0.1f, 3),
                 random_floats(square, 0.1f, 4), random_floats(wide, 0.1f, 5),   random_floats(wide, 0.1f, 6),
                 random_floats(wide, 0.1f, 7)};
    State s = {random_floats(rows, 1, 8), calloc(rows, 4), calloc(rows, 4), calloc(rows, 4), calloc(rows, 4),
               calloc(p.heads * p.length * p.length, 4), calloc(rows, 4), calloc(p.length * p.hidden, 4),
               calloc(p.length * p.hidden, 4)};
    double start = seconds();
    for (int l = 0; l < layer_count; l++)
        layer(&s, &w, &p);
    fprintf(stderr, "%f\n", seconds() - start);
    show(s.x, rows / 2);
    return 0;
}
