# Dynamic time warping: no loop is parallel until a wavefront
domain: "[n, m] -> { S[i, j] : 1 <= i < n and 1 <= j < m }"
child:
  schedule: "[{ S[i, j] -> [i] }, { S[i, j] -> [j] }]"
reads: "{ S[i, j] -> d[i - 1, j]; S[i, j] -> d[i, j - 1]; S[i, j] -> cost[i, j] }"
writes: "{ S[i, j] -> d[i, j] }"
bodies:
  S: "d[i][j] = cost[i][j] + fmin(d[i - 1][j], d[i][j - 1]);"
