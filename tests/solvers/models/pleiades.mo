model pleiades "Seven stars in a plane, with close encounters; star i has mass i"
  constant Integer N = 7;
  Real x[N](start = {3, 3, -1, -3, 2, -2, 2}), y[N](start = {3, -3, 2, 0, 0, -4, 4});
  Real vx[N](start = {0, 0, 0, 0, 0, 1.75, -1.5}), vy[N](start = {0, 0, 0, -1.25, 1, 0, 0});
protected
  Real pull[N, N] "of star j on star i, over their distance";
equation
  for i in 1:N loop
    for j in 1:N loop
      pull[i, j] = if i == j then 0 else j / ((x[j] - x[i]) ^ 2 + (y[j] - y[i]) ^ 2) ^ 1.5;
    end for;
    der(x[i]) = vx[i];
    der(y[i]) = vy[i];
    der(vx[i]) = sum(pull[i, j] * (x[j] - x[i]) for j in 1:N);
    der(vy[i]) = sum(pull[i, j] * (y[j] - y[i]) for j in 1:N);
  end for;
  annotation(experiment(StopTime = 3));
end pleiades;
