// A gather in C whose arrays may overlap, unless `assume` says otherwise
void gather(int n, double *out, const double *in, const int *from)
{
    for (int i = 0; i < n; i++)
        Pick: out[i] = 2 * in[from[i]];
}
