# Each of isl's eleven kinds of node
domain: "[n] -> { A[i] : 0 <= i < n; B[i] : 0 <= i < n; C[i, j] : 0 <= i < n and 0 <= j < 2; D[]; E[] }"
child:
  context: "[n] -> { [] : n >= 2 }"
  child:
    sequence:
    - filter: "{ A[i]; B[i] }"
      child:
        mark: "first nest"
        child:
          schedule: "[{ A[i] -> [(i)]; B[i] -> [(i + 1)] }]"
          permutable: 1
          coincident: [ 0 ]
          options: "{ separate[0] }"
          child:
            extension: "{ [c] -> Copy[c] : c mod 2 = 0 and 0 <= c <= 2 }"
            child:
              sequence:
              - filter: "{ Copy[c] }"
              - filter: "{ A[i] }"
              - filter: "{ B[i] }"
                child: { leaf }
    - filter: "{ C[i, j] }"
      child:
        guard: "[n] -> { [] : n >= 3 }"
        child:
          schedule: "[{ C[i, j] -> [(-i)] }]"
          child:
            contraction: "{ Pair[i, j] -> C[i, j] }"
            expansion: "{ C[i, j] -> Pair[i, j] }"
            child:
              schedule: "[{ Pair[i, j] -> [(j)] }]"
              options: "{ unroll[0] }"
    - filter: "{ D[]; E[] }"
      child:
        set:
        - filter: "{ D[] }"
        - filter: "{ E[] }"
