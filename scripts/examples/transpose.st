# A transposition: either loop order is bad for one of its arrays
domain: "[n] -> { S[i, j] : 0 <= i < n and 0 <= j < n }"
child:
  schedule: "[{ S[i, j] -> [i] }, { S[i, j] -> [j] }]"
reads: "{ S[i, j] -> a[i, j] }"
writes: "{ S[i, j] -> b[j, i] }"
bodies:
  S: "b[j][i] = a[i][j];"
