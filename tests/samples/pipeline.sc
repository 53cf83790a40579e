# A producer whose consumer needs the next element
domain: [n] -> { Make[i] : 0 <= i < n; Use[i] : 0 <= i < n - 1 }
context: [n] -> { : n >= 2 }
validity: { Make[i] -> Use[i - 1]; Use[i] -> Use[i + 1] }
proximity: { Make[i] -> Use[i - 1] }
