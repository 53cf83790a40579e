# One slanted dependence, which forbids an interchange
domain: "[n] -> { S[i, j] : 1 <= i < n and 0 <= j < n - 1 }"
child:
  schedule: "[{ S[i, j] -> [i] }, { S[i, j] -> [j] }]"
reads: "{ S[i, j] -> a[i - 1, j + 1] }"
writes: "{ S[i, j] -> a[i, j] }"
bodies:
  S: "a[i][j] = a[i - 1][j + 1] / 2;"
