# A loop whose second half reads what its first half wrote
domain: "[n] -> { S[i] : 0 <= i < n }"
child:
  schedule: "[{ S[i] -> [i] }]"
reads: "[n] -> { S[i] -> a[i]; S[i] -> a[n - 1 - i] }"
writes: "{ S[i] -> a[i] }"
bodies:
  S: "a[i] += a[n - 1 - i];"
