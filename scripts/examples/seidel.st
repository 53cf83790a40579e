# A Gauss-Seidel stencil: it tiles only after skewing
domain: "[steps, n] -> { S[t, i, j] : 0 <= t < steps and 1 <= i < n - 1 and 1 <= j < n - 1 }"
child:
  schedule: "[{ S[t, i, j] -> [t] }, { S[t, i, j] -> [i] }, { S[t, i, j] -> [j] }]"
reads: "{ S[t, i, j] -> a[i - 1, j]; S[t, i, j] -> a[i + 1, j]; S[t, i, j] -> a[i, j - 1]; S[t, i, j] -> a[i, j + 1] }"
writes: "{ S[t, i, j] -> a[i, j] }"
bodies:
  S: "a[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]) / 4;"
