model arenstorf "One period of a closed orbit between the earth and the moon"
  parameter Real moon = 0.012277471, earth = 1 - moon;
  Real x(start = 0.994), y, vx, vy(start = -2.00158510637908252);
protected
  Real to_earth = ((x + moon) ^ 2 + y ^ 2) ^ 1.5, to_moon = ((x - earth) ^ 2 + y ^ 2) ^ 1.5;
equation
  der(x) = vx;
  der(y) = vy;
  der(vx) = x + 2 * vy - earth * (x + moon) / to_earth - moon * (x - earth) / to_moon;
  der(vy) = y - 2 * vx - earth * y / to_earth - moon * y / to_moon;
  annotation(experiment(StopTime = 17.0652165601579626));
end arenstorf;
