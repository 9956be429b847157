model ball "A ball that is dropped on a floor"
  parameter Real e = 0.8 "share of the speed that a bounce keeps";
  parameter Real g(unit = "m/s2") = 9.81 "gravity";
  Real h(unit = "m", start = 1, fixed = true) "height";
  Real v(unit = "m/s", start = 0, fixed = true) "velocity";
  Integer bounces(start = 0, fixed = true);
equation
  der(h) = v;
  der(v) = -g;
  when h < 0 then
    reinit(v, -e * pre(v));
    bounces = pre(bounces) + 1;
  end when;
  annotation(experiment(StopTime = 3));
end ball;
