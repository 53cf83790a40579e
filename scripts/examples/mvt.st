# A matrix and its transpose, each times a vector: two independent nests
domain: "[n] -> { A[i, j] : 0 <= i < n and 0 <= j < n; B[i, j] : 0 <= i < n and 0 <= j < n }"
child:
  sequence:
  - filter: "{ A[i, j] }"
    child:
      schedule: "[{ A[i, j] -> [i] }, { A[i, j] -> [j] }]"
  - filter: "{ B[i, j] }"
    child:
      schedule: "[{ B[i, j] -> [i] }, { B[i, j] -> [j] }]"
reads: "{ A[i, j] -> x[i]; A[i, j] -> m[i, j]; A[i, j] -> u[j]; B[i, j] -> y[i]; B[i, j] -> m[j, i]; B[i, j] -> v[j] }"
writes: "{ A[i, j] -> x[i]; B[i, j] -> y[i] }"
bodies:
  A: "x[i] += m[i][j] * u[j];"
  B: "y[i] += m[j][i] * v[j];"
