// A scalar in C whose reuse blocks edits until it is expanded
void distances(int n, double d[restrict n][n], const double x[restrict n])
{
    double t;
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
Gap:        t = x[i] - x[j];
Square:     d[i][j] = t * t;
        }
#pragma endscop
}
