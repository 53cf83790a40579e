# A triangle in tiles of 2, after a statement that runs at every third step
[n] -> { Init[i] -> [0, i, 0, 0] : 0 <= i < n and i mod 3 = 0;
         Step[i, j] -> [1, floor(i/2), i, j] : 0 <= j <= i < n }
[n] -> { : n >= 1 }
[n] -> { [1, t, i, j] -> separation_class[[1] -> [0]] : 0 <= t and 2t + 1 < n;
         [a, t, i, j] -> atomic[3] }
