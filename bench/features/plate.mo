model plate "Heat enters a square plate from one edge: a two-dimensional grid that is stiff"
  constant Integer N = 32 "cells along a side";
  Real T[N, N](each start = 0);
  Real seen = T[div(N, 2), div(N, 2)];
equation
  for i in 1:N, j in 1:N loop
    der(T[i, j]) = (N + 1) ^ 2 * ((if i > 1 then T[i - 1, j] else 1 + sin(20 * time))
      + (if i < N then T[i + 1, j] else 0) + (if j > 1 then T[i, j - 1] else 0)
      + (if j < N then T[i, j + 1] else 0) - 4 * T[i, j]);
  end for;
end plate;
