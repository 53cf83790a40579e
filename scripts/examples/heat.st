# Heat along a rod: the smallest stencil that needs skewing
domain: "[steps, n] -> { S[t, i] : 0 <= t < steps and 1 <= i < n - 1 }"
child:
  schedule: "[{ S[t, i] -> [t] }, { S[t, i] -> [i] }]"
reads: "{ S[t, i] -> a[i - 1]; S[t, i] -> a[i]; S[t, i] -> a[i + 1] }"
writes: "{ S[t, i] -> a[i] }"
bodies:
  S: "a[i] = (a[i - 1] + a[i] + a[i + 1]) / 3;"
