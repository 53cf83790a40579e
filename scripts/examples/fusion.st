# Two loops that fuse only after a shift
domain: "[n] -> { A[i] : 0 <= i < n; B[i] : 0 <= i < n - 1 }"
child:
  sequence:
  - filter: "{ A[i] }"
    child:
      schedule: "[{ A[i] -> [i] }]"
  - filter: "{ B[i] }"
    child:
      schedule: "[{ B[i] -> [i] }]"
reads: "{ A[i] -> x[i]; B[i] -> a[i]; B[i] -> a[i + 1] }"
writes: "{ A[i] -> a[i]; B[i] -> b[i] }"
bodies:
  A: "a[i] = x[i] * x[i];"
  B: "b[i] = a[i + 1] - a[i];"
