// Two reductions in C: one is exact in any order, and one rounds
double totals(int n, const double x[restrict n], const int y[restrict n])
{
    double sum = 0;
    unsigned count = 0;
#pragma scop
    for (int i = 0; i < n; i++) {
Sum:    sum += x[i];
Count:  count += y[i] > 0;
    }
#pragma endscop
    return sum / count;
}
