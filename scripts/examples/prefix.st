# A running sum: one loop that carries a dependence
domain: "[n] -> { S[i] : 1 <= i < n }"
child:
  schedule: "[{ S[i] -> [i] }]"
reads: "{ S[i] -> a[i - 1]; S[i] -> a[i] }"
writes: "{ S[i] -> a[i] }"
bodies:
  S: "a[i] += a[i - 1];"
