model grid "A wave of excitation spreads from one corner of a square of FitzHugh-Nagumo cells"
  constant Integer N = 32 "cells along a side";
  parameter Real D = 0.5, threshold = 0.1, recovery = 0.005;
  Real u[N, N], w[N, N](each start = 0);
  Real seen = u[10, 12];
initial equation
  for i in 1:N, j in 1:N loop
    u[i, j] = if i <= 5 and j <= 5 then 1 else 0;
  end for;
equation
  for i in 1:N, j in 1:N loop
    der(u[i, j]) = u[i, j] * (1 - u[i, j]) * (u[i, j] - threshold) - w[i, j]
      + D * (u[max(i - 1, 1), j] + u[min(i + 1, N), j] + u[i, max(j - 1, 1)] + u[i, min(j + 1, N)] - 4 * u[i, j]);
    der(w[i, j]) = recovery * (u[i, j] - 2 * w[i, j]);
  end for;
  annotation(experiment(StopTime = 100));
end grid;
