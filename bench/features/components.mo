model components "A row of heated rooms and the walls between them, joined by connectors"
  connector Port
    Real T;
    flow Real Q;
  end Port;

  model Room
    parameter Real power, start;
    Port port(T(start = start, fixed = true));
    Boolean on(start = true, fixed = true);
  equation
    on = port.T < 19 or pre(on) and port.T < 21;
    50 * der(port.T) = port.Q + (if on then power else 0) + 0.1 * (5 - port.T);
  end Room;

  model Wall
    Port a, b;
  equation
    a.Q = 0.05 * (a.T - b.T);
    a.Q + b.Q = 0;
  end Wall;

  constant Integer N = 1000;
  Room room[N](power = {3 + 0.5 * sin(12.9898 * i) for i in 1:N}, start = {20 + 0.9 * sin(7.1 * i) for i in 1:N});
  Wall wall[N - 1];
  Real seen = room[5].port.T;
equation
  for i in 1:N - 1 loop
    connect(room[i].port, wall[i].a);
    connect(wall[i].b, room[i + 1].port);
  end for;
  annotation(experiment(StopTime = 1000));
end components;
