/* Depth from two pictures: absolute differences over a window for each shift, the best shift, and its histogram. */
#include <string.h>
#include "harness.h"

typedef struct { int width, height; unsigned char *data; } Picture;
static volatile int picture_width = 480, picture_height = 270, shift_count = 24, window_radius = 2;

static int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }
static int pixel(const Picture *p, int x, int y) { return p->data[clamp(y, 0, p->height - 1) * p->width + clamp(x, 0, p->width - 1)]; }

void sharpen(Picture *out, const Picture *in)
{
    for (int y = 0; y < in->height; y++)
        for (int x = 0; x < in->width; x++)
            out->data[y * out->width + x] = clamp(5 * pixel(in, x, y) - pixel(in, x - 1, y) - pixel(in, x + 1, y) -
                                                  pixel(in, x, y - 1) - pixel(in, x, y + 1), 0, 255);
}

void compare(unsigned short *costs, const Picture *left, const Picture *right, int shift, int radius)
{
    for (int y = 0; y < left->height; y++)
        for (int x = 0; x < left->width; x++) {
            int cost = 0;
            for (int dy = -radius; dy <= radius; dy++)
                for (int dx = -radius; dx <= radius; dx++)
                    cost += abs(pixel(left, x + dx, y + dy) - pixel(right, x + dx - shift, y + dy));
            costs[y * left->width + x] = cost;
        }
}

void choose(Picture *depth, const unsigned short *costs, int shifts)
{
    int area = depth->width * depth->height;
    for (int at = 0; at < area; at++) {
        int best = 0, least = costs[at];
        for (int s = 1; s < shifts; s++)
            if (costs[s * area + at] < least) {
                least = costs[s * area + at];
                best = s;
            }
        depth->data[at] = best;
    }
}

void match(Picture *depth, Picture *views, int shifts, long *counts)
{
    int area = depth->width * depth->height;
    unsigned short *costs = malloc(shifts * area * sizeof *costs);
    sharpen(&views[2], &views[0]);
    sharpen(&views[3], &views[1]);
    for (int s = 0; s < shifts; s++)
        compare(costs + s * area, &views[2], &views[3], s, window_radius);
    choose(depth, costs, shifts);
    for (int at = 0; at < area; at++)
        counts[depth->data[at]]++;
    free(costs);
}

int main(void)
{
    Picture views[5];
    long counts[256] = {0};
    for (int v = 0; v < 5; v++)
        views[v] = (Picture){picture_width, picture_height, calloc(picture_width, picture_height)};
    int width = views[0].width, height = views[0].height;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int moved = x + 3 + (x / 70 + y / 50) % 17;
            views[0].data[y * width + x] = (x * x / 7 + y * 13 + x * y) % 256;
            views[1].data[y * width + x] = (moved * moved / 7 + y * 13 + moved * y) % 256;
        }
    TIMED(match(&views[4], views, shift_count, counts));
    show(views[4].data, width * height / 8);
    show(counts, 256);
    return 0;
}
