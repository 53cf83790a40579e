// A helper in C with a loop of its own, which `inline` opens
static void blend(double to[4], const double from[4], double weight)
{
    for (int c = 0; c < 4; c++)
        to[c] = (1 - weight) * to[c] + weight * from[c];
}

void mix(int n, double front[restrict n][4], const double back[restrict n][4])
{
    for (int i = 0; i < n; i++)
        Mix: blend(front[i], back[i], 0.25);
}
