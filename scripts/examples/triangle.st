# A triangle of products: one statement and no dependences
domain: "[n] -> { S[i, j] : 0 <= j <= i < n }"
child:
  schedule: "[{ S[i, j] -> [i] }, { S[i, j] -> [j] }]"
reads: "{ S[i, j] -> x[i]; S[i, j] -> x[j] }"
writes: "{ S[i, j] -> p[i, j] }"
bodies:
  S: "p[i][j] = x[i] * x[j];"
