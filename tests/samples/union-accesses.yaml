# For union.cloog
reads: "{ S1[x] -> sum[x]; S2[x, y] -> sum[x] }"
writes: "{ S2[x, y] -> sum[x] }"
