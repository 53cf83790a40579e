// Statements with control flow, functions and variables of their own.
static const double WEIGHTS[3] = {0.25, 0.5, 0.25};

static inline int max(int a, int b)
{
    if (a > b)
        return a;
    return b;
}

static double smooth(double in, int n, char ignored)
{
    for (int k = 0; k < max(n % 3, 1); k++)
        in = in * 0.3 + k / -2;
    return n ? in : 1;
}

void control(int n, const int in[restrict n], int out[restrict n][6], double a[restrict n][n],
             double b[restrict n][n], const double *restrict middle, const double *restrict factor)
{
#pragma scop
    for (int i = 0; i < n; i++) {
        int steps = 0;
        for (int v = in[i] + 1; v != 1; steps++)
            v = v % 2 ? 3 * v + 1 : v / 2;
        out[i][0] = steps;
        switch (in[i] % 4) {
        case 0:
            out[i][1] = 5;
        case 1:
        case -2:
            out[i][1] += 2;
            break;
        default:
            out[i][1] = -1;
        }
        do
            out[i][2] += 3;
        while (out[i][2] < 20);
        for (int k = 0, m = 9; k < n; k++, m--) {
            if (in[k] == 1)
                continue;
            if (m < in[k])
                break;
            out[i][3] += m;
        }
        if (in[i] > 2) {
            int counts[4];
            for (int k = 0; k < 4; k++)
                counts[k] = k * in[i];
            out[i][4] = counts[in[i] & 3];
        } else if (in[i])
            out[i][4] = in[in[i]];
        else
            ;
        const int table[] = {4, -1, i};
        out[i][5] = table[in[i] % 3];
    }
    for (int i = 0; i < n; i++) {
        const double *row = a[i];
        double line[n];
        for (int j = 0; j < n; j++) {
            line[j] = row[n - 1 - j] * *factor + middle[j - 2];
            if (line[j] > 2)
                continue;
            line[j] *= -1;
        }
        for (int j = 1; j < n - 1; j++)
            for (int k = 0; k < 3; k++)
                b[i][j] += WEIGHTS[k] * smooth(line[j + k - 1], max(i, j), 0);
    }
#pragma endscop
}
