// A blur in C that wraps around at its edges, which `peel` splits off
void blur(int w, int h, float *restrict out, const float *restrict in)
{
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++)
            Blur: out[y * w + x] = 0.25f * (in[y * w + (x + 1) % w] + in[y * w + (x + w - 1) % w] +
                                            in[(y + 1) % h * w + x] + in[(y + h - 1) % h * w + x]);
}
