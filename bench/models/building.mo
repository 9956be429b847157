model building "A stiff heated rod that warms the first of many thermostat rooms"
  constant Integer N = 400 "rooms", M = 100 "cells of the rod";
  parameter Real outside = 32, wall = 0.0003, conduction = 50;
  parameter Real leak[N] = {0.00085 + 0.0001 * sin(12.9898 * i) for i in 1:N};
  parameter Real cooling[N] = {0.024 + 0.002 * sin(78.233 * i) for i in 1:N};
  Real T[N](start = {20 + 0.45 * sin(37.719 * i) for i in 1:N}, each unit = "degC");
  Real rod[M](each start = 20, each unit = "degC");
  Boolean on[N];
equation
  der(rod[1]) = conduction * (25 + 5 * sin(time / 300) - 2 * rod[1] + rod[2]);
  for i in 2:M - 1 loop
    der(rod[i]) = conduction * (rod[i - 1] - 2 * rod[i] + rod[i + 1]);
  end for;
  der(rod[M]) = conduction * (rod[M - 1] - rod[M]) + 0.1 * (T[1] - rod[M]);
  for i in 1:N loop
    der(T[i]) = leak[i] * (outside - T[i]) - (if on[i] then cooling[i] else 0)
      + wall * ((if i > 1 then T[i - 1] else rod[M]) - T[i])
      + (if i < N then wall * (T[i + 1] - T[i]) else 0);
    when T[i] > 20.5 then
      on[i] = true;
    elsewhen T[i] < 19.5 then
      on[i] = false;
    end when;
  end for;
  annotation(experiment(StopTime = 5000));
end building;
