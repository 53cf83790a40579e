# Three statements in one loop, of which only one has to be sequential
domain: "[n] -> { Sum[i] : 1 <= i < n; Use[i] : 1 <= i < n; Make[i] : 1 <= i < n }"
child:
  schedule: "[{ Sum[i] -> [i]; Use[i] -> [i]; Make[i] -> [i] }]"
  child:
    sequence:
    - filter: "{ Sum[i] }"
    - filter: "{ Use[i] }"
    - filter: "{ Make[i] }"
reads: "{ Sum[i] -> s[i - 1]; Sum[i] -> x[i]; Use[i] -> s[i]; Use[i] -> w[i - 1]; Make[i] -> x[i] }"
writes: "{ Sum[i] -> s[i]; Use[i] -> u[i]; Make[i] -> w[i] }"
bodies:
  Sum: "s[i] = s[i - 1] + x[i];"
  Use: "u[i] = s[i] * w[i - 1];"
  Make: "w[i] = x[i] * x[i];"
