# A matrix product: tile it, reorder its loops, or fuse its two nests
domain: "[n] -> { Init[i, j] : 0 <= i < n and 0 <= j < n; Sum[i, j, k] : 0 <= i < n and 0 <= j < n and 0 <= k < n }"
child:
  sequence:
  - filter: "{ Init[i, j] }"
    child:
      schedule: "[{ Init[i, j] -> [i] }, { Init[i, j] -> [j] }]"
  - filter: "{ Sum[i, j, k] }"
    child:
      schedule: "[{ Sum[i, j, k] -> [i] }, { Sum[i, j, k] -> [j] }, { Sum[i, j, k] -> [k] }]"
reads: "{ Sum[i, j, k] -> c[i, j]; Sum[i, j, k] -> a[i, k]; Sum[i, j, k] -> b[k, j] }"
writes: "{ Init[i, j] -> c[i, j]; Sum[i, j, k] -> c[i, j] }"
bodies:
  Init: "c[i][j] = 0;"
  Sum: "c[i][j] += a[i][k] * b[k][j];"
