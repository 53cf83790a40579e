# Heat along a rod, from one array to the other and back
domain: "[steps, n] -> { A[t, i] : 0 <= t < steps and 1 <= i < n - 1; B[t, i] : 0 <= t < steps and 1 <= i < n - 1 }"
child:
  schedule: "[{ A[t, i] -> [t]; B[t, i] -> [t] }]"
  child:
    sequence:
    - filter: "{ A[t, i] }"
      child:
        schedule: "[{ A[t, i] -> [i] }]"
    - filter: "{ B[t, i] }"
      child:
        schedule: "[{ B[t, i] -> [i] }]"
reads: "{ A[t, i] -> a[i - 1]; A[t, i] -> a[i]; A[t, i] -> a[i + 1]; B[t, i] -> b[i - 1]; B[t, i] -> b[i]; B[t, i] -> b[i + 1] }"
writes: "{ A[t, i] -> b[i]; B[t, i] -> a[i] }"
bodies:
  A: "b[i] = (a[i - 1] + a[i] + a[i + 1]) / 3;"
  B: "a[i] = (b[i - 1] + b[i] + b[i + 1]) / 3;"
